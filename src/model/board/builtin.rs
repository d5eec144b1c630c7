//! The built-in templates, with the harnesses and agents that every board has.

use serde_json::{Value, json};

use crate::model::board::template::Template;
use crate::model::embedded::{self, TEMPLATES};
pub use crate::model::harness::builtin::{agents, harnesses};
use crate::model::text;

pub const DEFAULT_TEMPLATE: &str = "simple";

pub fn template_names() -> impl Iterator<Item = &'static str> {
    TEMPLATES.iter().map(|(name, _)| *name)
}

/// Each template's name, with the line that says what it is for.
pub fn template_taglines() -> impl Iterator<Item = (&'static str, String)> {
    TEMPLATES.iter().map(|(name, source)| {
        let document: Value = embedded::parse(source);
        (*name, document["tagline"].as_str().unwrap_or_default().to_owned())
    })
}

pub fn template(name: &str) -> Option<Template> {
    let document = embedded::parse(embedded::find(TEMPLATES, name)?);
    Some(Template::read(&document).expect("a test reads every built-in template"))
}

impl Template {
    /// A name that is the same for two documents that mean the same.
    ///
    /// For a built-in template it is that one's name, and so stays when a release improves it.
    pub fn fingerprint(&self) -> String {
        match template_names().find(|name| template(name).as_ref() == Some(self)) {
            Some(name) => name.to_owned(),
            None => text::digest(json!(self).to_string()),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_built_in_file_reads() {
        for name in template_names() {
            let template = template(name).unwrap();
            assert_eq!(template.fingerprint(), name);
            let mut runs =
                template.flows.iter().flat_map(|flow| &flow.nodes).flat_map(|node| &node.run);
            assert_eq!(runs.find(|run| run.starts_with('@')), None);
        }
        for agent in agents() {
            assert!(harnesses().iter().any(|harness| harness.key == agent.harness));
        }
    }
}

//! The built-in templates, with the harnesses and agents that every board has.

use serde_json::{Value, json};

use crate::model::board::template::Template;
use crate::model::embedded::{self, TEMPLATES};
use crate::model::flow::prompts;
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
        if let Some(name) = template_names().find(|name| template(name).as_ref() == Some(self)) {
            return name.to_owned();
        }
        // Boards of release 0.1.0 know a template by the digest of its prompts' copies.
        let mut with_copies = self.clone();
        for node in with_copies.flows.iter_mut().flat_map(|flow| &mut flow.nodes) {
            if let Some(copy) = node.run.as_deref().and_then(prompts::released_copy_of) {
                node.run = Some(copy);
            }
        }
        text::digest(json!(with_copies).to_string())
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
            let is_unknown =
                |run: &&String| run.starts_with('@') && prompts::text_of(run).is_none();
            assert_eq!(runs.find(is_unknown), None);
        }
        for agent in agents() {
            assert!(harnesses().iter().any(|harness| harness.key == agent.harness));
        }
    }
}

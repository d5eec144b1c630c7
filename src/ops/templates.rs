//! Finds the template or flow that a person names, and reads it as they saved it.

use std::path::Path;

use anyhow::{Context, Result, anyhow, bail};
use serde_json::Value;

use crate::model::board::builtin;
use crate::model::board::template::Template;
use crate::model::flow::Flow;
use crate::model::input::document;

/// Reads a template, given a built-in one's name or a file's path.
pub fn template(name: &str) -> Result<Template> {
    if let Some(template) = builtin::template(name) {
        return Ok(template);
    }
    if !Path::new(name).exists() {
        let names: Vec<_> = builtin::template_names().collect();
        bail!(
            "There is no template or file called {name:?}. Give a file's path, or one of: {}.",
            names.join(", ")
        );
    }
    Template::read(&json_file(name)?).map_err(|problems| anyhow!("The template {name} {problems}"))
}

/// Reads and checks the flow in a file.
pub fn flow(path: &str) -> Result<Flow> {
    Flow::read(&json_file(path)?).map_err(|problems| anyhow!("The flow in {path} {problems}"))
}

/// Reads a JSON file, which may have comments. The path `-` is standard input.
pub fn json_file(path: &str) -> Result<Value> {
    let bytes = std::fs::read(if path == "-" { "/dev/stdin" } else { path })
        .with_context(|| format!("Could not read {path}"))?;
    document::parse_json(&bytes)
        .map_err(|reason| anyhow!("{path} is not valid JSON: {reason}. Correct it, and try again."))
}

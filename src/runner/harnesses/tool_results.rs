//! Words the results of an agent's tool calls for the log.

use serde_json::Value;

use crate::model::harness::ResultRule;
use crate::model::text;
use crate::runner::secrets::Masker;

const FIRST_LINES: usize = 3;
const LAST_LINES: usize = 5;
const LINE_CHARS: usize = 300;

/// Returns the log's lines for the results in an event: `←` begins one, and `!` a failure.
pub fn lines(rules: &[ResultRule], event: &Value, masker: &Masker) -> Vec<String> {
    let mut lines = Vec::new();
    for rule in rules.iter().filter(|rule| rule.when.holds(event)) {
        for result in rule.each.find(event) {
            if rule.only.as_ref().is_none_or(|condition| condition.holds(result)) {
                lines.extend(describe(rule, result, masker));
            }
        }
    }
    lines
}

fn describe(rule: &ResultRule, result: &Value, masker: &Masker) -> Vec<String> {
    let exit_code = match &rule.exit_code {
        Some(path) => path.find(result).into_iter().find_map(Value::as_i64),
        None => None,
    };
    let heading = match exit_code {
        Some(code) if code != 0 => format!("! The command exited with code {code}."),
        _ if rule.failed.iter().any(|condition| condition.holds(result)) => {
            "! The call failed, or was refused.".to_owned()
        }
        _ => "← Done.".to_owned(),
    };
    let mut outputs = rule.output.iter().map(|path| path.texts(result).collect::<Vec<_>>());
    let output = outputs.find(|parts| !parts.is_empty()).unwrap_or_default().join("\n");
    // It is masked whole, since a cut could leave part of a secret.
    let output = masker.mask(&anstream::adapter::strip_str(&output).to_string());
    let mut lines = vec![heading];
    lines.extend(excerpt(&output).into_iter().map(|line| format!("    {line}")));
    lines
}

/// The first and the last lines of a text.
fn excerpt(output: &str) -> Vec<String> {
    let all: Vec<_> = output.lines().filter(|line| !line.trim().is_empty()).collect();
    let shorten = |line: &&str| text::first_line(line, LINE_CHARS);
    let left_out = all.len().saturating_sub(FIRST_LINES + LAST_LINES);
    if left_out < 2 {
        return all.iter().map(shorten).collect();
    }
    let mut lines: Vec<_> = all[..FIRST_LINES].iter().map(shorten).collect();
    lines.push(format!("… {left_out} more lines …"));
    lines.extend(all[FIRST_LINES + left_out..].iter().map(shorten));
    lines
}

//! The parts of a pull request's body: the card's evidence, and a description that is untrusted.

use crate::model::evidence::{Evidence, Flag};
use crate::model::forge::defuse;
use crate::model::text;

const START: &str = "<!-- relay evidence -->";
const END: &str = "<!-- end of relay evidence -->";
/// With the description, the body has to stay within GitHub's limit.
const FLAGS_BYTES_MAX: usize = 20_000;

/// A body with this evidence in place of what it had, or else at its start. The rest stays as it is.
pub fn with_evidence(body: &str, evidence: &Evidence) -> String {
    let section = format!("{START}\n{}{END}", markdown(evidence));
    if let Some((before, rest)) = body.split_once(START)
        && let Some((_, after)) = rest.split_once(END)
    {
        return format!("{before}{section}{after}");
    }
    format!("{section}\n\n{body}").trim_end().to_owned()
}

/// A description from outside the team, as an indented block of code, which nothing in it can end.
pub fn quote_untrusted(description: &str) -> String {
    if description.trim().is_empty() {
        return String::new();
    }
    let mut quote = "This description was written outside the team:\n".to_owned();
    for line in inert(&description.replace("\r\n", "\n")).lines() {
        quote += &format!("\n    {line}");
    }
    quote
}

fn markdown(evidence: &Evidence) -> String {
    let mut page = format!(
        "### Evidence: {}\n\nRelay measured this at {}: {}.\n\n- **Tests:** {}\n",
        evidence.headline().words,
        evidence.git_sha.short(),
        evidence.size(),
        evidence.tests.describe()
    );
    for experiment in &evidence.experiments {
        let answer = experiment.answer().words;
        let reason = as_code(&experiment.reason);
        page += &format!("- **{}:** {answer}. {reason}\n", experiment.name.label());
    }
    for (index, flag) in evidence.flags.iter().enumerate() {
        if page.len() > FLAGS_BYTES_MAX {
            page += &format!("- And {}.\n", text::count(evidence.flags.len() - index, "more flag"));
            break;
        }
        page += &line_of(flag);
    }
    page + "\n"
}

fn line_of(flag: &Flag) -> String {
    let place = flag.path.as_ref().map(|path| format!("{path}: ")).unwrap_or_default();
    let detail = as_code(&format!("{place}{}", flag.detail));
    format!("- **{}, {}:** {detail}\n", flag.level, flag.kind.label())
}

/// Text that may quote the card's files, as a code span, in which GitHub draws no markup.
fn as_code(text: &str) -> String {
    format!("`{}`", text::one_line(&inert(text)).replace('`', "'"))
}

/// Text that cannot pass for the marks around the evidence, close an issue or mention anyone. Showing
/// it as code is not enough, since a merge may copy the body into a commit's message.
fn inert(text: &str) -> String {
    defuse(&text::printable(text)).replace("<!--", "<! --")
}

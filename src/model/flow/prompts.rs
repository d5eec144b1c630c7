//! The built-in prompts. A flow names them, as in `@review @verdict`, and holds no copy, so each
//! release's wording reaches every board.

use itertools::Itertools;

use crate::model::embedded::{self, PROMPTS, RELEASED_PROMPTS};

/// The reference of the step that checks a whole card, and whose summary is about all of it.
pub const REVIEW_CARD: &str = "@review-card";

/// The title of the task that a card with tasks gains when it is sent back.
pub const REQUESTED_CHANGES_TASK: &str = "Make the requested changes";

/// Why a step that writes the card's code is being run.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Occasion {
    #[default]
    FirstGo,
    /// A person has asked for changes.
    Rework,
    /// Relay has sent the card back, as for a conflict.
    SentBack,
    /// A reviewer has failed the task that the step has done.
    Revision,
}

/// The text that a node's `run` stands for. Each line that has only references becomes their
/// prompts, so a person can add lines to a built-in prompt. Any other line stands for itself.
pub fn expand(run: &str, occasion: Occasion) -> String {
    run.split('\n').map(|line| expand_line(line, occasion)).join("\n")
}

/// Whether a line of a node's `run` is this one reference.
pub fn has_reference(run: &str, reference: &str) -> bool {
    run.lines().any(|line| line.trim() == reference)
}

fn expand_line(line: &str, occasion: Occasion) -> String {
    let for_the_occasion = line.split_whitespace().map(|word| match (word, occasion) {
        ("@implement" | "@implement-task", Occasion::Rework) => "@rework",
        ("@implement" | "@implement-task", Occasion::SentBack) => "@sent-back",
        ("@implement-task", Occasion::Revision) => "@revise-task",
        _ => word,
    });
    join(PROMPTS, for_the_occasion).unwrap_or_else(|| line.to_owned())
}

/// The text of `@first @second`, if each word names a built-in prompt.
pub fn text_of(run: &str) -> Option<String> {
    join(PROMPTS, run.split_whitespace())
}

/// The copy that release 0.1.0 stored for a reference.
pub fn released_copy_of(run: &str) -> Option<String> {
    join(RELEASED_PROMPTS, run.split_whitespace())
}

/// The reference of which release 0.1.0 stored this copy, unless somebody has edited it.
pub fn reference_for_a_copy(copy: &str) -> Option<String> {
    // A browser's form sends its lines with carriage returns.
    let copy = copy.replace("\r\n", "\n");
    let mut rest = copy.trim();
    let mut names = Vec::new();
    while !rest.is_empty() {
        let (name, after) = RELEASED_PROMPTS
            .iter()
            .find_map(|(name, text)| Some((name, rest.strip_prefix(text.trim())?)))?;
        names.push(format!("@{name}"));
        rest = after.trim_start();
    }
    if names.is_empty() { None } else { Some(names.join(" ")) }
}

fn join<'a>(
    prompts: &[(&str, &'static str)],
    words: impl Iterator<Item = &'a str>,
) -> Option<String> {
    let mut texts = Vec::new();
    for word in words {
        texts.push(embedded::find(prompts, word.strip_prefix('@')?)?);
    }
    if texts.is_empty() { None } else { Some(texts.iter().map(|text| text.trim()).join("\n\n")) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_an_unedited_copy_becomes_a_reference() {
        let mut references: Vec<_> =
            RELEASED_PROMPTS.iter().map(|(name, _)| format!("@{name}")).collect();
        references.push("@review-design @verdict".to_owned());
        for reference in references {
            let copy = released_copy_of(&reference).unwrap();
            assert_eq!(reference_for_a_copy(&copy), Some(reference.clone()));
            assert_eq!(reference_for_a_copy(&format!("{copy}\n\nUse tabs.")), None);
            assert_eq!(reference_for_a_copy(&copy.replacen('.', "!", 1)), None);
            assert!(text_of(&reference).is_some(), "{reference} is gone");
        }
    }

    #[test]
    fn lines_that_are_added_to_a_reference_keep_its_prompt() {
        let run = "Read STYLE.md.\r\n@implement\r\n\n@plan has the steps.\n";
        let prompt = text_of("@rework").unwrap();
        let expected = format!("Read STYLE.md.\r\n{prompt}\n\n@plan has the steps.\n");
        assert_eq!(expand(run, Occasion::Rework), expected);
        assert!(has_reference(run, "@implement"));
        assert!(!has_reference(run, "@plan"));
    }

    #[test]
    fn a_persons_own_prompt_is_the_same_on_every_occasion() {
        for run in ["Do it,  then @implement", "@alice"] {
            assert_eq!(expand(run, Occasion::Rework), run);
        }
        assert_eq!(Some(expand("@implement", Occasion::Rework)), text_of("@rework"));
    }
}

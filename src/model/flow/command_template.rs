//! Command lines and prompts with `{placeholders}`, and how those are filled.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::model::text;
use crate::model::vocabulary::vocabulary;

vocabulary! {
    /// A placeholder that a harness's command may have.
    Placeholder {
        Prompt = "prompt", Model = "model", Effort = "effort", Subagent = "subagent",
        Session = "session", Worktree = "worktree", Ref = "ref", GitDir = "git_dir",
        GitCommonDir = "git_common_dir",
    }
}

/// A command line with `{placeholders}`, where `[--flag {placeholder}]` is left out if its placeholder is empty.
///
/// It is split into words before any placeholder is filled, so a value is never parsed.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(try_from = "String", into = "String")]
pub struct CommandTemplate {
    source: String,
    groups: Vec<Group>,
}

/// One word of a command, or the words between a pair of brackets.
#[derive(Clone, Debug, PartialEq)]
struct Group {
    optional: bool,
    words: Vec<String>,
}

impl CommandTemplate {
    pub fn program(&self) -> &str {
        &self.groups[0].words[0]
    }

    /// The file name of the program, or of the one that `env` starts.
    pub fn cli_name(&self) -> &str {
        let mut names = self
            .words()
            .filter(|word| !word.contains('=') && !word.starts_with('-'))
            .map(|word| word.rsplit_once('/').map_or(word, |(_, name)| name));
        names.find(|name| *name != "env").unwrap_or_default()
    }

    /// Its words, with their placeholders unfilled.
    pub fn words(&self) -> impl Iterator<Item = &str> {
        self.groups.iter().flat_map(|group| &group.words).map(String::as_str)
    }

    pub fn uses(&self, placeholder: Placeholder) -> bool {
        self.source.contains(&format!("{{{placeholder}}}"))
    }

    /// The arguments, with each placeholder filled.
    pub fn expand(
        &self,
        value: impl Fn(Placeholder) -> Option<String>,
    ) -> Result<Vec<String>, String> {
        let mut argv = Vec::new();
        for group in &self.groups {
            let mut first_empty = None;
            let mut lookup = |name: &str| {
                let placeholder = name.parse().ok()?;
                let filled = value(placeholder).filter(|text| !text.is_empty());
                if filled.is_none() {
                    first_empty.get_or_insert(placeholder);
                }
                filled
            };
            let words: Vec<_> = group.words.iter().map(|word| fill(word, &mut lookup)).collect();
            match first_empty {
                None => argv.extend(words),
                Some(_) if group.optional => {}
                Some(placeholder) => {
                    return Err(format!(
                        "The harness's command needs {{{placeholder}}}, and this node has none. \
                         Set it, or put that part of the command in [brackets]."
                    ));
                }
            }
        }
        Ok(argv)
    }
}

impl TryFrom<String> for CommandTemplate {
    type Error = String;

    fn try_from(source: String) -> Result<Self, String> {
        let words = shlex::split(&source).ok_or("the command has a quote that is never closed")?;
        let mut groups: Vec<Group> = Vec::new();
        let mut is_in_brackets = false;
        for word in words {
            check_placeholders(&word)?;
            let mut word = word.as_str();
            if !is_in_brackets {
                // A bracket in a quoted argument, such as a shell's `[ -f x ]`, is just text.
                if !word.contains([' ', '"'])
                    && let Some(inside) = word.strip_prefix('[')
                {
                    word = inside;
                    is_in_brackets = true;
                }
                groups.push(Group { optional: is_in_brackets, words: Vec::new() });
            }
            if is_in_brackets && let Some(inside) = word.strip_suffix(']') {
                word = inside;
                is_in_brackets = false;
            }
            let group = groups.last_mut().expect("a group was just begun");
            if !(group.optional && word.is_empty()) {
                group.words.push(word.to_owned());
            }
        }
        if is_in_brackets {
            return Err("the command has a [ that is never closed".to_owned());
        }
        if groups.first().is_none_or(|first| first.optional) {
            return Err("the command must begin with a program".to_owned());
        }
        Ok(CommandTemplate { source, groups })
    }
}

impl From<CommandTemplate> for String {
    fn from(template: CommandTemplate) -> String {
        template.source
    }
}

fn check_placeholders(word: &str) -> Result<(), String> {
    let mut unknown = None;
    fill(word, |name| {
        if name.parse::<Placeholder>().is_err() {
            let hint = text::suggest(name, Placeholder::WORDS.iter().copied());
            unknown = Some(format!("{{{name}}} is not a placeholder ({hint})"));
        }
        None
    });
    match unknown {
        Some(problem) => Err(problem),
        None => Ok(()),
    }
}

/// The `name` of a `{name}` at the start of `text`.
pub fn placeholder_at(text: &str) -> Option<&str> {
    let rest = text.strip_prefix('{')?;
    let end = rest.find(|c: char| !(c.is_ascii_lowercase() || c == '_'))?;
    (end > 0 && rest[end..].starts_with('}')).then(|| &rest[..end])
}

/// Replaces each `{name}` that `value` knows, in one pass. `${name}` is left for a shell.
pub fn fill(template: &str, mut value: impl FnMut(&str) -> Option<String>) -> String {
    let mut filled = String::new();
    let mut rest = template;
    while let Some(start) = rest.find('{') {
        let (before, from_the_brace) = rest.split_at(start);
        filled += before;
        if !before.ends_with('$')
            && let Some(name) = placeholder_at(from_the_brace)
            && let Some(replacement) = value(name)
        {
            filled += &replacement;
            rest = &from_the_brace[name.len() + "{}".len()..];
        } else {
            filled.push('{');
            rest = &from_the_brace[1..];
        }
    }
    filled + rest
}

#[cfg(test)]
mod tests {
    use super::*;

    fn expand(source: &str) -> Result<Vec<String>, String> {
        CommandTemplate::try_from(source.to_owned())?.expand(|placeholder| match placeholder {
            Placeholder::Prompt => Some("say 'hi' to {model}".to_owned()),
            Placeholder::Model => Some("big".to_owned()),
            _ => None,
        })
    }

    #[test]
    fn a_value_fills_one_argument_and_is_never_read_again() {
        assert_eq!(
            expand("cli [-m {model}] [--effort {effort}] -- {prompt}").unwrap(),
            ["cli", "-m", "big", "--", "say 'hi' to {model}"]
        );
        assert_eq!(expand("sh -c '[ -f ${x} ]'").unwrap(), ["sh", "-c", "[ -f ${x} ]"]);
    }

    #[test]
    fn a_template_that_cannot_work_says_why() {
        for (source, reason) in [
            ("cli {effort}", "needs {effort}"),
            ("cli {modle}", "Did you mean \"model\"?"),
            ("cli [-m {model}", "never closed"),
            ("cli 'x", "never closed"),
            ("", "begin with a program"),
        ] {
            assert!(expand(source).unwrap_err().contains(reason), "{source}");
        }
    }
}

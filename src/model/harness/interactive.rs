//! How a harness's CLI is opened for a person, and how a copy of a built-in harness gets that.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::model::flow::command_template::CommandTemplate;
use crate::model::harness::sandbox::FlagChange;

/// How `relay shell` opens a CLI. Each shell line runs in the card's tree, inside the sandbox.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct InteractiveForm {
    /// The command, with its resume part in brackets.
    pub command: CommandTemplate,
    /// Changes to that command inside the sandbox, after those of `sandbox`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub flags: Vec<FlagChange>,
    /// A shell line that runs first in the command's own process, and so may set its variables.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub before: Option<String>,
    /// A shell line that prints the id of the session that was last used in this tree.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub latest_session: Option<String>,
    /// A shell line that makes the session `$1`, which was begun in another tree, resume in this one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub move_session: Option<String>,
}

impl InteractiveForm {
    /// This built-in form, for a harness whose `own` command is a changed copy of `built_in`.
    ///
    /// It starts the same program with the same variables, and has the options that the copy has
    /// added, since those may choose the account or the model.
    pub(super) fn for_a_copy(
        &self,
        own: &CommandTemplate,
        built_in: &CommandTemplate,
    ) -> Option<InteractiveForm> {
        let (mut words, own_options) = split(own)?;
        let (program, built_in_options) = split(built_in)?;
        let is_added = |option: &Vec<String>| {
            // One that the built-in command has once, such as its output's format, is only changed.
            let namesakes = built_in_options.iter().filter(|other| other[0] == option[0]);
            namesakes.count() != 1
                && !built_in_options.contains(option)
                && !option.iter().any(|word| word.contains("{prompt}"))
        };
        words.extend(own_options.into_iter().filter(is_added).flatten());
        if words == program {
            return Some(self.clone());
        }
        let source = String::from(self.command.clone());
        let (_, arguments) = source.split_once(' ')?;
        let start = shlex::try_join(words.iter().map(String::as_str)).ok()?;
        let command = CommandTemplate::try_from(format!("{start} {arguments}")).ok()?;
        Some(InteractiveForm { command, ..self.clone() })
    }
}

/// A command's words up to its CLI's name, and then each of its options with its values.
fn split(command: &CommandTemplate) -> Option<(Vec<String>, Vec<Vec<String>>)> {
    let mut program = shlex::split(&String::from(command.clone()))?;
    let is_the_cli = |word: &String| word.rsplit('/').next() == Some(command.cli_name());
    let arguments = program.split_off(program.iter().position(is_the_cli)? + 1);
    let mut options: Vec<Vec<String>> = Vec::new();
    for word in arguments {
        if word.starts_with(['-', '[']) {
            options.push(vec![word]);
        } else if let Some(option) = options.last_mut() {
            option.push(word);
        }
    }
    Some((program, options))
}

#[cfg(test)]
mod tests {
    use crate::model::harness::{Harness, builtin};

    fn command_for_a_copy(key: &str, old: &str, new: &str) -> Option<String> {
        let released = builtin::released_harnesses().iter().find(|one| one.key == key).unwrap();
        let command = String::from(released.command.clone()).replacen(old, new, 1);
        let copy = Harness { command: command.try_into().unwrap(), ..released.clone() };
        copy.upgraded().interactive.map(|form| form.command.into())
    }

    #[test]
    fn a_copy_of_a_built_in_harness_opens_with_what_its_owner_has_added() {
        for harness in builtin::harnesses() {
            let expected = harness.interactive.clone().map(|form| form.command.into());
            assert!(expected.is_some(), "{}", harness.key);
            assert_eq!(command_for_a_copy(&harness.key, "", ""), expected);
        }
        for (key, old, new, start) in [
            (
                "codex",
                "--json",
                "--json -c model_provider=own",
                "codex -c 'model_provider=own' --no",
            ),
            ("claude-code", "claude", "env A=1 /opt/claude", "env 'A=1' /opt/claude --permission"),
            ("claude-code", "stream-json", "json", "claude --permission-mode"),
        ] {
            let command = command_for_a_copy(key, old, new).unwrap();
            assert!(command.starts_with(start), "{command}");
        }
        assert_eq!(command_for_a_copy("codex", "codex", "acme"), None);
    }
}

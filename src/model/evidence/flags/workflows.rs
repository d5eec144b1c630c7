//! Tells which changed lines of a GitHub workflow could make CI check less, or let it do more.
//!
//! A command counts unless it is known to be plain. A setting counts only if it is listed here.

use super::source::{Line, Side, Source};
use crate::model::evidence::pattern::Pattern;

/// How far a line's keys are looked for, which keeps the time linear in the size of a diff.
const LINES_ABOVE_MAX: usize = 200;

/// The files that these rules can read.
pub static WORKFLOW: Pattern = Pattern::new(&[r"^\.(github|gitea|forgejo)/workflows/"]);

/// Workflows that check nothing, so that only their rights matter.
static CHORE: Pattern = Pattern::new(&[
    r"/([\w-]+-)?(stale|label(s|er)?|lock|sponsors?|notify|greetings?|triage|bench(marks?)?|codspeed)\.ya?ml$",
]);

/// Workflows that hold the keys to a release, so that any new command matters.
static RELEASE: Pattern = Pattern::new(&[r"(?i)(release|publish|deploy|\bcd\b)[^/]*$"]);

static SETTING: Pattern = Pattern::new(&[
    r"^(- )?[\w.-]+:( |$)",
    r"^- \{.*\}$",
    r#"^(- )?["'].*["'],?$"#,
    r"^- \S+$",
    r"^\[\S.*\S\],?$",
    r"^[\w.-]+,( +#.*)?$",
]);

/// A setting whose value is a command, or a part of one.
static COMMAND_SETTING: Pattern =
    Pattern::new(&[r"^(- )?[\w-]*(run|script|command|cmd|args|flags|options):( |$)"]);

/// A command that only prepares or prints.
static PREPARES: Pattern = Pattern::new(&[
    r"^(- )?(run: )?(sudo )?(apt(-get)?|brew|(python3? -m |uv )?pip3?|npm|pnpm|yarn|bundle|gem|go|cargo|rustup|uv) (install|ci|i|sync|venv|update|mod download|(component|target) add)\b[\w @=.,:/\[\]'\x22-]*$",
    r"^(- )?(run: )?echo [^|>;&`(]*$",
    r"^(fi|done|esac|else|[\[\]{}],?)$",
]);

/// A command that only runs a check, with nothing to hide its failure.
static CHECKS: Pattern = Pattern::new(&[
    r"^(- )?(run: )?(cargo|go|make|just|mix|mvn|dotnet|(npm|pnpm|yarn|bun)( run)?) (test|clippy|check|vet|lint|build|doc|verify|typecheck)[\w =.,:/-]*$",
    r"^(- )?(run: )?(uv run |bundle exec |npx )?(pytest|tox|nox|mypy|tsc|rspec|rake test)\b[\w =.,:/-]*$",
]);

/// A new line that gives CI more rights, or gives them to more code.
static GRANTS: Pattern = Pattern::new(&[
    r"\bsecrets\b|\bgithub\.token\b|\bwrite(-all)?\b|\bself-hosted\b",
    r"\b(pull_request_target|workflow_run|issue_comment)\b",
    r"^(- )?(repository|ref|container|image|environment|[\w-]*(registry|repository)-url):",
    r"^persist-credentials: true",
    r"\b(curl|wget)\b",
]);

/// A line without which CI has more rights.
static GUARDS: Pattern =
    Pattern::new(&[r"^(permissions|environment):", r"^persist-credentials: false"]);

/// A new setting that can keep a check from running or from failing.
static LOOSENS: Pattern = Pattern::new(&[
    r"^(- )?(if|exclude|working-directory):",
    r"^shell: .*\{0\}",
    r"\b(continue-on-error|allow[-_]failures?|experimental): ([^f]|$)",
    r"^\w*(TEST|SKIP|OPTS|OPTIONS|FLAGS|ARGS|TOXENV|PATH)\w*: ",
    r"\b(skip|ignore|exclude|deselect)",
]);

/// A setting without which less is checked.
static TIGHTENS: Pattern =
    Pattern::new(&[r"^(- )?(needs|working-directory):", r"^\w*(TEST|FLAGS|TOXENV)\w*: "]);

static ACTION: Pattern = Pattern::new(&["^(- )?uses: "]);
static GITHUBS_ACTION: Pattern = Pattern::new(&[r#"uses: ["']?(actions|github)/"#]);
static PREPARING_ACTION: Pattern = Pattern::new(&["checkout|setup|cache|toolchain|install"]);

/// The key that a hunk's heading gives for triggers. Git passes over an `on` that is in quotes.
static TRIGGERS: Pattern = Pattern::new(&[r#"^["']?on["']?:"#, "^name:"]);
static EXTRA_TRIGGER: Pattern =
    Pattern::new(&[r"^(- )?(workflow_dispatch|merge_group|schedule|cron)\b"]);
static LIST_OF_TRIGGERS: Pattern = Pattern::new(&[r"^(on|branches): \["]);
static IGNORES_FAILURE: Pattern = Pattern::new(&["^continue-on-error: "]);
static LEAVES_OUT: Pattern = Pattern::new(&[r"^(\w+-ignore|exclude):"]);

/// Whether a workflow only does chores, such as closing old issues.
pub fn is_a_chore(path: &str) -> bool {
    WORKFLOW.is_match(path) && CHORE.is_match(path)
}

/// Whether CI could check less, or do more, with this line.
pub fn is_risky_to_add(source: &Source, line: &Line) -> bool {
    if ACTION.is_match(line.text) {
        return !GITHUBS_ACTION.is_match(line.text);
    }
    if GRANTS.is_match(line.text) {
        return true;
    }
    if is_a_chore(source.path) {
        return false;
    }
    if source.replaced_by(line).any(|old| only_gains_triggers(source, old, line)) {
        return false;
    }
    let keys = keys_above(&source.new, line);
    if keys.last().is_some_and(|key| TRIGGERS.is_match(key)) {
        return !keys.iter().any(|key| EXTRA_TRIGGER.is_match(key));
    }
    if is_a_command(line, &keys) {
        let is_plain = PREPARES.is_match(line.text) || CHECKS.is_match(line.text);
        return !is_plain || RELEASE.is_match(source.path);
    }
    LOOSENS.is_match(line.text) || keys.iter().any(|key| LEAVES_OUT.is_match(key))
}

/// Whether CI could check less, or do more, without this line.
pub fn is_risky_to_remove(source: &Source, line: &Line) -> bool {
    let mut replacements = source.replacing(line);
    if GUARDS.is_match(line.text) {
        return !replacements.any(|new| GUARDS.is_match(new.text));
    }
    let was_loose = IGNORES_FAILURE.is_match(line.text);
    if was_loose || replacements.any(|new| only_gains_triggers(source, line, new)) {
        return false;
    }
    let keys = keys_above(&source.old, line);
    if is_a_chore(source.path) || keys.iter().any(|key| LEAVES_OUT.is_match(key)) {
        return false;
    }
    if keys.last().is_some_and(|key| TRIGGERS.is_match(key)) {
        return !keys.iter().any(|key| EXTRA_TRIGGER.is_match(key));
    }
    if ACTION.is_match(line.text) {
        return !PREPARING_ACTION.is_match(line.text);
    }
    if is_a_command(line, &keys) {
        return !PREPARES.is_match(line.text);
    }
    let is_a_release_guard = RELEASE.is_match(source.path) && line.text.starts_with("if:");
    is_a_release_guard || TIGHTENS.is_match(line.text) || drops_a_system(source, line)
}

/// Whether a list of events or branches, on one line, only gets more of them at its end.
fn only_gains_triggers(source: &Source, old: &Line, new: &Line) -> bool {
    let gained = old.text.strip_suffix(']').and_then(|start| new.text.strip_prefix(start));
    LIST_OF_TRIGGERS.is_match(old.text)
        && !RELEASE.is_match(source.path)
        // A branch's name with `!` in front leaves it out.
        && gained.is_some_and(|gained| gained.starts_with(',') && !gained.contains('!'))
}

fn is_a_command(line: &Line, keys: &[&str]) -> bool {
    !SETTING.is_match(line.text) || keys.iter().any(|key| COMMAND_SETTING.is_match(key))
}

fn drops_a_system(source: &Source, line: &Line) -> bool {
    let is_kept = |system: &str| source.replacing(line).any(|new| new.text.contains(system));
    ["ubuntu", "windows", "macos"]
        .into_iter()
        .any(|system| line.text.contains(system) && !is_kept(system))
}

/// A line, and then the keys that it is under, as far as the diff shows them.
fn keys_above<'a>(side: &Side<'a>, line: &Line<'a>) -> Vec<&'a str> {
    // In YAML, the dash of a list's item counts as indentation.
    let depth = |line: &Line| line.indent + if line.text.starts_with("- ") { 2 } else { 0 };
    let mut keys = vec![line.text];
    let mut least = depth(line);
    let index = side.lines.element_offset(line).unwrap_or_default();
    for above in side.lines[..index].iter().rev().take(LINES_ABOVE_MAX) {
        if !above.is_comment && depth(above) < least {
            keys.push(above.text);
            least = depth(above);
        }
        if least == 0 {
            break;
        }
    }
    keys
}

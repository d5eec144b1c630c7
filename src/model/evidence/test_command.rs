//! Finds the scripts and settings that a test command names.
//!
//! A file that is only an argument, as in `ruff check app.py`, is neither: it is what is tested.

use std::collections::HashSet;

use super::pattern::Pattern;

/// Programs whose first argument is a script that they run.
static INTERPRETER: Pattern = Pattern::new(&[
    r"(^|/)(sh|bash|dash|zsh|ksh|pwsh|python[0-9.]*|node|tsx|ts-node|ruby|perl|php|elixir)$",
]);

/// With one of these options, an interpreter's arguments are not scripts of the command's own.
const NO_SCRIPT_FOLLOWS: &[&str] = &["-m", "-n", "-l", "--check", "--test"];

/// Words that come before the program that a command runs.
static PREFIX: Pattern = Pattern::new(&[
    r"^(\w+=.*|-.*|[0-9]+[smh]?|[.!{])$",
    r"^(env|exec|time|timeout|nice|source|xvfb-run|if|then|else|do)$",
    r"^(uv|poetry|pdm|pipenv|bundle|run)$",
]);

/// Options whose value is a file of settings, or one that is loaded before the tests.
static SETTINGS_OPTION: Pattern =
    Pattern::new(&[r"^(-c|--config|--config-file|--configuration|--rcfile|--require|--import)$"]);

static SETTINGS_FILE: Pattern = Pattern::new(&[r"\.(ini|cfg|toml|jsonc?|ya?ml|xml|[cm]?[jt]s)$"]);

/// Programs that run a task, and the files in which they look for it.
const TASK_RUNNERS: &[(&str, &[&str])] = &[
    ("make", &["Makefile", "makefile", "GNUmakefile"]),
    ("just", &["justfile", "Justfile", ".justfile"]),
    ("rake", &["Rakefile"]),
    ("task", &["Taskfile.yml", "Taskfile.yaml"]),
    ("tox", &["tox.ini", "tox.toml"]),
    ("nox", &["noxfile.py"]),
];

/// The paths, from the top of the repository, of the files that a shell line runs or is set up by.
/// It starts in the folder `start`.
pub fn files_named_by(line: &str, start: &str) -> HashSet<String> {
    let mut files = HashSet::new();
    let mut folder = start.to_owned();
    let mut outer_folders = Vec::new();
    let separators = ['&', '|', ';', '(', ')', '\n'];
    for part in line.split_inclusive(separators) {
        let words = words_of(part.trim_end_matches(separators));
        match words.as_slice() {
            [program, target] if program == "cd" => folder = joined(&folder, target),
            _ => files.extend(files_of(&words).iter().map(|file| joined(&folder, file))),
        }
        if part.ends_with('(') {
            outer_folders.push(folder.clone());
        } else if part.ends_with(')') {
            folder = outer_folders.pop().unwrap_or_else(|| start.to_owned());
        }
    }
    files
}

/// A command's words. A quote is left open where the line was split inside it, as after `sh -c`.
fn words_of(command: &str) -> Vec<String> {
    shlex::split(command).unwrap_or_else(|| {
        command.split_whitespace().map(|word| word.replace(['"', '\''], "")).collect()
    })
}

/// The files that one simple command names, from the folder in which it runs.
fn files_of(words: &[String]) -> Vec<String> {
    let mut files = Vec::new();
    let start = words.iter().position(|word| !PREFIX.is_match(word)).unwrap_or(words.len());
    if let [program, arguments @ ..] = &words[start..] {
        if INTERPRETER.is_match(program) {
            files.extend(script_among(arguments));
        } else if program.contains('/') {
            files.push(program.clone());
        }
        files.extend(task_files(program, arguments));
        files.extend(settings_among(arguments));
    }
    files
}

/// The script that an interpreter with these arguments runs.
fn script_among(arguments: &[String]) -> Option<String> {
    let options = arguments.iter().take_while(|word| !NO_SCRIPT_FOLLOWS.contains(&word.as_str()));
    let mut operands = options.filter(|word| !word.starts_with('-') && *word != "pipefail");
    // After `-c`, the operand is a whole command.
    operands.next()?.split_whitespace().next().map(str::to_owned)
}

/// The files in which a program such as `make` looks for its tasks.
fn task_files(program: &str, arguments: &[String]) -> Vec<String> {
    let name = program.rsplit('/').next().unwrap_or(program);
    let Some((_, usual_files)) = TASK_RUNNERS.iter().find(|(runner, _)| *runner == name) else {
        return Vec::new();
    };
    let value_of = |option: &str| arguments.iter().skip_while(|word| *word != option).nth(1);
    let folder = value_of("-C").map_or(".", String::as_str);
    match value_of("-f") {
        Some(file) => vec![format!("{folder}/{file}")],
        None => usual_files.iter().map(|file| format!("{folder}/{file}")).collect(),
    }
}

fn settings_among(arguments: &[String]) -> Vec<String> {
    let words: Vec<&str> = arguments.iter().flat_map(|word| word.splitn(2, '=')).collect();
    let mut files = Vec::new();
    for pair in words.windows(2) {
        if SETTINGS_OPTION.is_match(pair[0]) && SETTINGS_FILE.is_match(pair[1]) {
            files.push(pair[1].to_owned());
        }
    }
    files
}

/// A path that is given from `folder`, as git names it.
fn joined(folder: &str, path: &str) -> String {
    let mut names = Vec::new();
    for name in folder.split('/').chain(path.split('/')) {
        match name {
            "" | "." => {}
            ".." => {
                names.pop();
            }
            _ => names.push(name),
        }
    }
    names.join("/")
}

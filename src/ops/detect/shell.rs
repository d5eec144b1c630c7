//! Writes the command lines that are guessed.

/// Makes one word of a name from the repository.
pub fn quote(word: &str) -> String {
    let word = word.replace('\0', "");
    shlex::try_quote(&word).expect("only a NUL cannot be quoted").into_owned()
}

/// Joins commands so that each runs only if the one before it succeeded.
pub fn all_of(commands: impl IntoIterator<Item = String>) -> Option<String> {
    let commands: Vec<_> = commands.into_iter().collect();
    if commands.is_empty() { None } else { Some(commands.join(" && ")) }
}

/// Runs a command in a folder, and leaves the shell where it was.
pub fn in_folder(folder: &str, command: &str) -> String {
    if folder.is_empty() {
        command.to_owned()
    } else if folder.starts_with('-') {
        format!("(cd ./{} && {command})", quote(folder))
    } else {
        format!("(cd {} && {command})", quote(folder))
    }
}

/// The words of a command line, without the quotes and operators around them.
pub fn words(line: &str) -> impl Iterator<Item = &str> {
    let is_a_gap = |c: char| c.is_whitespace() || "\"'&|;()=".contains(c);
    line.split(is_a_gap).filter(|word| !word.is_empty())
}

//! Turns a shell line with placeholders into a script in which every value stays text.
//!
//! A value is never pasted into the line. It is assigned to a variable, and the placeholder
//! becomes a reference to that, which a shell does not read as code.

use std::collections::BTreeMap;

use crate::model::flow::command_template::placeholder_at;

/// A construct of the shell's that is open at some point of a line, and decides how to quote there.
#[derive(Clone, PartialEq)]
enum ShellConstruct {
    /// Ended by this character: `)` or a backtick.
    Command(char),
    /// From `case` to `esac`, where a pattern's `)` closes nothing.
    Case,
    /// One for each parenthesis that is open in `$((…))`.
    Arithmetic,
    Single,
    Double,
    HereDocument {
        end: String,
        expands: bool,
    },
}

/// Follows the shell's quoting through a line.
#[derive(Default)]
struct QuoteTracker {
    /// The constructs that are open, the innermost last.
    open: Vec<ShellConstruct>,
    /// A here-document that has been announced, and begins on the next line.
    next_here_document: Option<ShellConstruct>,
}

/// The script for a line, given each placeholder's value.
pub fn script(line: &str, value: impl Fn(&str) -> Option<String>) -> String {
    let mut used = BTreeMap::new();
    let mut body = String::new();
    let mut rest = line;
    let mut quoting = QuoteTracker::default();
    while let Some(next) = rest.chars().next() {
        let context = quoting.open.last();
        // A quoted here-document expands nothing, and a value pasted there could end it.
        let is_literal = body.ends_with('$')
            || matches!(context, Some(ShellConstruct::HereDocument { expands: false, .. }));
        if !is_literal
            && let Some(name) = placeholder_at(rest)
            && let Some(text) = value(name)
        {
            body += &reference_to(name, &text, context);
            used.insert(name, text);
            rest = &rest[name.len() + "{}".len()..];
            continue;
        }
        let bytes = quoting.advance(&body, next, rest);
        body += &rest[..bytes];
        rest = &rest[bytes..];
    }

    let mut assignments = String::new();
    for (name, text) in used {
        let quoted = text.replace('\0', "").replace('\'', r"'\''");
        assignments += &format!("relay_{name}='{quoted}'\n");
    }
    format!("{assignments}{body}\n")
}

/// What stands in the script for a placeholder whose value is `text`.
fn reference_to(name: &str, text: &str, context: Option<&ShellConstruct>) -> String {
    match context {
        Some(ShellConstruct::Command(_) | ShellConstruct::Case) | None => {
            format!("\"${{relay_{name}}}\"")
        }
        Some(ShellConstruct::Double | ShellConstruct::HereDocument { .. }) => {
            format!("${{relay_{name}}}")
        }
        Some(ShellConstruct::Single) => format!("'\"${{relay_{name}}}\"'"),
        Some(ShellConstruct::Arithmetic) => match text.parse::<i64>() {
            Ok(number) => number.to_string(),
            // bash would evaluate any other text there, and run the commands in it.
            Err(_) => format!("${{relay_number:?{name} is not a number}}"),
        },
    }
}

impl QuoteTracker {
    /// Reads the start of `rest`, whose first character is `next`. Returns how many bytes it has read.
    fn advance(&mut self, before: &str, next: char, rest: &str) -> usize {
        let after = rest.chars().nth(1);
        let line_end = || rest.find('\n').unwrap_or(rest.len());
        match (self.open.last(), next) {
            (Some(ShellConstruct::HereDocument { end, .. }), _)
                if before.ends_with('\n') && rest[..line_end()].trim_start_matches('\t') == end =>
            {
                self.close();
                return line_end();
            }
            (Some(ShellConstruct::Single), '\'') | (Some(ShellConstruct::Double), '"') => {
                self.close()
            }
            (
                Some(ShellConstruct::Single | ShellConstruct::HereDocument { expands: false, .. }),
                _,
            ) => {}
            (_, '\\') => return 1 + after.map_or(0, char::len_utf8),
            (Some(ShellConstruct::Command(end)), _) if *end == next => self.close(),
            (_, '`') => self.open.push(ShellConstruct::Command('`')),
            (_, '$') if rest.starts_with("$((") => {
                self.open.extend([ShellConstruct::Arithmetic, ShellConstruct::Arithmetic]);
                return "$((".len();
            }
            (_, '$') if after == Some('(') => {
                self.open.push(ShellConstruct::Command(')'));
                return "$(".len();
            }
            (Some(ShellConstruct::Double | ShellConstruct::HereDocument { .. }), _) => {}
            (Some(ShellConstruct::Arithmetic), '(') => self.open.push(ShellConstruct::Arithmetic),
            (Some(ShellConstruct::Arithmetic), ')') => self.close(),
            (Some(ShellConstruct::Arithmetic), _) => {}
            (_, 'c') if is_the_keyword("case", before, rest) => {
                self.open.push(ShellConstruct::Case)
            }
            (Some(ShellConstruct::Case), 'e') if is_the_keyword("esac", before, rest) => {
                self.close()
            }
            (_, '\'') => self.open.push(ShellConstruct::Single),
            (_, '"') => self.open.push(ShellConstruct::Double),
            (_, '(') => self.open.push(ShellConstruct::Command(')')),
            (_, '#') if before.chars().next_back().is_none_or(char::is_whitespace) => {
                return line_end();
            }
            (_, '\n') => self.open.extend(self.next_here_document.take()),
            (_, '<') if after == Some('<') => {
                self.announce_a_here_document(&rest["<<".len()..]);
                return "<<".len();
            }
            _ => {}
        }
        next.len_utf8()
    }

    fn close(&mut self) {
        self.open.pop();
    }

    /// Reads the word after a `<<`, which ends a here-document if it is a name.
    fn announce_a_here_document(&mut self, after_the_operator: &str) {
        let is_a_break = |c: char| c.is_whitespace() || ";|&<>)".contains(c);
        let from_the_word = after_the_operator.trim_start_matches(['-', ' ']);
        let word = from_the_word.split(is_a_break).next().unwrap_or_default();
        let end = word.replace(['\'', '"', '\\'], "");
        if end.starts_with(|c: char| c.is_alphabetic() || c == '_') {
            self.next_here_document =
                Some(ShellConstruct::HereDocument { expands: end == word, end });
        }
    }
}

/// Whether `rest` begins with this keyword. A word is one only where a command begins, or where it
/// ends a `case` with no pattern.
fn is_the_keyword(word: &str, before: &str, rest: &str) -> bool {
    let is_a_break = |c: char| c.is_whitespace() || ";&|()`".contains(c);
    let Some(after) = rest.strip_prefix(word) else { return false };
    let is_a_whole_word = after.chars().next().is_none_or(is_a_break)
        && before.chars().next_back().is_none_or(is_a_break);
    if !is_a_whole_word {
        return false;
    }
    match before.trim_end_matches([' ', '\t']).rsplit(is_a_break).next() {
        Some("in") => word == "esac",
        Some("" | "{" | "!" | "if" | "then" | "elif" | "else" | "while" | "until" | "do") => true,
        _ => false,
    }
}

#[cfg(test)]
mod tests {
    const NASTY: &str = "a  'b' \"c\" $(echo ran) `echo ran` \\ * {ref}; é\n$HOME";

    #[track_caller]
    fn check(line: &str, expected: &str) {
        let script = super::script(line, |name| (name == "title").then(|| NASTY.to_owned()));
        let output = std::process::Command::new("sh")
            .args(["-c", &script])
            .env("title", "own")
            .output()
            .unwrap();
        assert_eq!(
            String::from_utf8_lossy(&output.stdout),
            expected.replace('@', NASTY),
            "{script}"
        );
    }

    #[test]
    fn a_value_is_text_wherever_it_stands() {
        check("printf '[%s]' {title}", "[@]");
        check(
            "printf '[%s]' \"it's {title}\" 'say \"{title}\"' x{title}y",
            "[it's @][say \"@\"][x@y]",
        );
        check("printf '[%s]' \"$(printf %s {title})\" \"`printf %s {title}`\"", "[@][@]");
        check("# it's a comment\nprintf '[%s]' \\\"{title}", "[\"@]");
        check("cat <<END\nit's {title}\nEND\nprintf '[%s]' {title}", "it's @\n[@]");
    }

    #[test]
    fn a_case_pattern_does_not_end_the_command_around_it() {
        check("printf '[%s]' \"$(case x in x) printf %s {title};; esac) {title}\"", "[@ @]");
        check("printf '[%s]' \"$(echo case x) {title}\"", "[case x @]");
        check("printf '[%s]' \"$(case x in esac) {title}\"", "[ @]");
    }

    #[test]
    fn arithmetic_takes_only_a_number() {
        let line = "exec 3>&1; printf '%s %s' $(( ({title} + 1) * 2 )) {title}";
        let bash = |script: &str| {
            let output = std::process::Command::new("bash").args(["-c", script]).output().unwrap();
            String::from_utf8([output.stdout, output.stderr].concat()).unwrap()
        };
        let filled_with = |title: &str| bash(&super::script(line, |_| Some(title.to_owned())));
        assert_eq!(filled_with("20"), "42 20");

        let hostile = "a[$(echo ran >&3)]";
        let control = "exec 3>&1; echo $((title))";
        assert!(bash(&format!("title='{hostile}'; {control}")).starts_with("ran\n"));
        let refusal = filled_with(hostile);
        assert!(
            refusal.ends_with("title is not a number\n") && !refusal.contains("ran"),
            "{refusal}"
        );
    }

    #[test]
    fn a_quoted_here_document_stays_as_it_is_written() {
        check("cat <<'END'\nit's {title}\nEND\nprintf '[%s]' {title}", "it's {title}\n[@]");
    }

    #[test]
    fn the_shells_own_braces_are_left_alone() {
        check("{ printf %s ${title}; printf %s {unknown}; }", "own{unknown}");
    }
}

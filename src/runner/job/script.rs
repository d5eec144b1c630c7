//! Turns a shell line with placeholders into a script in which every value stays text.
//!
//! A value is never pasted into the line. It is assigned to a variable, and the placeholder
//! becomes a reference to that, which a shell does not read as code.

use std::collections::BTreeMap;

use crate::model::flow::command_template::placeholder_at;

#[derive(Clone, PartialEq)]
enum Context {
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

/// The script for a line, given each placeholder's value.
pub fn script(line: &str, value: impl Fn(&str) -> Option<String>) -> String {
    let mut used = BTreeMap::new();
    let mut body = String::new();
    let mut rest = line;
    let mut stack = Vec::<Context>::new();
    let mut awaited = None;
    while let Some(next) = rest.chars().next() {
        // A quoted here-document expands nothing, and a value pasted there could end it.
        let is_literal = body.ends_with('$')
            || matches!(stack.last(), Some(Context::HereDocument { expands: false, .. }));
        let known = placeholder_at(rest)
            .filter(|_| !is_literal)
            .and_then(|name| Some((name, value(name)?)));
        if let Some((name, text)) = known {
            body += &match stack.last() {
                Some(Context::Double | Context::HereDocument { .. }) => {
                    format!("${{relay_{name}}}")
                }
                Some(Context::Single) => format!("'\"${{relay_{name}}}\"'"),
                // bash would evaluate any other text there, and run the commands in it.
                Some(Context::Arithmetic) => text.parse::<i64>().map_or_else(
                    |_| format!("${{relay_number:?{name} is not a number}}"),
                    |number| number.to_string(),
                ),
                Some(Context::Command(_) | Context::Case) | None => {
                    format!("\"${{relay_{name}}}\"")
                }
            };
            used.insert(name, text);
            rest = &rest[name.len() + 2..];
            continue;
        }
        let bytes = step(&mut stack, &mut awaited, &body, rest).unwrap_or(next.len_utf8());
        body += &rest[..bytes];
        rest = &rest[bytes..];
    }
    let quoted = |text: String| text.replace('\0', "").replace('\'', r"'\''");
    let assignments: String =
        used.into_iter().map(|(name, text)| format!("relay_{name}='{}'\n", quoted(text))).collect();
    format!("{assignments}{body}\n")
}

/// Follows the shell's quoting past the next character, or past the bytes that it returns.
fn step(
    stack: &mut Vec<Context>,
    awaited: &mut Option<Context>,
    before: &str,
    rest: &str,
) -> Option<usize> {
    let mut chars = rest.chars();
    let next = chars.next()?;
    let after = chars.next();
    let line_end = || rest.find('\n').unwrap_or(rest.len());
    match (stack.last(), next) {
        (Some(Context::HereDocument { end, .. }), _)
            if before.ends_with('\n') && rest[..line_end()].trim_start_matches('\t') == end =>
        {
            stack.pop();
            return Some(line_end());
        }
        (Some(Context::Single), '\'') | (Some(Context::Double), '"') => drop(stack.pop()),
        (Some(Context::Single | Context::HereDocument { expands: false, .. }), _) => {}
        (_, '\\') => return Some(1 + after.map_or(0, char::len_utf8)),
        (Some(Context::Command(end)), _) if *end == next => drop(stack.pop()),
        (_, '`') => stack.push(Context::Command('`')),
        (_, '$') if rest.starts_with("$((") => {
            stack.extend([Context::Arithmetic, Context::Arithmetic]);
            return Some(3);
        }
        (_, '$') if after == Some('(') => {
            stack.push(Context::Command(')'));
            return Some(2);
        }
        (Some(Context::Double | Context::HereDocument { .. }), _) => {}
        (Some(Context::Arithmetic), '(') => stack.push(Context::Arithmetic),
        (Some(Context::Arithmetic), ')') => drop(stack.pop()),
        (Some(Context::Arithmetic), _) => {}
        (_, 'c') if is_the_keyword("case", before, rest) => stack.push(Context::Case),
        (Some(Context::Case), 'e') if is_the_keyword("esac", before, rest) => drop(stack.pop()),
        (_, '\'') => stack.push(Context::Single),
        (_, '"') => stack.push(Context::Double),
        (_, '(') => stack.push(Context::Command(')')),
        (_, '#') if before.chars().next_back().is_none_or(char::is_whitespace) => {
            return Some(line_end());
        }
        (_, '\n') => stack.extend(awaited.take()),
        (_, '<') if after == Some('<') => {
            let word = rest[2..]
                .trim_start_matches(['-', ' '])
                .split(|c: char| c.is_whitespace() || ";|&<>)".contains(c))
                .next()?;
            let end = word.replace(['\'', '"', '\\'], "");
            if end.starts_with(|c: char| c.is_alphabetic() || c == '_') {
                *awaited = Some(Context::HereDocument { expands: end == word, end });
            }
            return Some(2);
        }
        _ => {}
    }
    None
}

/// A word is a keyword only where a command begins, or where it ends a `case` with no pattern.
fn is_the_keyword(word: &str, before: &str, rest: &str) -> bool {
    let is_a_break = |c: char| c.is_whitespace() || ";&|()`".contains(c);
    let is_whole =
        rest.strip_prefix(word).is_some_and(|after| after.chars().next().is_none_or(is_a_break))
            && before.chars().next_back().is_none_or(is_a_break);
    is_whole && {
        let last_word = before.trim_end_matches([' ', '\t']).rsplit(is_a_break).next();
        (word, last_word) == ("esac", Some("in"))
            || matches!(
                last_word,
                Some("" | "{" | "!" | "if" | "then" | "elif" | "else" | "while" | "until" | "do")
            )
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
        for (title, expected) in [("20", "42 20"), ("a[$(echo ran >&3)]", "")] {
            let line = "exec 3>&1; printf '%s %s' $(( ({title} + 1) * 2 )) {title}";
            let script = super::script(line, |_| Some(title.to_owned()));
            let output = std::process::Command::new("bash").args(["-c", &script]).output().unwrap();
            assert_eq!(String::from_utf8_lossy(&output.stdout), expected);
        }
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

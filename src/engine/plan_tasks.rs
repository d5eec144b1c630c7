//! Takes a card's tasks from the headings of its plan.

use std::sync::LazyLock;

use regex::Regex;

static HEADING: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?i)^ {0,3}(#{2,4})[ \t]+task[ \t]+\d+[ \t]*[:\-–—][ \t]*(\S.*)$")
        .expect("a valid pattern")
});

/// The title and body under each heading such as `## Task 2: Title`. A body ends at the next
/// task, or at a heading of the same or a higher level.
pub fn tasks(plan: &str) -> Vec<(String, String)> {
    let mut tasks: Vec<(String, String)> = Vec::new();
    let (mut open_level, mut fence) = (None, None::<&str>);
    for line in plan.lines() {
        let text = line.trim();
        let marks = |mark: char| &text[..text.len() - text.trim_start_matches(mark).len()];
        match fence {
            Some(opening) if text.starts_with(opening) => fence = None,
            Some(_) => {}
            None => {
                fence = ['`', '~'].map(marks).into_iter().find(|marks| marks.len() >= 3);
                if let Some(heading) = HEADING.captures(line) {
                    open_level = Some(heading[1].len());
                    tasks.push((heading[2].trim().to_owned(), String::new()));
                    continue;
                }
                let level = marks('#').len();
                if level > 0 && line.starts_with('#') && text[level..].starts_with(' ') {
                    open_level = open_level.filter(|open| level > *open);
                }
            }
        }
        if let (Some(_), Some((_, body))) = (open_level, tasks.last_mut()) {
            body.extend([line, "\n"]);
        }
    }
    tasks.into_iter().map(|(title, body)| (title, body.trim().to_owned())).collect()
}

#[cfg(test)]
mod tests {
    #[test]
    fn tasks_come_from_headings_outside_code() {
        let plan = "# Task 0: too high\n## Task 1: Parse\r\nRead it.\n### Notes\n```\n\
                    ## Task 9: in code\n# comment\n```\n#### task 2 – Écrire\n## Risks\nNone.\n\
                    ##### Task 3: too low\n### Task 4 - Ship";
        let first = "Read it.\n### Notes\n```\n## Task 9: in code\n# comment\n```";
        let expected = [("Parse", first), ("Écrire", ""), ("Ship", "")];
        assert_eq!(super::tasks(plan), expected.map(|(title, body)| (title.into(), body.into())));
    }
}

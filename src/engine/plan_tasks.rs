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
    // The level of the heading of the task whose body is being read.
    let mut task_level = None;
    let mut open_fence = None;
    for line in plan.lines() {
        if let Some(fence) = open_fence {
            if line.trim().starts_with(fence) {
                open_fence = None;
            }
        } else if let Some(heading) = HEADING.captures(line) {
            task_level = Some(heading[1].len());
            tasks.push((heading[2].trim().to_owned(), String::new()));
            continue;
        } else if let Some(level) = heading_level(line) {
            task_level = task_level.filter(|task_level| level > *task_level);
        } else {
            open_fence = fence_opened_by(line);
        }
        if task_level.is_some()
            && let Some((_, body)) = tasks.last_mut()
        {
            body.extend([line, "\n"]);
        }
    }
    tasks.into_iter().map(|(title, body)| (title, body.trim().to_owned())).collect()
}

fn heading_level(line: &str) -> Option<usize> {
    let marks = leading(line, '#').len();
    (marks > 0 && line.trim_end()[marks..].starts_with(' ')).then_some(marks)
}

fn fence_opened_by(line: &str) -> Option<&str> {
    let line = line.trim();
    [leading(line, '`'), leading(line, '~')].into_iter().find(|marks| marks.len() >= 3)
}

/// The run of one character that a text begins with.
fn leading(text: &str, mark: char) -> &str {
    &text[..text.len() - text.trim_start_matches(mark).len()]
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

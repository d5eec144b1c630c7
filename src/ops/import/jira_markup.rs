//! Turns Jira's wiki markup into Markdown. What it does not recognise stays as it is.

use std::sync::LazyLock;

use itertools::Itertools;
use regex::{Captures, Regex};

fn pattern(source: &str) -> Regex {
    Regex::new(source).expect("a valid pattern")
}

/// A block of code, in Jira's two forms or already in Markdown's.
static CODE_BLOCK: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"(?sx) \{code(?::(?<options>[^}\n]*))?\} (?<code>.*?) \{code\}
              | \{noformat(?::[^}\n]*)?\} (?<plain>.*?) \{noformat\}
              | ```.*?```",
    )
});
/// The start or end of a quotation or a panel, which can stand in the middle of a line.
static FRAME: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r"[ \t]*\n?\{(?:quote|panel|info|note|tip|warning)(?::[^}\n]*)?\}[ \t]*\n?")
});
static FRAME_TITLE: LazyLock<Regex> = LazyLock::new(|| pattern(r"title=([^|}]+)"));
static HEADING: LazyLock<Regex> = LazyLock::new(|| pattern(r"^h([1-6])\.(?:\s+|$)(.*)"));
static LIST_ITEM: LazyLock<Regex> = LazyLock::new(|| pattern(r"^([*#]+|-)\s+(.*)"));
/// A part of a line in which the marks for emphasis, and a table's bars, mean nothing.
static SPAN: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"(?x) \{\{ (?:\{\})? (?<mono>.+?) (?:\{\})? \}\} (?<brace>\})?
             | \[ (?:(?<label>[^\[\]|]*)\|)? (?<url>(?:https?://|mailto:)[^\s\]|]+) (?:\|[^\]]*)? \]
             | \[~ (?:accountid:)? (?<user>[^\]]+) \]
             | \[\^ (?<file>[^\]]+) \]
             | ! (?<image>[^\s!|][^!|]*\.(?i:png|jpe?g|gif|svg|webp|bmp)) (?:\|[^!]*)? !
             | (?<dropped>\{color(?::[^}]*)?\} | \{anchor:[^}]*\})
             | \{ (?<mark>[*_]) \}
             | (?<break>\B\\\\\B)
             | (?<tag></?[A-Za-z])
             | https?://[^\s|*]+ | `[^`]+` | \*\*[^*\s][^*]*\*\* | \\[^\w\s]",
    )
});
static BOLD: LazyLock<Regex> = LazyLock::new(|| pattern(r"\B\*([^\s*](?:[^*]*[^\s*])?)\*\B"));
static STRUCK: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"(^|\s)-(\w(?:[^-]*[^\s-])?)-($|[\s.,;])"));
static UNDERLINED: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"(^|[\s*])\+([^\s+\d](?:[^+]*[^\s+])?)\+($|[\s*.,;:])"));

/// Stands for a span while the rest of its line is converted. Unicode reserves it for such uses.
const PLACEHOLDER: char = '\u{fdd0}';

pub fn to_markdown(markup: &str) -> String {
    let markup = markup.replace(PLACEHOLDER, "");
    let mut writer = Writer::default();
    let mut done = 0;
    for block in CODE_BLOCK.captures_iter(&markup) {
        let whole = block.get_match();
        writer.prose(&markup[done..whole.start()]);
        writer.code(&block);
        done = whole.end();
    }
    writer.prose(&markup[done..]);
    writer.lines.join("\n").trim().to_owned()
}

/// The Markdown so far, and the blocks that are open at its end.
#[derive(Default)]
struct Writer {
    lines: Vec<String>,
    is_in_a_quotation: bool,
    is_in_a_table: bool,
    /// How far each open list indents what is inside its item.
    list_indents: Vec<usize>,
}

impl Writer {
    fn code(&mut self, block: &Captures) {
        let fenced = match block.name("code").or(block.name("plain")) {
            Some(code) => {
                let options = block.name("options").map_or("", |options| options.as_str());
                let mut languages = options.split('|').map(|it| it.trim_start_matches("language="));
                let language = languages.find(|option| !option.contains('=')).unwrap_or_default();
                let code = code.as_str().trim_matches('\n');
                let fence = "`".repeat(longest_run_of_backticks(code).max(2) + 1);
                format!("{fence}{language}\n{code}\n{fence}")
            }
            None => block[0].to_owned(),
        };
        self.end_the_block();
        for line in fenced.lines() {
            self.push(line);
        }
        self.end_the_block();
    }

    fn prose(&mut self, text: &str) {
        let mut done = 0;
        for frame in FRAME.find_iter(text) {
            self.paragraphs(&text[done..frame.start()]);
            done = frame.end();
            if self.is_in_a_quotation {
                self.lines.pop_if(|line| line == ">");
            }
            if frame.as_str().contains("{quote") && self.is_in_a_quotation {
                self.is_in_a_quotation = false;
                self.end_the_block();
                continue;
            }
            self.end_the_block();
            self.is_in_a_quotation |= frame.as_str().contains("{quote");
            if let Some(title) = FRAME_TITLE.captures(frame.as_str()) {
                self.push(&format!("**{}**", title[1].trim()));
            }
        }
        self.paragraphs(&text[done..]);
    }

    fn paragraphs(&mut self, text: &str) {
        for line in text.lines() {
            self.line(line.trim());
        }
    }

    fn line(&mut self, line: &str) {
        if line.len() > 1 && line.starts_with('|') {
            return self.table_row(line);
        }
        if line.is_empty() || self.is_in_a_table {
            self.end_the_block();
        }
        if let Some(heading) = HEADING.captures(line) {
            let level = heading[1].parse().expect("the pattern takes one digit");
            self.list_indents.clear();
            // Jira's editor leaves empty headings behind.
            if !heading[2].is_empty() {
                self.push(&format!("{} {}", "#".repeat(level), inline(&heading[2])));
            }
        } else if let Some(quoted) = line.strip_prefix("bq. ") {
            self.push(&format!("> {}", inline(quoted)));
            self.end_the_block();
        } else if line == "----" {
            self.end_the_block();
            self.push("---");
        } else if let Some(item) = LIST_ITEM.captures(line)
            && self.can_begin_an_item(&item[1])
        {
            self.list_item(&item[1], &item[2]);
        } else if !line.is_empty() {
            self.push(&inline(line));
        }
    }

    /// Outside a list, `## Steps` is a heading that was pasted from Markdown.
    fn can_begin_an_item(&self, marks: &str) -> bool {
        !self.list_indents.is_empty() || !marks.starts_with("##")
    }

    fn list_item(&mut self, marks: &str, text: &str) {
        let marker = if marks.ends_with('#') { "1. " } else { "- " };
        self.list_indents.truncate(marks.len() - 1);
        let indent = " ".repeat(self.list_indents.iter().sum());
        self.list_indents.push(marker.len());
        self.push(&format!("{indent}{marker}{}", inline(text)));
    }

    fn table_row(&mut self, line: &str) {
        let (text, spans) = take_the_spans(line);
        let is_a_header = text.starts_with("||");
        let text = text.replace("||", "|");
        let cells = text[1..].strip_suffix('|').unwrap_or(&text[1..]).split('|').collect_vec();
        let row = format!("| {} |", cells.iter().map(|cell| emphasis(cell.trim())).join(" | "));
        let spans = spans.iter().map(|span| span.replace("\\|", "|").replace('|', "\\|"));
        let row = put_back(&row, spans).replace('\n', " ");
        if self.is_in_a_table {
            return self.push(&row);
        }
        self.end_the_block();
        self.is_in_a_table = true;
        let rule = format!("|{}", " --- |".repeat(cells.len()));
        // A table in Markdown must have a header.
        let blank = format!("|{}", "  |".repeat(cells.len()));
        let lines = if is_a_header { vec![row, rule] } else { vec![blank, rule, row] };
        for line in lines {
            self.push(&line);
        }
    }

    /// Closes any list or table, and leaves one blank line.
    fn end_the_block(&mut self) {
        self.is_in_a_table = false;
        self.list_indents.clear();
        if self.lines.last().is_some_and(|line| !line.is_empty() && line != ">") {
            self.push("");
        }
    }

    fn push(&mut self, line: &str) {
        self.lines.push(match (self.is_in_a_quotation, line) {
            (true, "") => ">".to_owned(),
            (true, _) => format!("> {line}"),
            (false, _) => line.to_owned(),
        });
    }
}

fn inline(line: &str) -> String {
    let (text, spans) = take_the_spans(line);
    put_back(&emphasis(&text), spans.into_iter())
}

/// A line with a placeholder for each span, and those spans in Markdown.
fn take_the_spans(line: &str) -> (String, Vec<String>) {
    let mut spans = Vec::new();
    let text = SPAN.replace_all(line, |found: &Captures| {
        spans.push(span(found));
        PLACEHOLDER.to_string()
    });
    (text.into_owned(), spans)
}

fn put_back(text: &str, spans: impl Iterator<Item = String>) -> String {
    text.split(PLACEHOLDER).map(str::to_owned).interleave(spans).collect()
}

fn span(found: &Captures) -> String {
    let part = |name| found.name(name).map(|part| part.as_str());
    if let Some(code) = part("mono") {
        let code = format!("{code}{}", part("brace").unwrap_or_default());
        let ticks = "`".repeat(longest_run_of_backticks(&code) + 1);
        let padding = if ticks.len() > 1 { " " } else { "" };
        format!("{ticks}{padding}{}{padding}{ticks}", code.trim())
    } else if let Some(url) = part("url") {
        match part("label").map(str::trim) {
            Some(label) if !label.is_empty() && label != url => {
                format!("[{}]({url})", emphasis(label))
            }
            _ => format!("<{url}>"),
        }
    } else if let Some(user) = part("user") {
        format!("@{user}")
    } else if let Some(image) = part("image").filter(|image| image.starts_with("http")) {
        format!("<{image}>")
    } else if let Some(file) = part("image").or(part("file")) {
        format!("(attached in Jira: {file})")
    } else if let Some(mark) = part("mark") {
        mark.replace('*', "**")
    } else if let Some(tag) = part("tag") {
        // Jira shows HTML as text.
        format!("\\{tag}")
    } else if part("break").is_some() {
        "\n".to_owned()
    } else if part("dropped").is_some() {
        String::new()
    } else {
        found[0].to_owned()
    }
}

fn emphasis(text: &str) -> String {
    let text = UNDERLINED.replace_all(text, "${1}${2}${3}");
    let text = BOLD.replace_all(&text, "**${1}**");
    STRUCK.replace_all(&text, "${1}~~${2}~~${3}").into_owned()
}

fn longest_run_of_backticks(text: &str) -> usize {
    text.split(|c| c != '`').map(str::len).max().unwrap_or(0)
}

//! One file of a diff: where it comes in the list, whether it starts folded, and its head.

use maud::{Markup, html};

use super::source::DiffSource;
use crate::model::diff::FileDiff;
use crate::model::evidence::project_files::{FileRole, ProjectFiles};
use crate::model::evidence::{Flag, FlagLevel};
use crate::model::text;
use crate::web::components::sentence;

/// A longer file starts folded, so that it does not bury the others.
const OPEN_LINES_MAX: u32 = 2000;
/// How the names of files that tools write end.
const GENERATED_ENDINGS: &[&str] = &[
    ".min.js",
    ".min.css",
    ".js.map",
    ".css.map",
    ".pb.go",
    ".pb.cc",
    ".pb.h",
    "_pb2.py",
    "_pb2.pyi",
    "_pb2_grpc.py",
    "_pb.js",
    "_pb.d.ts",
    ".g.dart",
    ".freezed.dart",
    ".designer.cs",
    ".generated.ts",
    ".generated.cs",
    "_generated.go",
];

/// A file of a diff, with what decides how it is shown.
pub struct ShownFile<'a> {
    /// Its position in the diff, by which the page asks for its parts.
    pub index: usize,
    pub diff: &'a FileDiff<'a>,
    pub flags: Vec<&'a Flag>,
    /// `lock file` or `generated`, if it is one of those.
    pub written_by_a_tool: Option<&'static str>,
    pub version: String,
    pub is_viewed: bool,
}

impl ShownFile<'_> {
    /// Its place in the list. Lower ranks come first.
    pub fn rank(&self) -> u8 {
        if self.has_a_warning() {
            0
        } else if self.written_by_a_tool.is_some() {
            3
        } else if self.flags.is_empty() {
            2
        } else {
            1
        }
    }

    pub fn has_a_warning(&self) -> bool {
        self.flags.iter().any(|flag| flag.level == FlagLevel::Warning)
    }

    pub fn is_large(&self) -> bool {
        self.diff.is_too_large || self.diff.added.saturating_add(self.diff.removed) > OPEN_LINES_MAX
    }

    pub fn name(&self) -> String {
        text::printable_name(&self.diff.path)
    }

    /// A pill for each kind of flag that it has.
    pub fn pills(&self) -> Markup {
        html! {
            @for (index, flag) in self.flags.iter().enumerate() {
                @if self.flags[..index].iter().all(|earlier| earlier.kind != flag.kind) {
                    span.pill.bad[flag.level == FlagLevel::Warning] { (flag.kind.label()) }
                }
            }
        }
    }

    /// The whole file. The controls stand outside the summary, which is itself a button.
    pub fn draw(&self, is_open: bool, is_read_only: bool, body: Markup) -> Markup {
        let file = self.diff;
        html! {
            .file-box id={ "file-" (self.index) } {
                details.file open[is_open] data-path=(file.path) data-file=(self.index) {
                    summary {
                        code { (self.name()) }
                        (self.pills())
                        @if let Some(old_path) = &file.old_path {
                            span.quiet { "renamed from " (text::printable_name(old_path)) }
                        }
                        @for note in &file.notes { span.quiet { (note) } }
                        @if let Some(kind) = self.written_by_a_tool {
                            span.quiet { (kind) }
                        } @else if self.is_large() {
                            span.quiet { "large" }
                        }
                        (line_counts(file.added.into(), file.removed.into()))
                    }
                    @if !is_read_only {
                        .file-control {
                            button.plain type="button" data-comment-on-file
                                aria-label={ "Comment on " (self.name()) } { "Comment" }
                        }
                    }
                    @for flag in &self.flags {
                        p.file-note.flag.bad[flag.level == FlagLevel::Warning] {
                            (sentence(&text::printable(&flag.detail)))
                        }
                    }
                    .file-comments {}
                    (body)
                }
                @if !is_read_only {
                    .file-control {
                        label.choice {
                            input type="checkbox" autocomplete="off" checked[self.is_viewed]
                                data-version=(self.version) aria-label={ "Viewed " (self.name()) };
                            "Viewed"
                        }
                    }
                }
            }
        }
    }
}

/// Says what a file is, if a tool writes it. The base's `linguist-generated` overrules its name.
pub fn written_by_a_tool(
    source: &DiffSource,
    file: &FileDiff,
    project: &ProjectFiles,
) -> Option<&'static str> {
    let attribute = source.listed(file).and_then(|listed| listed.generated);
    let has_such_a_name = || GENERATED_ENDINGS.iter().any(|ending| file.path.ends_with(ending));
    if attribute == Some(false) {
        None
    } else if project.role_of(&file.path) == FileRole::LockFile {
        Some("lock file")
    } else if attribute == Some(true) || has_such_a_name() {
        Some("generated")
    } else {
        None
    }
}

pub fn line_counts(added: u64, removed: u64) -> Markup {
    html! { span.no-wrap { span.added { "+" (added) } span.removed { "−" (removed) } } }
}

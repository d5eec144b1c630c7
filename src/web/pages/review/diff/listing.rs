//! Draws a whole diff: its controls, its commits, the list of its files, and the files.

use std::collections::{HashMap, HashSet};

use itertools::Itertools;
use maud::{Markup, html};

use super::body::{self, Budget};
use super::commits;
use super::file::{ShownFile, line_counts, written_by_a_tool};
use super::rows_markup::Layout;
use super::source::DiffSource;
use crate::board::{ReadTx, Result};
use crate::model::evidence::Flag;
use crate::model::evidence::project_files::ProjectFiles;
use crate::model::ids::CardRef;
use crate::model::protocol::{ChangedFile, CommitDiff};
use crate::model::text;

/// With more files than this, they start folded, which makes a list of them.
const OPEN_FILES_MAX: usize = 300;
/// A browser lays out such a list this many files at a time.
const FILES_IN_A_GROUP: usize = 100;
/// For this many files, the list above them starts open. Fewer are seen at a glance without it.
const LIST_IS_OPEN_FROM: usize = 4;

/// Draws every file of a change, for review. `whole` is the card's whole change, which may be the same.
pub fn files(
    tx: &ReadTx,
    card_ref: &CardRef,
    change: &CommitDiff,
    whole: &CommitDiff,
    flags: &[Flag],
) -> Result<Markup> {
    let steps = tx.step_changes(card_ref.as_str())?;
    let step_links = (steps.len() > 1).then(|| commits::step_links(card_ref, &steps, None));
    let layout = Layout { options: tx.diff_options()?, is_read_only: false };
    let source = DiffSource::new(tx, card_ref, change)?;
    draw(&source, &shown_files(tx, &source, whole, flags, layout)?, layout, step_links)
}

/// Draws a change that is not the one under review, and so takes no comments and no marks.
pub fn read_only_files(tx: &ReadTx, card_ref: &CardRef, change: &CommitDiff) -> Result<Markup> {
    let layout = Layout { options: tx.diff_options()?, is_read_only: true };
    let source = DiffSource::new(tx, card_ref, change)?;
    draw(&source, &shown_files(tx, &source, change, &[], layout)?, layout, None)
}

/// Names the files of the whole change in which nothing is new.
pub fn other_files(whole: &CommitDiff, newer: &CommitDiff) -> Markup {
    let new: HashSet<_> = newer.files.iter().flat_map(ChangedFile::paths).collect();
    let others: Vec<_> = whole.files.iter().filter(|file| !new.contains(&file.path)).collect();
    html! {
        @if !others.is_empty() {
            details #other-files .panel open[others.len() <= OPEN_FILES_MAX] {
                summary { (text::count(others.len(), "other file")) " with nothing new" }
                ul.stack {
                    @for file in others { li { code { (text::printable_name(&file.path)) } } }
                }
            }
        }
    }
}

fn draw(
    source: &DiffSource,
    files: &[ShownFile],
    layout: Layout,
    step_links: Option<Markup>,
) -> Result<Markup> {
    let is_a_long_list = files.len() > OPEN_FILES_MAX;
    let mut budget = Budget::PAGE;
    let mut drawn = Vec::new();
    for file in files {
        let is_open = starts_open(file, files.len());
        let body = if is_open && !budget.is_spent() && !file.diff.is_too_large {
            body::body(source, file.diff, layout, &mut budget)?
        } else {
            body::unloaded(file.diff)
        };
        drawn.push(file.draw(is_open, layout.is_read_only, body));
    }
    let change = source.change;
    Ok(html! {
        @if files.is_empty() {
            p.panel { "Nothing has changed." }
        } @else {
            (controls(files, layout))
        }
        (commits::commits(&change.commits, step_links))
        @if files.len() > 1 && !is_a_long_list { (list(files)) }
        #files .stack data-base=(change.base_sha) data-commit=(change.git_sha)
            data-card=(source.card_ref) data-read-only[layout.is_read_only] {
            @for group in drawn.chunks(FILES_IN_A_GROUP) {
                .stack.folded-files[is_a_long_list] { @for file in group { (file) } }
            }
        }
    })
}

/// The files, with the flagged ones first.
fn shown_files<'a>(
    tx: &ReadTx,
    source: &'a DiffSource,
    whole: &CommitDiff,
    flags: &'a [Flag],
    layout: Layout,
) -> Result<Vec<ShownFile<'a>>> {
    let repo = tx.repository_of_ref(source.card_ref.as_str())?;
    let commands = &repo.commands;
    let project =
        ProjectFiles::new(commands.test_paths.as_deref(), commands.verify_command.as_deref())
            .in_folder(repo.folder.as_deref().unwrap_or_default());
    let viewed = tx.viewed_files(source.card_ref.as_str())?;
    let flags_by_path: HashMap<_, _> =
        flags.iter().filter_map(|flag| Some((flag.path.as_ref()?, flag))).into_group_map();
    let base_blobs: HashMap<_, _> = whole
        .files
        .iter()
        .filter_map(|file| Some((&file.path, file.old_blob.as_deref()?)))
        .collect();
    let mut files = Vec::new();
    for (index, diff) in source.files.iter().enumerate() {
        let paths = std::iter::once(&diff.path).chain(&diff.old_path);
        let version = source.version_of(diff, base_blobs.get(&diff.path).copied());
        files.push(ShownFile {
            index,
            diff,
            flags: paths.filter_map(|path| flags_by_path.get(path)).flatten().copied().collect(),
            written_by_a_tool: written_by_a_tool(source, diff, &project),
            is_viewed: !layout.is_read_only && viewed.get(&diff.path) == Some(&version),
            version,
        });
    }
    files.sort_by_key(ShownFile::rank);
    Ok(files)
}

fn starts_open(file: &ShownFile, file_count: usize) -> bool {
    if file.has_a_warning() {
        return true;
    }
    if file.is_viewed || file.written_by_a_tool.is_some() || file_count > OPEN_FILES_MAX {
        return false;
    }
    file_count == 1 || !file.is_large()
}

fn controls(files: &[ShownFile], layout: Layout) -> Markup {
    let added = files.iter().map(|file| u64::from(file.diff.added)).sum();
    let removed = files.iter().map(|file| u64::from(file.diff.removed)).sum();
    let viewed = files.iter().filter(|file| file.is_viewed).count();
    html! {
        #diff-controls .row {
            span.quiet { (text::count(files.len(), "file")) }
            (line_counts(added, removed))
            @if !layout.is_read_only {
                span.quiet { span #viewed-count { (viewed) } " viewed" }
            }
            .row.end {
                button #side-by-side type="button" aria-pressed=(layout.options.side_by_side) {
                    "Side by side"
                }
                button #hide-white-space type="button"
                    aria-pressed=(layout.options.hide_white_space) { "Hide white space" }
            }
        }
    }
}

fn list(files: &[ShownFile]) -> Markup {
    html! {
        details #file-list .panel open[files.len() >= LIST_IS_OPEN_FROM] {
            summary { "Files" }
            ul {
                @for file in files {
                    li.viewed[file.is_viewed] {
                        a href={ "#file-" (file.index) } { (file.name()) }
                        (file.pills())
                        @if let Some(kind) = file.written_by_a_tool { span.quiet { (kind) } }
                        (line_counts(file.diff.added.into(), file.diff.removed.into()))
                    }
                }
            }
        }
    }
}

//! The parts of a diff that its page asks for later.

use std::ops::Range;
use std::time::{Duration, Instant};

use itertools::Itertools;
use maud::{Markup, html};

use super::body::{self, Budget, ROWS_IN_A_BLOCK};
pub use super::rows::Gap;
use super::rows::{Row, rows_of};
pub use super::rows_markup::Layout;
use super::rows_markup::{CONTEXT_LINES_MAX, RowWriter};
use super::source::{DiffSource, FileText};
use crate::board::{ReadTx, Result};
use crate::model::diff::FileDiff;
use crate::model::ids::{CardRef, CommitId};
use crate::model::refusal::RefusalCode;

const BLOCKS_MAX: usize = 10;
/// How long rows wait for their colours. The page asks again for those of a block, but not for
/// those of context.
const WAIT_FOR_A_BLOCK: Duration = Duration::from_millis(100);
const WAIT_FOR_CONTEXT: Duration = Duration::from_secs(1);

/// The diff that a page shows, and how.
pub struct ShownDiff {
    pub card_ref: CardRef,
    pub base: String,
    pub commit: CommitId,
    pub layout: Layout,
}

/// The bodies of some files, in the order given.
pub fn bodies(tx: &ReadTx, shown: &ShownDiff, files: &[usize]) -> Result<String> {
    with_source(tx, shown, |source| {
        let mut budget = Budget::ON_REQUEST;
        let mut drawn = Vec::new();
        for &index in files.iter().unique() {
            let file = file_at(source, index)?;
            if budget.is_spent() {
                drawn.push(body::unloaded(file));
            } else {
                drawn.push(body::body(source, file, shown.layout, &mut budget)?);
            }
        }
        Ok(html! { @for body in drawn { (body) } })
    })
}

/// Some of a file's blocks, with their rows, and with colours if those are ready in time.
pub fn blocks(tx: &ReadTx, shown: &ShownDiff, file: usize, blocks: Range<usize>) -> Result<String> {
    with_text(tx, shown, file, |text| {
        let all = rows_of(text, shown.layout.options).rows;
        let rest = all.get(blocks.start.saturating_mul(ROWS_IN_A_BLOCK)..).unwrap_or_default();
        let rows = &rest[..rest.len().min(blocks.len().min(BLOCKS_MAX) * ROWS_IN_A_BLOCK)];
        let mut writer = RowWriter::new(text, shown.layout);
        writer.colour(rows, Instant::now() + WAIT_FOR_A_BLOCK);
        html! {
            @for (index, rows) in blocks.zip(rows.chunks(ROWS_IN_A_BLOCK)) {
                (body::drawn_block(&writer, index, rows))
            }
        }
    })
}

/// What replaces a gap: the rows for `part` of it, between the gaps that are left.
pub fn context(
    tx: &ReadTx,
    shown: &ShownDiff,
    file: usize,
    gap: Gap,
    part: Range<u32>,
) -> Result<String> {
    let end = part.end.min(gap.count).min(part.start.saturating_add(CONTEXT_LINES_MAX));
    let start = part.start.min(end);
    with_text(tx, shown, file, |text| {
        let mut rows = vec![Row::Gap(Gap { count: start, ..gap })];
        rows.extend(gap.rows(start..end, text.new_lines.as_deref().unwrap_or_default()));
        rows.push(Row::Gap(gap.after(end)));
        rows.retain(|row| !matches!(row, Row::Gap(gap) if gap.count == 0));
        let mut writer = RowWriter::new(text, shown.layout);
        writer.colour(&rows, Instant::now() + WAIT_FOR_CONTEXT);
        html! { @for row in &rows { (writer.row(row)) } }
    })
}

fn with_source(
    tx: &ReadTx,
    shown: &ShownDiff,
    draw: impl FnOnce(&DiffSource) -> Result<Markup>,
) -> Result<String> {
    let change = tx.diff_between(shown.card_ref.as_str(), &shown.base, &shown.commit)?;
    Ok(draw(&DiffSource::new(tx, &shown.card_ref, &change)?)?.into_string())
}

fn with_text(
    tx: &ReadTx,
    shown: &ShownDiff,
    file: usize,
    draw: impl FnOnce(&FileText) -> Markup,
) -> Result<String> {
    with_source(tx, shown, |source| {
        let drawn = source.with_text(file_at(source, file)?, draw)?;
        drawn.ok_or_else(|| RefusalCode::NotFound.because("That file is too large to show.").into())
    })
}

fn file_at<'a>(source: &'a DiffSource, index: usize) -> Result<&'a FileDiff<'a>> {
    let missing = || RefusalCode::NotFound.because(format!("The diff has no file {index}.")).into();
    source.files.get(index).ok_or_else(missing)
}

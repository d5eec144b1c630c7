//! Decides which added line stands for which removed one.
//!
//! Each request works a file's rows out anew, and must get the same ones. So the work is bounded by
//! size, and never by time.

use similar::{Algorithm, DiffOp, capture_diff_slices};

/// Up to this product of the two counts, each removed line is compared with each added one.
const COMPARISONS_MAX: usize = 2500;
/// Among more lines than this, only those at the start and the end are matched.
const LINES_MATCHED_MAX: usize = 4000;
/// Lines that are less alike than this, in percent, are not taken for versions of each other.
const LIKENESS_MIN: usize = 40;

/// The positions of a removed line and an added one. Either may have no partner.
pub type Pair = (Option<usize>, Option<usize>);

/// Pairs the lines of one change, in their order. Lines that are alike find each other.
pub fn pair(removed: &[&str], added: &[&str]) -> Vec<Pair> {
    let anchors = if removed.len() == added.len() || removed.is_empty() || added.is_empty() {
        Vec::new()
    } else if removed.len() * added.len() <= COMPARISONS_MAX {
        most_alike(removed, added)
    } else {
        equal_but_for_white_space(removed, added)
    };
    let mut pairs = Vec::new();
    let mut old = 0;
    let mut new = 0;
    for (old_anchor, new_anchor) in anchors.into_iter().chain([(removed.len(), added.len())]) {
        while old < old_anchor || new < new_anchor {
            pairs.push(((old < old_anchor).then_some(old), (new < new_anchor).then_some(new)));
            old = old_anchor.min(old + 1);
            new = new_anchor.min(new + 1);
        }
        if old < removed.len() {
            pairs.push((Some(old), Some(new)));
            old += 1;
            new += 1;
        }
    }
    pairs
}

/// The positions of the lines that are the same once their white space is left out, in order.
pub fn equal_but_for_white_space(old: &[&str], new: &[&str]) -> Vec<(usize, usize)> {
    let squeeze = |line: &&str| line.split_ascii_whitespace().collect::<String>();
    let old: Vec<_> = old.iter().map(squeeze).collect();
    let new: Vec<_> = new.iter().map(squeeze).collect();
    let are_equal = |(old, new): &(&String, &String)| old == new;
    let start = old.iter().zip(&new).take_while(are_equal).count();
    let end =
        old[start..].iter().rev().zip(new[start..].iter().rev()).take_while(are_equal).count();
    let old_middle = &old[start..old.len() - end];
    let new_middle = &new[start..new.len() - end];

    let mut matches: Vec<_> = (0..start).zip(0..start).collect();
    if old_middle.len() + new_middle.len() <= LINES_MATCHED_MAX {
        for operation in capture_diff_slices(Algorithm::Myers, old_middle, new_middle) {
            if let DiffOp::Equal { old_index, new_index, len } = operation {
                matches.extend((start + old_index..).zip(start + new_index..).take(len));
            }
        }
    }
    matches.extend((old.len() - end..old.len()).zip(new.len() - end..));
    matches
}

/// The pairs, in order, whose likeness adds up to the most.
fn most_alike(removed: &[&str], added: &[&str]) -> Vec<(usize, usize)> {
    // The best sum for the lines from each two positions on.
    let mut best = vec![vec![0; added.len() + 1]; removed.len() + 1];
    for old in (0..removed.len()).rev() {
        for new in (0..added.len()).rev() {
            let paired = likeness(removed[old], added[new]) + best[old + 1][new + 1];
            best[old][new] = paired.max(best[old + 1][new]).max(best[old][new + 1]);
        }
    }
    let mut pairs = Vec::new();
    let mut old = 0;
    let mut new = 0;
    while old < removed.len() && new < added.len() {
        let likeness = likeness(removed[old], added[new]);
        if likeness > 0 && best[old][new] == likeness + best[old + 1][new + 1] {
            pairs.push((old, new));
            old += 1;
            new += 1;
        } else if best[old][new] == best[old + 1][new] {
            old += 1;
        } else {
            new += 1;
        }
    }
    pairs
}

/// How much of two lines is the same at their start and end, in percent. Too little counts as 0.
fn likeness(old: &str, new: &str) -> usize {
    let old = old.trim().as_bytes();
    let new = new.trim().as_bytes();
    let are_equal = |(old, new): &(&u8, &u8)| old == new;
    let start = old.iter().zip(new).take_while(are_equal).count();
    let end =
        old[start..].iter().rev().zip(new[start..].iter().rev()).take_while(are_equal).count();
    let percent = 200 * (start + end) / (old.len() + new.len()).max(1);
    if percent < LIKENESS_MIN { 0 } else { percent }
}

//! Finds the cycle that a new blocker would close.

use std::collections::{HashMap, VecDeque};

use crate::model::ids::CardId;

/// The shortest way from `card` round to itself, given each `(card, blocker)` pair.
pub fn cycle(card: CardId, pairs: &[(CardId, CardId)]) -> Option<Vec<CardId>> {
    let mut blockers: HashMap<CardId, Vec<CardId>> = HashMap::new();
    for (blocked, blocker) in pairs {
        blockers.entry(*blocked).or_default().push(*blocker);
    }
    let (mut reached_from, mut pending) = (HashMap::new(), VecDeque::from([card]));
    while let Some(current) = pending.pop_front() {
        for blocker in blockers.remove(&current).unwrap_or_default() {
            if blocker == card {
                let back = std::iter::successors(Some(current), |at| reached_from.get(at).copied());
                let mut path: Vec<_> = std::iter::once(card).chain(back).collect();
                path.reverse();
                return Some(path);
            }
            reached_from.entry(blocker).or_insert(current);
            pending.push_back(blocker);
        }
    }
    None
}

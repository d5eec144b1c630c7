//! Finds the cycle that a new blocker would close.

use std::collections::{HashMap, VecDeque};

use crate::model::ids::CardId;

/// The shortest way from `card` round to itself, given each `(card, blocker)` pair.
pub fn cycle(card: CardId, pairs: &[(CardId, CardId)]) -> Option<Vec<CardId>> {
    let mut blockers: HashMap<CardId, Vec<CardId>> = HashMap::new();
    for (blocked, blocker) in pairs {
        blockers.entry(*blocked).or_default().push(*blocker);
    }
    let mut reached_from = HashMap::new();
    let mut pending = VecDeque::from([card]);
    while let Some(current) = pending.pop_front() {
        for blocker in blockers.remove(&current).unwrap_or_default() {
            if blocker == card {
                let mut path = path_to(current, &reached_from);
                path.push(card);
                return Some(path);
            }
            reached_from.entry(blocker).or_insert(current);
            pending.push_back(blocker);
        }
    }
    None
}

/// The cards from the start of the search to `last`.
fn path_to(last: CardId, reached_from: &HashMap<CardId, CardId>) -> Vec<CardId> {
    let mut path = vec![last];
    let mut current = last;
    while let Some(&previous) = reached_from.get(&current) {
        path.push(previous);
        current = previous;
    }
    path.reverse();
    path
}

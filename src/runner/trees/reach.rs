//! Decides what to do when the clone's branch is not at the card's commit.

/// How the branch's tip stands to the card's commit.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Tip {
    Same,
    Ahead,
    Behind,
    Apart,
}

/// What is known of the branch in this clone.
#[derive(Clone, Copy, Debug)]
pub struct Facts {
    pub tip: Tip,
    /// The card has been on another runner, or is at a commit that this branch never was at.
    pub has_moved_on: bool,
    /// This runner's last attempt at the card gave no result.
    pub was_interrupted: bool,
    /// The tip is what this runner last reported, so no person has added to it.
    pub is_as_reported: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Action {
    /// Go on from the tip, which is the card's own work.
    Stay,
    /// Go on from the tip, which has a person's commits.
    AcceptTheirs,
    /// Move the branch up to the card's commit, which was made elsewhere.
    Advance,
    /// Move the branch back to the card's commit, and say that it had been reset.
    UndoAReset,
    /// Salvage the tip, which is a stale attempt's, and go to the card's commit.
    Replace,
    /// Bring a person's commits together with what the card has done elsewhere.
    TakeIn,
}

pub fn decide(facts: Facts) -> Action {
    let is_stale = facts.was_interrupted || facts.is_as_reported;
    match (facts.tip, facts.has_moved_on) {
        (Tip::Same, _) => Action::Stay,
        (_, false) if facts.was_interrupted => Action::Stay,
        (Tip::Behind, true) => Action::Advance,
        (Tip::Behind, false) => Action::UndoAReset,
        (Tip::Ahead | Tip::Apart, _) if is_stale => Action::Replace,
        (Tip::Apart, true) => Action::TakeIn,
        (Tip::Ahead, _) | (Tip::Apart, false) => Action::AcceptTheirs,
    }
}

#[cfg(test)]
mod tests {
    use super::Action::*;
    use super::*;

    #[test]
    fn each_state_of_a_branch_has_its_action() {
        // The columns are: nothing special, interrupted here, and as last reported.
        for (tip, has_moved_on, expected) in [
            (Tip::Same, false, [Stay, Stay, Stay]),
            (Tip::Same, true, [Stay, Stay, Stay]),
            (Tip::Ahead, false, [AcceptTheirs, Stay, Replace]),
            (Tip::Ahead, true, [AcceptTheirs, Replace, Replace]),
            (Tip::Behind, false, [UndoAReset, Stay, UndoAReset]),
            (Tip::Behind, true, [Advance, Advance, Advance]),
            (Tip::Apart, false, [AcceptTheirs, Stay, Replace]),
            (Tip::Apart, true, [TakeIn, Replace, Replace]),
        ] {
            let actions = [(false, false), (true, false), (false, true)].map(
                |(was_interrupted, is_as_reported)| {
                    decide(Facts { tip, has_moved_on, was_interrupted, is_as_reported })
                },
            );
            assert_eq!(actions, expected, "{tip:?}, moved on: {has_moved_on}");
        }
    }
}

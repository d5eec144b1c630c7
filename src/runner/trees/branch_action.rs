//! Decides what to do when the clone's branch is not at the card's commit.

/// How the branch's tip stands to the card's commit.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum TipRelation {
    Same,
    Ahead,
    Behind,
    Apart,
}

/// What is known of the branch in this clone.
#[derive(Clone, Copy, Debug)]
pub struct BranchFacts {
    pub tip: TipRelation,
    /// The card has been on another runner, or is at a commit that this branch never was at.
    pub has_moved_on: bool,
    /// This runner's last attempt at the card gave no result.
    pub was_interrupted: bool,
    /// The tip is a commit of the card's that a restack has replaced.
    pub was_restacked: bool,
    /// The tip is what this runner last reported, so no person has added to it.
    pub is_as_reported: bool,
}

/// What to do with the branch.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum BranchAction {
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

/// Chooses the action for a branch of which this much is known.
pub fn decide(facts: BranchFacts) -> BranchAction {
    let is_stale = facts.was_interrupted || facts.is_as_reported;
    match (facts.tip, facts.has_moved_on) {
        (TipRelation::Same, _) => BranchAction::Stay,
        _ if facts.was_restacked => BranchAction::Advance,
        (_, false) if facts.was_interrupted => BranchAction::Stay,
        (TipRelation::Behind, true) => BranchAction::Advance,
        (TipRelation::Behind, false) => BranchAction::UndoAReset,
        (TipRelation::Ahead | TipRelation::Apart, _) if is_stale => BranchAction::Replace,
        (TipRelation::Apart, true) => BranchAction::TakeIn,
        (TipRelation::Ahead, _) | (TipRelation::Apart, false) => BranchAction::AcceptTheirs,
    }
}

#[cfg(test)]
mod tests {
    use super::BranchAction::*;
    use super::*;

    #[test]
    fn each_state_of_a_branch_has_its_action() {
        // The columns are: nothing special, interrupted here, and as last reported.
        for (tip, has_moved_on, expected) in [
            (TipRelation::Same, false, [Stay, Stay, Stay]),
            (TipRelation::Same, true, [Stay, Stay, Stay]),
            (TipRelation::Ahead, false, [AcceptTheirs, Stay, Replace]),
            (TipRelation::Ahead, true, [AcceptTheirs, Replace, Replace]),
            (TipRelation::Behind, false, [UndoAReset, Stay, UndoAReset]),
            (TipRelation::Behind, true, [Advance, Advance, Advance]),
            (TipRelation::Apart, false, [AcceptTheirs, Stay, Replace]),
            (TipRelation::Apart, true, [TakeIn, Replace, Replace]),
        ] {
            let actions = [(false, false), (true, false), (false, true)].map(
                |(was_interrupted, is_as_reported)| {
                    let was_restacked = false;
                    let facts = BranchFacts {
                        tip,
                        has_moved_on,
                        was_interrupted,
                        was_restacked,
                        is_as_reported,
                    };
                    let after_a_restack = decide(BranchFacts { was_restacked: true, ..facts });
                    assert_eq!(
                        after_a_restack,
                        if tip == TipRelation::Same { Stay } else { Advance }
                    );
                    decide(facts)
                },
            );
            assert_eq!(actions, expected, "{tip:?}, moved on: {has_moved_on}");
        }
    }
}

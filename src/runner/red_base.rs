//! When the project's tests fail on a card, finds out whether they fail without the card too.

use anyhow::Result;

use super::attempt::Attempt;
use super::control::Stop;
use super::outcome::Verdict;
use crate::model::protocol::BaseCheck;
use crate::model::run::Outcome;
use crate::model::text;

impl Attempt<'_> {
    /// A card is told once. After a person's retry, the failure is the card's to mend.
    pub(super) fn blame_a_red_base(
        &mut self,
        failure: Verdict,
        known: &[BaseCheck],
    ) -> Result<Verdict> {
        let base = &self.runner.base;
        let base_sha = self.tree.fork_point(&base.full_ref())?;
        let mut known = known.iter().filter(|check| check.base_sha == base_sha);
        if known.clone().any(|check| check.is_known_to_this_card) {
            return Ok(failure);
        }
        let tested =
            known.next().map_or_else(|| self.test_the_base(&base_sha), |check| Ok(check.passed));
        let passed = match tested {
            Ok(passed) => passed,
            Err(stop) if stop.is::<Stop>() => return Err(stop),
            Err(trouble) => {
                self.log.line(format!("[The base could not be tested: {trouble:#}]"));
                return Ok(failure);
            }
        };
        let detail = format!(
            "The tests fail on {base} too, at {}, without this card. Mend the base and retry, or just retry to have the agent mend it on this card.\n\n{}",
            text::short_sha(&base_sha),
            failure.detail.as_deref().unwrap_or_default()
        );
        self.report.base_check = Some(BaseCheck { base_sha, passed, is_known_to_this_card: true });
        Ok(if passed { failure } else { Verdict::new(Outcome::Blocked, detail) })
    }

    /// In a tree of its own, since what the card has built could sway the result.
    fn test_the_base(&mut self, commit: &str) -> Result<bool> {
        let Attempt { runner, job, control, .. } = *self;
        runner.once_on_the_base(commit, job, self.log, |visit, log| {
            log.line(format!("[Running the same on the base, at {}.]", text::short_sha(commit)));
            let mut report = Default::default();
            let mut on_the_base = Attempt::new(runner, job, control, log, visit, &mut report)?;
            visit.prepare(|line| on_the_base.set_up(line))?;
            Ok(on_the_base.run_the_nodes_line()?.is_none())
        })
    }
}

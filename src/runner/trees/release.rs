//! Removes or retains a card's tree when its run has ended. If its work cannot be saved, it stays.

use std::collections::BTreeMap;
use std::time::Duration;

use anyhow::Result;

use super::Turn;
use crate::client::home;
use crate::model::ids::JobId;
use crate::model::protocol::{Assignment, Release, SalvageNotice};
use crate::model::run::RunStatus;
use crate::model::time::Time;
use crate::repo::{Salvage, Tree};
use crate::runner::job_log::JobLog;
use crate::runner::{Runner, lock};

impl Runner {
    /// `reporter` is the job whose result ended the run, which is still on the list.
    pub(in crate::runner) fn release(&self, release: &Release, reporter: Option<&JobId>) {
        self.with_idle_tree(&release.card_ref, reporter, |turn| {
            if release.status == RunStatus::Failed {
                return self.retain(turn);
            }
            self.remove(turn)?;
            let Some(branch) = &release.landed_branch else { return Ok(()) };
            self.delete_landed_branch(branch, release)?;
            let (now, landed) =
                (Time::from(jiff::Timestamp::now()), self.repo.salvage_of(&release.card_ref)?);
            self.edit_expiring_salvage(|expiring| {
                expiring.extend(landed.into_iter().map(|reference| (reference, now)))
            })
        });
        for card_ref in self.retained_beyond_the_limit() {
            self.with_idle_tree(&card_ref, None, |turn| self.remove(turn));
        }
    }

    /// Tells the card. The ref is there whether or not the board hears of it.
    pub(in crate::runner) fn announce(&self, card_ref: &str, news: &impl ToString) {
        let notice = SalvageNotice {
            runner: self.info.clone(),
            card_ref: card_ref.to_owned(),
            text: news.to_string(),
        };
        log::info!("{card_ref}: {}", notice.text);
        self.client.note_salvage(&notice).ok();
    }

    pub(in crate::runner) fn announce_in(
        &self,
        log: &mut JobLog,
        job: &Assignment,
        salvage: &Salvage,
    ) {
        log.line(salvage);
        self.announce(&job.card_ref, salvage);
    }

    /// What was set aside for a card that has since landed is kept as long as its logs.
    pub(in crate::runner) fn expire_salvage(&self, days: u32) -> Result<()> {
        let (now, kept_for) =
            (Time::from(jiff::Timestamp::now()), Duration::from_secs(24 * 60 * 60) * days);
        let is_deleted =
            |reference: &str| self.repo.git().succeeds(&["update-ref", "-d", reference]);
        self.edit_expiring_salvage(|expiring| {
            expiring
                .retain(|reference, landed| now.since(*landed) < kept_for || !is_deleted(reference))
        })
    }

    /// The list holds each ref with the time that its card landed.
    fn edit_expiring_salvage(&self, edit: impl FnOnce(&mut BTreeMap<String, Time>)) -> Result<()> {
        const FILE: &str = "expiring.json";
        let (_turn, path) = (self.trees.turn(FILE), self.state.join(FILE));
        let mut expiring = home::read_json(&path)?.unwrap_or_default();
        edit(&mut expiring);
        home::write_private(&path, &serde_json::to_vec(&expiring)?)
    }

    fn with_idle_tree(
        &self,
        card_ref: &str,
        reporter: Option<&JobId>,
        action: impl FnOnce(&Turn) -> Result<()>,
    ) {
        let turn = self.trees.turn(card_ref);
        let is_wanted = lock(&self.jobs)
            .running
            .iter()
            .any(|(id, job)| job.card_ref == card_ref && Some(id) != reporter);
        if is_wanted || turn.record().is_none() {
            return;
        }
        if let Err(error) = action(&turn) {
            let trouble = format!("The worktree {} stays. {error:#}", turn.path().display());
            if lock(&self.trees.state).troubles.insert(trouble.clone()) {
                self.announce(card_ref, &trouble);
            }
        }
    }

    fn retain(&self, turn: &Turn) -> Result<()> {
        let now = jiff::Timestamp::now().into();
        turn.update(|record| record.retained_at = record.retained_at.or(Some(now)))
    }

    fn remove(&self, turn: &Turn) -> Result<()> {
        let path = turn.path();
        if path.exists() && turn.record().is_some_and(|record| record.is_complete) {
            let tree = Tree::open(&path)?;
            tree.remove_stale_locks();
            tree.refuse_work_in_nested_repositories()?;
            let loose = tree.salvage_loose_files(&turn.key)?;
            let commits = self.repo.salvage_commit(&turn.key, &tree.head()?)?;
            loose.iter().chain(&commits).for_each(|salvage| self.announce(&turn.key, salvage));
            self.run_cleanup_hook(&tree, &turn.key);
        }
        self.discard(turn)
    }

    /// Saves nothing.
    pub(super) fn discard(&self, turn: &Turn) -> Result<()> {
        // From here on, what is left of it after a crash is debris.
        turn.update(|record| record.is_complete = false)?;
        self.repo.remove_worktree(&turn.worktree_name(), &turn.path())?;
        turn.forget()
    }

    /// Unless someone has added to it since, or has it checked out.
    fn delete_landed_branch(&self, branch: &str, release: &Release) -> Result<()> {
        if self.repo.tip(branch)? == release.git_sha && self.repo.checkout_of(branch)?.is_none() {
            self.repo.git().run(&["branch", "--quiet", "-D", "--", branch])?;
        }
        Ok(())
    }

    fn retained_beyond_the_limit(&self) -> Vec<String> {
        let state = lock(&self.trees.state);
        let mut retained: Vec<_> = state
            .records
            .iter()
            .filter_map(|(key, record)| Some((record.retained_at?, key.clone())))
            .collect();
        retained.sort();
        retained
            .into_iter()
            .rev()
            .skip(self.config.max_retained_failed)
            .map(|(_, key)| key)
            .collect()
    }
}

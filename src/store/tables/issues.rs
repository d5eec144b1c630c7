//! A forge's issues, and their syncs.

use crate::model::forge::issue_records::{FollowedIssue, HeldIssue, ListedIssue, SyncRecord};
use crate::model::ids::{CardId, CommitId, RepoId};
use crate::model::workspace::Workspace;
use crate::store::db::sql;
use crate::store::rows::record;
use crate::store::{ReadDb, Result, WriteDb};

record!(SyncRecord { trigger_name, due_at, synced_at, runner_id; json: lease, setbacks });
record!(ListedIssue { trigger_name, issue_id, version, passed_over });
record!(HeldIssue { trigger_name, url, labeller, title, description });
record!(FollowedIssue {
    card_id, trigger_name, issue_id, number, question, comment_id, comment_digest, told_sha;
    json: seen, refusal
});

impl ReadDb<'_> {
    /// The one that has been due for longest comes first.
    pub fn issue_syncs(self) -> Result<Vec<SyncRecord>> {
        self.all(sql!(issues / syncs), [])
    }

    pub fn issue_sync(self, trigger: &str) -> Result<Option<SyncRecord>> {
        self.optional(sql!(issues / sync), [trigger])
    }

    pub fn repos_with_issue_syncs(self) -> Result<Vec<RepoId>> {
        self.values(sql!(issues / repos_with_syncs), [])
    }

    pub fn listed_issues(self, trigger: &str) -> Result<Vec<ListedIssue>> {
        self.all(sql!(issues / listed), [trigger])
    }

    pub fn is_issue_listed(self, trigger: &str, issue_id: &str) -> Result<bool> {
        self.value(sql!(issues / is_listed), [trigger, issue_id])
    }

    pub fn followed_issue(self, issue_id: &str) -> Result<Option<FollowedIssue>> {
        self.optional(sql!(issues / followed), [issue_id])
    }

    pub fn followed_issue_of(self, card: CardId) -> Result<Option<FollowedIssue>> {
        self.optional(sql!(issues / followed_for_card), [card])
    }

    pub fn issues_that_may_need_a_write(self, trigger: &str) -> Result<Vec<FollowedIssue>> {
        self.all(sql!(issues / that_may_need_a_write), [trigger])
    }

    pub fn issues_with_a_refused_write(self, trigger: &str) -> Result<Vec<FollowedIssue>> {
        self.all(sql!(issues / refused), [trigger])
    }

    /// What a card landed as before its current workspace, and in that one if git has reverted it.
    pub fn undone_landings(self, current: &Workspace) -> Result<Vec<CommitId>> {
        self.values(sql!(issues / undone_landings), (current.card_id, current.id))
    }

    pub fn labellers_of_held_issues(self, trigger: &str) -> Result<Vec<String>> {
        self.values(sql!(issues / labellers), [trigger])
    }

    pub fn held_issues(self, trigger: &str, labeller: &str) -> Result<Vec<HeldIssue>> {
        self.all(sql!(issues / held_for), [trigger, labeller])
    }

    pub fn count_held_issues(self, trigger: &str) -> Result<u32> {
        self.value(sql!(issues / count_held), [trigger])
    }
}

impl WriteDb<'_> {
    pub fn save_issue_sync(self, sync: &SyncRecord) -> Result<()> {
        self.save(sql!(issues / save_sync), sync)
    }

    /// Forgets a trigger's syncs, and the issues that it has listed or held.
    pub fn delete_issue_sync(self, trigger: &str) -> Result<()> {
        self.execute(sql!(issues / unlist_all), [trigger])?;
        self.execute(sql!(issues / release_all_held), [trigger])?;
        self.execute(sql!(issues / delete_sync), [trigger])
    }

    pub fn save_listed_issue(self, issue: &ListedIssue) -> Result<()> {
        self.save(sql!(issues / save_listed), issue)
    }

    /// Takes an issue off one trigger's list, and has any other that lists it read it again.
    pub fn unlist_issue(self, trigger: &str, issue_id: &str) -> Result<()> {
        self.execute(sql!(issues / unlist), [trigger, issue_id])?;
        self.execute(sql!(issues / read_again), [issue_id])
    }

    pub fn read_passed_over_issues_again(self, trigger: &str) -> Result<()> {
        self.execute(sql!(issues / read_the_passed_over_again), [trigger])
    }

    pub fn save_followed_issue(self, issue: &FollowedIssue) -> Result<()> {
        self.save(sql!(issues / save_followed), issue)
    }

    pub fn hold_issue(self, issue: &HeldIssue) -> Result<()> {
        self.save(sql!(issues / hold), issue)
    }

    pub fn release_held_issues(self, trigger: &str, labeller: &str) -> Result<()> {
        self.execute(sql!(issues / release_held), [trigger, labeller])
    }
}

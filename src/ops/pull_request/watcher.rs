//! Looks at a card's pull request when its turn has come, and says what is to happen to the card.

use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use itertools::Itertools;

use super::body;
use super::schedule_file::ScheduleFile;
use crate::client::github::{self, GitHub};
use crate::engine::pull_request::{self as decide, Facts, NextStep, Wait, Waiting, Watch};
use crate::model::evidence::Evidence;
use crate::model::forge::{
    Check, FailureDetails, Mergeability, PullRequest, PullRequestState, Review, ReviewKind,
};
use crate::model::ids::{AttemptId, BranchName, CommitId};
use crate::model::time::Time;

/// Further failures are only named. They are often the same one, on other systems or versions.
const FAILURES_IN_FULL_MAX: usize = 5;
/// Further ones come in the next round.
const FINDINGS_MAX: usize = 30;

/// Watches the pull requests of one repository.
pub struct Watcher {
    pub(super) github: GitHub,
    schedule: ScheduleFile,
}

/// What is known of a card whose pull request is opened or watched.
pub struct WatchedCard<'a> {
    pub branch: &'a BranchName,
    pub base: &'a BranchName,
    /// The commit that its branch is at on the remote.
    pub pushed: Option<&'a CommitId>,
    pub is_approved: bool,
    pub evidence: Option<&'a Evidence>,
    /// The attempt at the node, and when that was first run.
    pub attempt: AttemptId,
    pub began: Time,
    /// What the card has been sent back with before.
    pub earlier_findings: Vec<&'a str>,
    /// Merges the base with git, and tells the agent how to resolve any conflict. It is given whether
    /// the forge has found one, since git may be set up to merge what the forge cannot.
    pub find_a_conflict: &'a dyn Fn(bool) -> Result<Option<String>>,
}

/// What a look has found. Whatever needs a person is an error instead.
#[derive(Debug, PartialEq)]
pub enum Finding {
    Merged {
        url: String,
        commit: CommitId,
    },
    /// Someone has added commits, which nobody has approved.
    NeedsReview {
        url: String,
    },
    NeedsWork {
        url: String,
        findings: String,
    },
    /// It is to be looked at again later, for this reason.
    NotYet(String),
}

/// How a look has ended: with a result, or with something to wait for.
pub(super) enum Look<T> {
    Found(T),
    Wait(Wait),
}

impl Watcher {
    /// Makes one that keeps its schedule below a folder such as `home::cache()`.
    pub fn new(github: GitHub, cache: &Path) -> Watcher {
        let schedule = ScheduleFile::new(cache, github.repository.host());
        Watcher { github, schedule }
    }

    /// Looks at the card's pull request, if the budget of requests allows that now.
    pub fn poll(&self, card: &WatchedCard, now: Time) -> Result<Finding> {
        let found = self.in_turn(card, now, |watch| self.look(card, watch))?;
        Ok(found.unwrap_or_else(Finding::NotYet))
    }

    /// Runs `look` if it is the card's turn. It gives the result, or else says what the card waits for.
    pub(super) fn in_turn<T>(
        &self,
        card: &WatchedCard,
        now: Time,
        look: impl FnOnce(&mut Watch) -> Result<Look<T>>,
    ) -> Result<Result<T, String>> {
        let key = format!("{} {}", self.github.repository, card.branch);
        let (is_its_turn, mut watch) = self.schedule.edit(|schedule| {
            (schedule.take_a_turn(&key, now), schedule.watch_of(&key, card.attempt))
        })?;
        if !is_its_turn {
            return Ok(Err(describe_the_wait(&watch)));
        }

        let counted_before = self.github.counted_requests();
        let result = match look(&mut watch).or_else(wait_out_an_outage) {
            Ok(Look::Found(found)) => Ok(Ok(found)),
            Ok(Look::Wait(wait)) => go_on_waiting(card, &mut watch, wait, now).map(Err),
            Err(error) => Err(error),
        };
        let counted = self.github.counted_requests() - counted_before;
        let still_watched = matches!(result, Ok(Err(_))).then_some(watch);
        self.schedule.edit(|schedule| schedule.record_a_look(&key, still_watched, counted, now))?;
        result
    }

    fn look(&self, card: &WatchedCard, watch: &mut Watch) -> Result<Look<Finding>> {
        let pull = self.find_the_pull_request(card, watch)?;
        let url = pull.url.clone();
        if let PullRequestState::Merged(commit) = pull.state {
            return Ok(Look::Found(Finding::Merged { url, commit }));
        }
        refuse_unless_usable(&pull, card.base)?;
        if !card.is_approved {
            return Ok(Look::Found(Finding::NeedsReview { url }));
        }
        self.update_the_evidence(card, &pull);
        if card.pushed != Some(&pull.head) {
            return Ok(Look::Wait(Wait::Push));
        }
        self.judge(card, &pull)
    }

    fn find_the_pull_request(&self, card: &WatchedCard, watch: &mut Watch) -> Result<PullRequest> {
        let number = match watch.number {
            Some(number) => number,
            None => {
                let found = self.github.pull_request_from(card.branch)?;
                let advice =
                    "The card's branch has no pull request. Retry at the node that opens one.";
                found.context(advice)?.number
            }
        };
        watch.number = Some(number);
        let pull = self.github.pull_request(number)?;
        watch.url = Some(pull.url.clone());
        Ok(pull)
    }

    /// Gathers the facts about an open pull request, and words what follows from them.
    fn judge(&self, card: &WatchedCard, pull: &PullRequest) -> Result<Look<Finding>> {
        let conflict = match pull.mergeability {
            Mergeability::Conflicting => (card.find_a_conflict)(true)?,
            // The forge starts again whenever the base moves, so on a busy one it may never be seen to know.
            Mergeability::Unknown => (card.find_a_conflict)(false)?,
            Mergeability::Behind | Mergeability::Blocked | Mergeability::Ready => None,
        };
        let checks = self.github.checks_of(pull.head.as_str())?;
        let rules = self.github.rules_of(&pull.base)?;
        let mut has_left_the_queue = false;
        if rules.has_a_merge_queue {
            has_left_the_queue = self.github.time_of_leaving_the_queue(pull)? > Some(card.began);
        }
        let (given, new): (Vec<_>, Vec<_>) =
            self.requests_that_count(pull)?.into_iter().partition(|review| {
                let link = decide::link_to(review);
                card.earlier_findings.iter().any(|findings| findings.contains(&link))
            });
        let standing = given.into_iter().filter(|it| it.kind == ReviewKind::RequestForChanges);
        let reviewers: Vec<_> = standing.map(|review| review.author).unique().collect();
        let facts = Facts {
            pull,
            checks: &checks,
            rules: &rules,
            has_a_conflict: conflict.is_some(),
            has_a_new_request: !new.is_empty(),
            unsatisfied_reviewers: &reviewers,
            has_left_the_queue,
        };
        match decide::next_step(&facts) {
            NextStep::Wait(wait) => Ok(Look::Wait(wait)),
            NextStep::AskAPerson(question) => bail!(question),
            NextStep::SendBack { failed } => {
                let mut findings = Vec::from_iter(conflict);
                findings.extend(self.describe_reviews(pull, &new)?);
                findings.extend(self.describe_failures(&failed)?);
                let findings = findings.join("\n\n");
                Ok(Look::Found(Finding::NeedsWork { url: pull.url.clone(), findings }))
            }
        }
    }

    /// On a public repository anyone may review, and their words would go to an agent.
    fn requests_that_count(&self, pull: &PullRequest) -> Result<Vec<Review>> {
        let reviews = self.github.reviews(pull)?;
        let requests = decide::requests_for_changes(pull, &reviews);
        let mut writers = Vec::new();
        for author in requests.iter().map(|review| &review.author).unique() {
            if self.github.permission_of(author)?.can_write() {
                writers.push(author);
            }
        }
        let of_writers = requests.iter().filter(|review| writers.contains(&&review.author));
        Ok(of_writers.map(|review| (*review).clone()).collect())
    }

    fn describe_reviews(&self, pull: &PullRequest, reviews: &[Review]) -> Result<Vec<String>> {
        if reviews.is_empty() {
            return Ok(Vec::new());
        }
        let comments = self.github.line_comments(pull)?;
        let describe = |review| decide::describe_a_review(review, &comments);
        Ok(reviews.iter().take(FINDINGS_MAX).map(describe).collect())
    }

    fn describe_failures(&self, checks: &[&Check]) -> Result<Vec<String>> {
        let mut texts = Vec::new();
        for (index, check) in checks.iter().take(FINDINGS_MAX).enumerate() {
            let mut details = FailureDetails::default();
            if index < FAILURES_IN_FULL_MAX {
                details = self.github.details_of(check)?;
            }
            texts.push(decide::describe_a_failure(check, &details));
        }
        Ok(texts)
    }

    /// Brings the evidence in a pull request's body up to date, as after another round or an experiment.
    fn update_the_evidence(&self, card: &WatchedCard, pull: &PullRequest) {
        let Some(evidence) = card.evidence else { return };
        let old_body = pull.body.replace("\r\n", "\n");
        let new_body = body::with_evidence(&old_body, evidence);
        if new_body != old_body
            && let Err(error) = self.github.set_the_body(pull, &new_body)
        {
            log::warn!("The evidence in {} is out of date. {error}", pull.url);
        }
    }
}

/// Refuses a pull request that is closed, or would take the card to another branch than it was
/// reviewed against.
pub(super) fn refuse_unless_usable(pull: &PullRequest, base: &BranchName) -> Result<()> {
    let url = &pull.url;
    ensure!(
        pull.state == PullRequestState::Open,
        "{url} was closed without a merge. Reopen it and retry, or cancel the card."
    );
    ensure!(
        pull.base == base.as_str(),
        "{url} is for {}, and the card's base is {base}. Change the pull request's base to {base}, \
         and retry.",
        pull.base
    );
    Ok(())
}

fn wait_out_an_outage<T>(error: anyhow::Error) -> Result<Look<T>> {
    match error.downcast_ref::<github::Error>() {
        Some(outage) if outage.is_transient() => Ok(Look::Wait(Wait::Forge(outage.to_string()))),
        _ => Err(error),
    }
}

/// Notes a wait, and describes it. One that has gone on too long is an error.
fn go_on_waiting(card: &WatchedCard, watch: &mut Watch, wait: Wait, now: Time) -> Result<String> {
    let waiting = Waiting::after(watch.waiting.as_ref(), wait, card.pushed.cloned(), now);
    if let Some(complaint) = waiting.complaint(subject(watch), card.began, now) {
        bail!(complaint);
    }
    watch.waiting = Some(waiting);
    Ok(describe_the_wait(watch))
}

fn describe_the_wait(watch: &Watch) -> String {
    match &watch.waiting {
        Some(waiting) => waiting.describe(subject(watch)),
        None => "Waiting for its turn, to keep within a share of GitHub's hourly limit.".to_owned(),
    }
}

fn subject(watch: &Watch) -> &str {
    watch.url.as_deref().unwrap_or("the card's pull request")
}

//! Judging a card's work: `relay approve`, `reject`, `reply`, `checkout` and `acknowledge`.

use anyhow::Result;
use clap::Args;

use super::why::report_stage;
use crate::cli::connection::Connection;
use crate::cli::input::{CardArgument, TextArgument, read_optional};
use crate::client;
use crate::model::api::endpoints;
use crate::model::api::requests::{
    AcknowledgeRequest, ApproveRequest, LineComment, NewComment, RejectRequest,
};
use crate::model::api::views::RuleView;
use crate::model::board::rule;
use crate::model::board::stage::StageName;
use crate::model::evidence::EvidenceConcern;
use crate::model::ids::ReviewCommentId;
use crate::model::refusal::RefusalCode;
use crate::model::text;
use crate::ops::checkout::checkout;

/// The version of a card that a review was of.
#[derive(Args)]
struct ReviewedVersion {
    /// Only if this is still the card's commit
    #[arg(long, alias = "git-sha")]
    sha: Option<String>,
    /// Only if the card's commit and text still have this fingerprint
    #[arg(long)]
    fingerprint: Option<String>,
}

/// Approve a card that is in review
#[derive(Args)]
#[command(after_help = "Example: relay approve RLY-12 --sha 3f9c2ab")]
pub struct ApproveArgs {
    #[command(flatten)]
    card: CardArgument,
    #[command(flatten)]
    reviewed: ReviewedVersion,
}

impl ApproveArgs {
    pub fn run(self, board: &Connection) -> Result<()> {
        let approval =
            ApproveRequest { git_sha: self.reviewed.sha, fingerprint: self.reviewed.fingerprint };
        let card = board.send(endpoints::APPROVE_CARD.at(&self.card).body(&approval))?;
        let view = card.read()?;
        match view.evidence.and_then(|evidence| evidence.concern()) {
            Some(EvidenceConcern::Warnings { count, is_pending }) => {
                let rest = if is_pending { ", and more was still pending" } else { "" };
                eprintln!("Its evidence had {}{rest}.", text::count(count, "warning"));
            }
            Some(EvidenceConcern::Pending) => eprintln!("Its evidence was still pending."),
            None => {}
        }
        if view.your_draft_comments > 0 {
            eprintln!("You have not sent {}.", text::count(view.your_draft_comments, "comment"));
        }
        report_stage(board, card, "Approved")
    }
}

/// Send a card in review back, with a note
#[derive(Args)]
#[command(after_help = "Example: relay reject RLY-12 \"Handle an empty list\" \
    --comment \"src/list.rs:40:This panics\"")]
pub struct RejectArgs {
    #[command(flatten)]
    card: CardArgument,
    /// What to change
    #[arg(allow_hyphen_values = true)]
    note: Option<TextArgument>,
    /// The stage to send it to, if not the usual one
    #[arg(long, value_name = "STAGE")]
    to: Option<String>,
    /// A comment on a line of the diff, or as PATH::TEXT on a file; may be repeated
    #[arg(long = "comment", value_name = "PATH:LINE:TEXT", value_parser = parse_line_comment)]
    comments: Vec<LineComment>,
    /// Also keep the note and each comment as a rule of the card's repository
    #[arg(long)]
    remember: bool,
    #[command(flatten)]
    reviewed: ReviewedVersion,
}

impl RejectArgs {
    pub fn run(self, board: &Connection) -> Result<()> {
        let comment_count = self.comments.iter().filter(|one| !one.body.is_empty()).count();
        let mut rejection = RejectRequest {
            note: read_optional(&self.note)?,
            to: self.to.map(StageName::Name),
            comments: self.comments,
            remember: false,
            git_sha: self.reviewed.sha,
            fingerprint: self.reviewed.fingerprint,
        };
        rejection.remember_everything(self.remember);
        let send = |rejection: &RejectRequest| {
            board.send(endpoints::REJECT_CARD.at(&self.card).body(rejection))
        };
        let mut refusal_of_the_rules = None;
        let card = match send(&rejection) {
            // The note may have come from a pipe, and would be lost along with the rule.
            Err(error) if self.remember && is_too_large(&error) => {
                refusal_of_the_rules = Some(error);
                rejection.remember_everything(false);
                send(&rejection)?
            }
            sent => sent?,
        };
        let view = card.read()?;
        let comments = view.review_comments;
        for comment in &comments[comments.len().saturating_sub(comment_count)..] {
            if comment.line.is_some() && comment.quote.is_none() {
                let place = text::printable_name(&comment.place);
                eprintln!("The diff does not show {place}, so that comment went without its code.");
            }
        }
        if rejection.remembers_anything() {
            name_the_rules(board, &rejection, &view.summary.repo);
        }
        report_stage(board, card, "Rejected")?;
        match refusal_of_the_rules {
            Some(error) => Err(error.context(
                "The card has all that you wrote, but no rule was added (`relay rule add` adds one)",
            )),
            None => Ok(()),
        }
    }
}

fn is_too_large(error: &anyhow::Error) -> bool {
    error.downcast_ref::<client::Error>().is_some_and(|error| error.is(RefusalCode::TooLarge))
}

/// Says which rules now hold the words of a rejection in this repository.
fn name_the_rules(board: &Connection, rejection: &RejectRequest, repo: &str) {
    let comments = rejection.comments.iter().map(|comment| &comment.body);
    let texts: Vec<_> =
        rejection.note.iter().chain(comments).map(|text| rule::comparable(text)).collect();
    let holds_here = |rule: &RuleView| {
        !rule.repo_is_removed && rule.repo.as_deref().is_none_or(|name| name == repo)
    };
    for kept in board.try_to_get(endpoints::LIST_RULES).unwrap_or_default() {
        if holds_here(&kept) && texts.contains(&rule::comparable(&kept.text)) {
            eprintln!("Remembered as rule {}, for {}.", kept.id, kept.scope());
        }
    }
}

fn parse_line_comment(argument: &str) -> Result<LineComment, &'static str> {
    let usage = "write it as PATH:LINE:TEXT";
    let (path, rest) = argument.split_once(':').ok_or(usage)?;
    let (line, body) = rest.split_once(':').ok_or(usage)?;
    let line = if line.is_empty() { None } else { Some(line.parse().map_err(|_| usage)?) };
    if line == Some(0) {
        return Err("lines are counted from 1; for the whole file, write PATH::TEXT");
    }
    Ok(LineComment {
        path: path.to_owned(),
        line,
        body: body.trim().to_owned(),
        ..LineComment::default()
    })
}

/// Answer a reviewer's comment on this node's card
#[derive(Args)]
#[command(after_help = "Example: relay reply 7 \"An empty list now gives 0, with a test\"")]
pub struct ReplyArgs {
    /// The comment's id, as the guidance gives it
    id: i64,
    /// What you changed, or why you left it
    #[arg(allow_hyphen_values = true)]
    text: TextArgument,
}

impl ReplyArgs {
    pub fn run(self, board: &Connection) -> Result<()> {
        let reply = NewComment { body: self.text.read()? };
        let request = endpoints::REPLY_TO_A_COMMENT.at(&ReviewCommentId(self.id)).body(&reply);
        board.show(request, |comment| format!("Replied to the comment on {}.", comment.place))
    }
}

/// Check out a card's commit in this clone, from whichever machine made it
#[derive(Args)]
#[command(after_help = "Example: relay checkout RLY-12 --branch")]
pub struct CheckoutArgs {
    #[command(flatten)]
    card: CardArgument,
    /// Be on the card's branch, to add commits to it, and not detached
    #[arg(long)]
    branch: bool,
    /// Another commit that the card has had, such as one that a rewind left behind
    #[arg(long, value_name = "SHA", conflicts_with = "branch")]
    commit: Option<String>,
}

impl CheckoutArgs {
    pub fn run(self, board: &Connection) -> Result<()> {
        let checkpoint =
            checkout(&board.client, &self.card.card_ref, self.commit.as_deref(), self.branch)?;
        board.output.show_value(&checkpoint, |checkpoint| {
            let commit = checkpoint.git_sha.short();
            match &checkpoint.branch {
                Some(name) if self.branch => format!(
                    "On {name}, with the card's commit {commit}. Push what you add, if there is a \
                     remote, and switch to another branch. The card takes it in before its next \
                     step."
                ),
                _ if self.commit.is_some() => format!("At {commit}, detached."),
                _ => format!("At the card's commit {commit}, detached."),
            }
        })
    }
}

/// Say that you have seen a card's alarm, so that its work goes on
#[derive(Args)]
#[command(after_help = "Example: relay acknowledge RLY-12")]
pub struct AcknowledgeArgs {
    #[command(flatten)]
    card: CardArgument,
}

impl AcknowledgeArgs {
    pub fn run(self, board: &Connection) -> Result<()> {
        let all_alarms = AcknowledgeRequest::default();
        let card = board.send(endpoints::ACKNOWLEDGE_ALARMS.at(&self.card).body(&all_alarms))?;
        report_stage(board, card, "Acknowledged the alarm on")
    }
}

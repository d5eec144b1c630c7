//! Words each remedy for a terminal, and for the API's `fix` and `message`.

use itertools::Itertools;

use super::kinds::{Remedy, ReviewTarget, ShowTarget};
use crate::model::card::alarm::Alarm;
use crate::model::ids::{CardRef, EntryId};

/// A remedy as text.
enum Wording {
    /// One line to type, in which words in capitals are for the person to fill in.
    Command(String),
    /// Anything else.
    Advice(String),
}

impl Remedy {
    /// The wording for a line that says nothing else.
    pub(super) fn on_its_own(&self) -> String {
        match self.wording() {
            Wording::Command(text) | Wording::Advice(text) => text,
        }
    }

    pub(super) fn is_a_command(&self) -> bool {
        matches!(self.wording(), Wording::Command(_))
    }

    /// The wording that follows another sentence.
    pub(super) fn as_a_sentence(&self) -> String {
        match self.wording() {
            Wording::Command(command) => format!("Run `{command}`."),
            Wording::Advice(advice) => advice,
        }
    }

    fn wording(&self) -> Wording {
        use Wording::{Advice, Command};
        match self {
            Remedy::Restore { card } => Command(format!("relay restore {card}")),
            Remedy::UseAgent { card, agent } => {
                let name = quoted(agent);
                Advice(format!(
                    "Run `relay assign {card} {name}` to give it this card, or `relay settings \
                     fallback_agents {name}` to let it take over on any card."
                ))
            }
            Remedy::ChooseAgent { card, agents } => Advice(format!(
                "Or run `relay assign {card} NAME`, with one of: {}.",
                agents.join(", ")
            )),
            Remedy::Acknowledge { card, alarms } => Advice(format!(
                "{} Then run `relay acknowledge {card}`, and the card goes on.",
                Alarm::how_to_undo(alarms)
            )),
            Remedy::Review { card, subject, needs_a_look: true } => {
                Advice(format!("relay evidence {card}, then {}", review(card, subject)))
            }
            Remedy::Review { card, subject, .. } => Advice(review(card, subject)),
            Remedy::PickATry { card } => Advice(format!(
                "Compare the tries with `relay try {card}`, then run `relay pick {card} N`."
            )),
            Remedy::PickThisTry { card, number } => Command(format!("relay pick {card} {number}")),
            Remedy::StartTries { card } => Command(format!("relay try {card} --agents NAMES")),
            Remedy::ClearBranch { card } => Command(format!("relay branch {card} \"\"")),
            Remedy::StopTries { card } => Command(format!("relay try {card} --stop")),
            Remedy::RejectWithANote { card } => Command(format!("relay reject {card} \"NOTE\"")),
            Remedy::RejectForTheDiff { card } => {
                Command(format!("relay reject {card} {:?}", Remedy::NOTE_FOR_A_MISSING_DIFF))
            }
            Remedy::Answer { card, question } => Command(answer(card, *question)),
            Remedy::Comment { card } => Command(format!("relay comment {card} \"TEXT\"")),
            Remedy::AddTasks { card } => {
                Command(format!("relay tasks add {card} --task TITLE BODY"))
            }
            Remedy::Retry { card, .. } => Command(format!("relay retry {card}")),
            Remedy::RetryOrAdvise { card, question, .. } => {
                Advice(format!("relay retry {card}, or with advice: {}", answer(card, *question)))
            }
            Remedy::RetryAtANode { card, nodes, .. } => Advice(format!(
                "Run `relay retry {card} --at NODE`, with one of: {}.",
                nodes.iter().join(", ")
            )),
            Remedy::CancelRun { card, .. } => Command(format!("relay cancel {card}")),
            Remedy::StopTalking { card, .. } => {
                Advice(format!("Wait, or run `relay talk {card} --stop`."))
            }
            Remedy::HandToTheAgent { card } => Command(format!("relay own {card}")),
            Remedy::MarkReady { card } => Command(format!("relay status {card} ready")),
            Remedy::MoveTo { card, stage } => {
                Command(format!("relay move {card} {}", quoted(stage)))
            }
            Remedy::MoveToAnotherStage { card } => Advice(format!(
                "To have it worked on again, move it to another stage: relay move {card} STAGE"
            )),
            Remedy::ClearBlockers { card } => {
                Advice(format!("Finish those, or drop them: relay depends {card} --clear"))
            }
            Remedy::TakeOffTheStack { card } => Advice(format!(
                "To go on without that card's work, run `relay stack {card} --off`."
            )),
            Remedy::Detach { attachment } => {
                Advice(format!("`relay detach {attachment}` takes it off its card."))
            }

            Remedy::CreateCard { stage } => {
                Command(format!("relay create \"What you want done\" --stage {}", quoted(stage)))
            }
            Remedy::ResumeBoard => Command("relay resume".into()),
            Remedy::ChangeSetting(setting) => {
                Command(format!("relay settings {setting} {}", setting.value_type().placeholder()))
            }
            Remedy::SetRepoCommand { repo, setting } => {
                let flag = setting.as_str().trim_end_matches("_command");
                Command(format!("relay repo edit {repo} --{flag} \"COMMAND\""))
            }
            Remedy::RaiseDailyLimit { setting, resets_at } => Advice(format!(
                "It goes on by itself at {resets_at}, or now with: relay settings {setting} AMOUNT"
            )),
            Remedy::LiftOperatingHours => Advice(
                "It goes on by itself then, or now with: relay settings operating_hours none"
                    .into(),
            ),
            Remedy::RaiseHarnessCap { harness, to } => Advice(format!(
                "Wait for one to end, or: relay settings harness_caps.{harness} {to}"
            )),
            Remedy::RaiseWipLimit { stage, to } => Advice(format!(
                "Move a card on (see relay inbox), or: relay stage edit {} --wip-limit {to}",
                quoted(stage)
            )),
            Remedy::AddQueueBefore { stage } => Command(format!(
                "relay stage add {} --type queue --before {}",
                quoted(&Remedy::name_before(stage)),
                quoted(stage)
            )),
            Remedy::AddDoneAfter { stage } => Command(format!(
                "relay stage add {} --type done --after {}",
                quoted(&Remedy::name_after(stage)),
                quoted(stage)
            )),
            Remedy::EnableFlow { flow } => Command(format!("relay flow {flow} --enable")),
            Remedy::RemoveFlow { flow } => Command(format!("relay flow {flow} --delete")),
            Remedy::FetchFlowAgain { flow } => Advice(format!(
                "Fetch it again with `relay flow {flow} --json`, or remove \"version\" to \
                 overwrite it."
            )),
            Remedy::AddAgent => Command("relay agent set NAME --harness KEY".into()),
            Remedy::CreateAdminKey => Command("relay key create NAME --role admin".into()),
            Remedy::CreateRunnerKey => Command("relay key create NAME --role runner".into()),
            Remedy::See(listing) => Advice(format!("See `{}`.", command_that_shows(listing))),

            Remedy::StartRunner { runner: None } => {
                Advice("Run `relay start` in a clone of the repository.".into())
            }
            Remedy::StartRunner { runner: Some(runner) } => {
                Advice(format!("Run `relay start` on {runner} again."))
            }
            Remedy::ServeRepository { repo } => Advice(format!(
                "Run `relay start` in a clone of {repo}, or add `--repo DIR` to a runner's command. \
                 With `relay up`, run `relay repo add` in that clone."
            )),
            Remedy::UpdateRunner => {
                Advice("Run `relay update` there, and then `relay start`.".into())
            }
            Remedy::RunUnconfined => Advice(Remedy::HOW_TO_RUN_UNCONFINED.into()),
            Remedy::InstallAgentCli => Advice("Install that CLI on the runner.".into()),
            Remedy::SignAgentCliIn => Advice(
                "Sign it in there. `relay runners` shows which, and it is noticed within a minute."
                    .into(),
            ),
            Remedy::RaiseCapacity { runner: Some(runner) } => Advice(format!(
                "Wait for a job to end, or raise \"capacity\" in .relay/runner.json on {runner}."
            )),
            Remedy::RaiseCapacity { runner: None } => Advice(
                "Wait for a job to end, raise \"capacity\" in .relay/runner.json, or add a runner."
                    .into(),
            ),
            Remedy::FreeDiskOrMemory => {
                Advice("Free some there. Work goes on by itself then.".into())
            }
            Remedy::CheckSilentRunner => {
                Advice("Check that machine. The job is taken back when its lease ends.".into())
            }
            Remedy::StepIn { card } => {
                Advice(format!("To work on it beside its agent, run `relay shell {card}`."))
            }
            Remedy::RemoveRunner { runner } => Advice(format!(
                "If it is gone for good, an admin can run `relay runners rm {}`, and the card goes on \
                 without that work.",
                shlex::try_quote(runner).unwrap_or(runner.into())
            )),
            Remedy::RunInATerminal { command } => Command(command.clone()),

            Remedy::WaitUntilDue => Advice("It goes on by itself then.".into()),
            Remedy::WaitForTheJobToStop => {
                Advice("It goes on when that runner reports in, or when the lease ends.".into())
            }
            Remedy::WaitForTheUsageLimit { resets_at } => {
                Advice(format!("It goes on by itself by {resets_at}."))
            }
            Remedy::WaitAfterARestore { remaining } => {
                Advice(format!("It goes on by itself in {remaining}."))
            }
        }
    }

    /// The wording of [`Remedy::RunUnconfined`], which a runner prints for itself too.
    pub const HOW_TO_RUN_UNCONFINED: &str = "To go on with no sandbox, use `relay up \
        --unconfined`, or set \"confine\": false in .relay/runner.json.";

    /// The note that [`Remedy::RejectForTheDiff`] sends to the agent.
    pub const NOTE_FOR_A_MISSING_DIFF: &str = "Only the diff is missing. Finish with --no-changes.";

    /// The name of the stage that [`Remedy::AddQueueBefore`] adds.
    pub fn name_before(stage: &str) -> String {
        format!("Before {stage}")
    }

    /// The name of the stage that [`Remedy::AddDoneAfter`] adds.
    pub fn name_after(stage: &str) -> String {
        format!("After {stage}")
    }
}

fn review(card: &CardRef, subject: &ReviewTarget) -> String {
    let verb_that_shows = match subject {
        ReviewTarget::Commit(_) => "diff",
        ReviewTarget::Text { .. } => "card",
    };
    let flag = match subject {
        ReviewTarget::Commit(commit) => format!("--sha {}", commit.short()),
        ReviewTarget::Text { fingerprint } => format!("--fingerprint {fingerprint}"),
    };
    format!(
        "relay {verb_that_shows} {card}, then relay approve {card} {flag} or relay reject {card} \
         \"NOTE\" {flag}"
    )
}

fn answer(card: &CardRef, question: Option<EntryId>) -> String {
    match question {
        Some(id) => format!("relay answer {card} \"TEXT\" --question {id}"),
        None => format!("relay answer {card} \"TEXT\""),
    }
}

fn command_that_shows(listing: &ShowTarget) -> String {
    match listing {
        ShowTarget::Board => "relay board".into(),
        ShowTarget::Search => "relay search WORDS".into(),
        ShowTarget::Card(card) => format!("relay card {card}"),
        ShowTarget::WhyItWaits(card) => format!("relay why {card}"),
        ShowTarget::Diff(card) => format!("relay diff {card}"),
        ShowTarget::Runs(card) => format!("relay runs {card}"),
        ShowTarget::Logs(card) => format!("relay logs {card} --all"),
        ShowTarget::History(card) => format!("relay history {card}"),
        ShowTarget::Tasks(card) => format!("relay tasks list {card}"),
        ShowTarget::Flows => "relay flow".into(),
        ShowTarget::Flow(key) => format!("relay flow {key}"),
        ShowTarget::Repositories => "relay repo list".into(),
        ShowTarget::Rules => "relay rule list".into(),
        ShowTarget::Runners => "relay runners".into(),
        ShowTarget::Triggers => "relay trigger list".into(),
        ShowTarget::Users => "relay user list".into(),
        ShowTarget::Keys => "relay key list".into(),
        ShowTarget::UnusedLinks => "relay user links".into(),
    }
}

/// A name as one word for a shell, which expands nothing in it.
fn quoted(name: &str) -> String {
    if name.contains(['"', '\\', '$', '`', '!']) {
        format!("'{}'", name.replace('\'', r"'\''"))
    } else {
        format!("\"{name}\"")
    }
}

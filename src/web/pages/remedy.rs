//! Draws each remedy as a button or a link. Only what needs a terminal is shown as a command.

use std::fmt::Display;

use maud::{Markup, Render, html};
use serde_json::{Value, json};

use crate::model::api::endpoints;
use crate::model::board::setting::{Setting, SettingType};
use crate::model::card::alarm::Alarm;
use crate::model::ids::{AttemptId, CardRef, EntryId};
use crate::model::remedy::{Message, Remedy, ShowTarget};
use crate::web::components::{card_url, copyable, flow_url, sentence};

/// In a page a message is only its words, so its remedies can never show as commands.
impl Render for Message {
    fn render(&self) -> Markup {
        html! { @if let Some(words) = self.words() { (sentence(&words.to_string())) } }
    }
}

/// A message, with its remedies under it.
pub fn advice(message: &Message) -> Markup {
    html! {
        @if message.words().is_some() { p { (message) } }
        (remedies(message.remedies()))
    }
}

/// The buttons, links and advice for some remedies, in one row.
pub fn remedies(remedies: &[Remedy]) -> Markup {
    html! {
        @if !remedies.is_empty() {
            .row.remedies {
                @for remedy in remedies {
                    @if needs_an_admin(remedy) {
                        .for-admins { (draw(remedy)) }
                    } @else {
                        (draw(remedy))
                    }
                }
                @if remedies.iter().any(needs_an_admin) {
                    p.hint.for-members { "An admin can change that." }
                }
            }
        }
    }
}

/// Whether only an admin can press a remedy's button. The styles hide it from others, since the
/// same markup may go to several people.
fn needs_an_admin(remedy: &Remedy) -> bool {
    matches!(
        remedy,
        Remedy::ChangeSetting(_)
            | Remedy::SetRepoCommand { .. }
            | Remedy::RaiseDailyLimit { .. }
            | Remedy::LiftOperatingHours
            | Remedy::RaiseHarnessCap { .. }
            | Remedy::RaiseWipLimit { .. }
            | Remedy::AddQueueBefore { .. }
            | Remedy::AddDoneAfter { .. }
            | Remedy::EnableFlow { .. }
            | Remedy::RemoveFlow { .. }
            | Remedy::AddAgent
            | Remedy::CreateAdminKey
            | Remedy::CreateRunnerKey
    )
}

/// The field by which a retry names the attempt that its page showed.
pub fn retries_after(attempt: Option<AttemptId>) -> Markup {
    html! {
        @if let Some(id) = attempt { input type="hidden" name="attempt_id" data-as="json" value=(id); }
    }
}

/// The field by which an answer names its question.
///
/// No entry has the default id, so a form for no question cannot answer a later one.
pub fn answers(question: Option<EntryId>) -> Markup {
    html! { input type="hidden" name="question_id" data-as="json" value=(question.unwrap_or_default()); }
}

/// The button that makes a try its card's work. With a question, it asks that first, and is plain.
pub fn pick_a_try(card: &CardRef, number: u32, question: Option<&str>) -> Markup {
    html! {
        form data-api=(endpoints::PICK_TRY.at(card)) data-question=[question]
            data-says={ "Picked try " (number) "." } data-then-opens=(card_url(card, "/review")) {
            input type="hidden" name="number" data-as="json" value=(number);
            button.primary[question.is_none()] { "Pick try " (number) }
        }
    }
}

pub fn stop_tries(card: &CardRef) -> Markup {
    html! {
        form data-api=(endpoints::STOP_TRIES.at(card)) data-says="Stopped the tries."
            data-confirm="Stop the tries that have not ended? Their commits stay." {
            button { "Stop waiting" }
        }
    }
}

fn draw(remedy: &Remedy) -> Markup {
    match remedy {
        Remedy::Restore { card } => button("Restore", endpoints::RESTORE_CARD.at(card), json!({})),
        Remedy::UseAgent { card, agent } => html! {
            (button(&format!("Give it to {agent}"), endpoints::EDIT_CARD.at(card), json!({"agent": agent})))
            .for-admins { (link("Set fallback agents", "/settings#work")) }
        },
        Remedy::ChooseAgent { card, agents } => choose_an_agent(card, agents),
        Remedy::Acknowledge { card, alarms } => acknowledge(card, alarms),
        Remedy::Review { card, .. } => link("Open Review", &card_url(card, "/review")),
        Remedy::PickATry { card } => link("Compare the tries", &card_url(card, "/tries")),
        Remedy::PickThisTry { card, number } => html! {
            (pick_a_try(card, *number, None))
            (link("Compare the tries", &card_url(card, "/tries")))
        },
        Remedy::StartTries { card } => link("Try several agents", &card_url(card, "#try-agents")),
        Remedy::ClearBranch { card } => {
            edit_card("Clear its branch", card, json!({"branch": null}))
        }
        Remedy::StopTries { card } => stop_tries(card),
        // Its note goes in the form that has just been refused.
        Remedy::RejectWithANote { .. } => html! {},
        Remedy::RejectForTheDiff { card } => {
            let note = json!({"note": Remedy::NOTE_FOR_A_MISSING_DIFF});
            button("Send it back", endpoints::REJECT_CARD.at(card), note)
        }
        Remedy::Answer { card, question } => answer(card, *question, "Your answer", "Answer"),
        Remedy::Comment { card } => link("Write a comment", &card_url(card, "#comment")),
        Remedy::AddTasks { card } => link("Add tasks", &card_url(card, "#add-task")),
        Remedy::Retry { card, attempt } => retry(card, *attempt),
        Remedy::RetryOrAdvise { card, attempt, question } => html! {
            .without-advice { (retry(card, *attempt)) }
            (answer(card, *question, "Or give advice", "Retry with advice"))
        },
        Remedy::RetryAtANode { card, attempt, nodes } => retry_at_a_node(card, *attempt, nodes),
        Remedy::CancelRun { run, .. } => html! {
            form data-api=(endpoints::CANCEL_RUN.at(run))
                data-confirm="Cancel this run? Its commits stay." {
                button { "Cancel the run" }
            }
        },
        Remedy::StopTalking { turn, .. } => {
            button("Stop the agent's reply", endpoints::STOP_TURN.at(turn), json!({}))
        }
        Remedy::HandToTheAgent { card } => {
            edit_card("Hand to the agent", card, json!({"owners": ["agent"]}))
        }
        Remedy::MarkReady { card } => edit_card("Mark as ready", card, json!({"status": "ready"})),
        Remedy::MoveTo { card, stage } => button(
            &format!("Move to {stage}"),
            endpoints::MOVE_CARD.at(card),
            json!({"stage": stage}),
        ),
        Remedy::MoveToAnotherStage { .. } => {
            hint("To have it worked on again, move it to another stage.")
        }
        Remedy::ClearBlockers { card } => html! {
            (hint("Finish those, or drop them."))
            (edit_card("Clear its blockers", card, json!({"depends_on": []})))
        },
        Remedy::TakeOffTheStack { card } => {
            edit_card("Go on without that card", card, json!({"on": null}))
        }
        Remedy::Detach { attachment } => {
            let request = endpoints::REMOVE_ATTACHMENT.at(attachment);
            button("Take it off its card", request, json!({}))
        }

        Remedy::CreateCard { stage } => html! {
            (hint(&format!("Put it in {stage}.")))
            button type="button" data-opens="capture" { "Write a card" }
        },
        Remedy::ResumeBoard => button("Resume", endpoints::RESUME_BOARD, json!({})),
        Remedy::ChangeSetting(setting) => change_setting(*setting),
        Remedy::SetRepoCommand { setting, .. } => {
            link(&format!("Set the {}", setting.label().to_lowercase()), "/settings#repositories")
        }
        Remedy::RaiseDailyLimit { resets_at, .. } => html! {
            (hint(&format!("It goes on by itself at {resets_at}.")))
            (link("Raise the budget", "/settings#budgets"))
        },
        Remedy::LiftOperatingHours => html! {
            (hint("It goes on by itself then."))
            (link("Change the hours", "/settings#budgets"))
        },
        Remedy::RaiseHarnessCap { harness, to } => {
            let caps = json!({"harness_caps": {harness: to}});
            html! {
                (hint("Wait for one to end, or allow more."))
                (button(&format!("Raise the cap to {to}"), endpoints::CHANGE_SETTINGS, caps))
            }
        }
        Remedy::RaiseWipLimit { stage, to } => {
            let request = endpoints::EDIT_STAGE.at(stage);
            html! {
                (hint("Move a card on, or allow more."))
                (button(&format!("Raise the limit to {to}"), request, json!({"wip_limit": to})))
            }
        }
        Remedy::AddQueueBefore { stage } => {
            let new = json!({"name": Remedy::name_before(stage), "type": "queue", "before": stage});
            button(&format!("Add a queue before {stage}"), endpoints::ADD_STAGE, new)
        }
        Remedy::AddDoneAfter { stage } => {
            let new = json!({"name": Remedy::name_after(stage), "type": "done", "after": stage});
            button(&format!("Add a done column after {stage}"), endpoints::ADD_STAGE, new)
        }
        Remedy::EnableFlow { flow } => link("Open the flow to enable it", &flow_url(flow)),
        Remedy::RemoveFlow { flow } => html! {
            form data-api=(endpoints::REMOVE_FLOW.at(flow))
                data-question={ "Remove the flow " (flow) "?" } {
                button { "Remove the flow " (flow) }
            }
        },
        Remedy::FetchFlowAgain { flow } => link("Open the current version", &flow_url(flow)),
        Remedy::AddAgent => link("Add the agent", "/settings#agents"),
        Remedy::CreateAdminKey | Remedy::CreateRunnerKey => link("Make a key", "/settings#people"),
        Remedy::See(listing) => link_to(listing),

        Remedy::InstallAgentCli => link("See how to install it", "/runners"),
        Remedy::SignAgentCliIn => link("See how to sign it in", "/runners"),
        Remedy::StepIn { card } => html! {
            (hint("To work on it beside its agent, run this on its runner's machine."))
            (copyable(format!("relay shell {card}")))
        },
        Remedy::RemoveRunner { .. } => hint(
            "If it is gone for good, an admin can remove it on the Runners page, and the card goes on \
             without that work.",
        ),
        Remedy::RunInATerminal { command } => copyable(command),
        Remedy::StartRunner { .. }
        | Remedy::ServeRepository { .. }
        | Remedy::UpdateRunner
        | Remedy::RunUnconfined
        | Remedy::RaiseCapacity { .. }
        | Remedy::FreeDiskOrMemory
        | Remedy::CheckSilentRunner
        | Remedy::WaitUntilDue
        | Remedy::WaitForTheJobToStop
        | Remedy::WaitForTheUsageLimit { .. }
        | Remedy::WaitAfterARestore { .. } => hint(&Message::from(remedy.clone()).to_string()),
    }
}

fn link_to(listing: &ShowTarget) -> Markup {
    match listing {
        ShowTarget::Board => link("Open the board", "/"),
        ShowTarget::Search => link("Search the cards", "/search"),
        ShowTarget::Card(card) | ShowTarget::WhyItWaits(card) => {
            link(&format!("Open {card}"), &card_url(card, ""))
        }
        ShowTarget::Diff(card) => link("See the change", &card_url(card, "/review")),
        ShowTarget::Runs(card) => link("See the runs", &card_url(card, "/run")),
        ShowTarget::Logs(card) => link("See the logs", &card_url(card, "/run")),
        ShowTarget::History(card) => link("See the timeline", &card_url(card, "#timeline")),
        ShowTarget::Tasks(card) => link("See the tasks", &card_url(card, "#tasks")),
        ShowTarget::Flows => link("See the flows", "/flows"),
        ShowTarget::Flow(key) => link("See the flow", &flow_url(key)),
        ShowTarget::Repositories => link("See the repositories", "/settings#repositories"),
        ShowTarget::Rules => link("See the rules", "/settings#rules"),
        ShowTarget::Runners => link("See the runners", "/runners"),
        ShowTarget::Triggers => link("See the triggers", "/settings#triggers"),
        ShowTarget::Users => link("See the people", "/settings#people"),
        ShowTarget::Keys => link("See the keys", "/settings#people"),
        ShowTarget::UnusedLinks => link("See the links", "/settings#people"),
    }
}

fn change_setting(setting: Setting) -> Markup {
    let section = match setting.value_type() {
        SettingType::ShellLine
        | SettingType::Switch
        | SettingType::PathPatterns
        | SettingType::AgentName
        | SettingType::AgentNames
        | SettingType::Seconds
        | SettingType::Days => "work",
        SettingType::DollarLimit
        | SettingType::CountLimit
        | SettingType::Hours
        | SettingType::TimeZone
        | SettingType::LimitPerHarness
        | SettingType::MinimumMegabytes => "budgets",
    };
    link(&format!("Set the {}", setting.label().to_lowercase()), &format!("/settings#{section}"))
}

fn acknowledge(card: &CardRef, alarms: &[Alarm]) -> Markup {
    html! {
        (hint(&Alarm::how_to_undo(alarms)))
        form data-api=(endpoints::ACKNOWLEDGE_ALARMS.at(card)) {
            @if let Some(newest) = alarms.last() {
                input type="hidden" name="git_sha" value=(newest.git_sha);
            }
            button.primary { "Acknowledge" }
        }
    }
}

fn retry(card: &CardRef, attempt: Option<AttemptId>) -> Markup {
    button("Retry", endpoints::RETRY_CARD.at(card), json!({"attempt_id": attempt}))
}

fn choose_an_agent(card: &CardRef, agents: &[String]) -> Markup {
    html! {
        form.row data-api=(endpoints::EDIT_CARD.at(card)) data-says="The card has another agent." {
            select name="agent" aria-label="Another agent" {
                @for agent in agents { option { (agent) } }
            }
            button { "Choose this agent" }
        }
    }
}

fn retry_at_a_node(card: &CardRef, attempt: Option<AttemptId>, nodes: &[String]) -> Markup {
    html! {
        form.row data-api=(endpoints::RETRY_CARD.at(card)) {
            (retries_after(attempt))
            select name="at" aria-label="Node" { @for node in nodes { option { (node) } } }
            button.primary { "Retry from there" }
        }
    }
}

fn answer(card: &CardRef, question: Option<EntryId>, prompt: &str, label: &str) -> Markup {
    let id = format!("advice-{card}-{}", question.unwrap_or_default());
    html! {
        form.row.grow id=(id) data-api=(endpoints::ANSWER_CARD.at(card)) {
            (answers(question))
            input.grow name="answer" required placeholder=(prompt) aria-label="Advice";
            button { (label) }
        }
    }
}

/// The button that starts a card which was stopped for want of tasks, and has some now.
pub fn go_on_with_tasks(card: &CardRef, question: Option<EntryId>) -> Markup {
    let answer = json!({"answer": "It has tasks now.", "question_id": question});
    button("Go on", endpoints::ANSWER_CARD.at(card), answer)
}

fn edit_card(label: &str, card: &CardRef, patch: Value) -> Markup {
    button(label, endpoints::EDIT_CARD.at(card), patch)
}

/// A button that makes one request, with this body.
fn button(label: &str, request: impl Display, body: Value) -> Markup {
    html! {
        form data-api=(request) data-says={ (label) ": done." } {
            input type="hidden" data-as="body" value=(body.to_string());
            button.primary { (label) }
        }
    }
}

fn link(label: &str, url: &str) -> Markup {
    html! { a.button href=(url) { (label) } }
}

fn hint(words: &str) -> Markup {
    html! { p.hint { (sentence(words)) } }
}

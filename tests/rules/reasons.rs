//! Every reason that a card can have, as a page shows it.

use std::collections::BTreeSet;
use std::time::Duration;

use regex::Regex;
use relay::engine::explain::{Reason, RunnerFault, RunnerTie};
use relay::model::board::setting::Setting;
use relay::model::board::settings::Settings;
use relay::model::card::CardStatus;
use relay::model::card::alarm::Alarm;
use relay::model::card::diagnosis::{Diagnosis, ShapeProblem, Verdict};
use relay::model::flow::Isolation;
use relay::model::ids::{AttemptId, CardRef, CommitId};
use relay::model::protocol::{BaseTrial, TrialStatus};
use relay::model::remedy::{Message, Remedy, ReviewTarget};
use relay::model::stack::ParentState;
use relay::model::time::Time;
use relay::web::pages::{self, next_step::next_step};

use super::{board_cases, cases, script};
use crate::support::{assert_has, variant_of, variants_of, words_of};

/// The verbs for what no page can do.
const TERMINAL_VERBS: [&str; 4] = ["start", "update", "up", "repo"];

fn card() -> CardRef {
    "RLY-1".parse().unwrap()
}

fn name() -> String {
    "a".to_owned()
}

fn reasons_of_a_card() -> Vec<Reason> {
    let commit: CommitId = "a".repeat(40).parse().unwrap();
    let alarm = Alarm { git_sha: commit.clone(), base: name(), is_acknowledged: false };
    let attempt = Some(AttemptId(1));
    let retry = Message::from(Remedy::Retry { card: card(), attempt });
    let problem = ShapeProblem {
        what: "It is first.".into(),
        why: "It pulls.".into(),
        fix: Remedy::AddQueueBefore { stage: name() }.into(),
    };
    vec![
        Reason::Archived { card: card() },
        Reason::ReplacedRevert { by: card() },
        Reason::Done,
        Reason::DoneWithoutLanding { branch: "a".parse().unwrap() },
        Reason::DoneBeforeTheStagesChanged,
        Reason::Alarm { card: card(), alarms: vec![alarm] },
        Reason::InReview {
            card: card(),
            subject: ReviewTarget::Commit(commit),
            concern: None,
            stopped_parent: Some((card(), ParentState::Archived)),
        },
        Reason::InReviewWithoutItsDiff { card: card() },
        Reason::AwaitsAPick { card: card(), finished: 1, total: 2 },
        Reason::BehindATry {
            ended: 1,
            total: 2,
            name: card(),
            why: Box::new(Reason::BoardPaused.into()),
        },
        Reason::TryHasEnded { card: card(), number: 1, has_finished: true },
        Reason::TrySetAside { card: card() },
        Reason::Question { card: card(), last_words: vec![], question: None, lacks_tasks: true },
        Reason::Trouble {
            card: card(),
            last_words: vec![name()],
            question: None,
            attempt,
            may_retry: true,
            first: vec![Remedy::AddAgent],
        },
        Reason::CardBudgetSpent {
            card: card(),
            last_words: vec![name()],
            attempt,
            question: None,
            may_retry: true,
        },
        Reason::RunFailed { last_words: vec![], next: retry.clone() },
        Reason::RunCancelled { ending: name(), last_words: vec![], next: retry },
        Reason::OwnedByPeople { card: card(), owners: vec![name()] },
        Reason::NoFlow { card: card(), stage: name(), next_stage: name() },
        Reason::FlowDisabled { flow: name() },
        Reason::StatusSetByHand { card: card(), status: CardStatus::Working },
        Reason::LeftByAChangeOfStages { card: card() },
        Reason::AboutToStart { flow: name() },
        Reason::FlowPaused { flow: name(), problem },
        Reason::Blocked { card: card(), blockers: vec![name()] },
        Reason::BehindItsParent {
            card: card(),
            parent: card(),
            first: card(),
            state: ParentState::Archived,
            stage: name(),
        },
        Reason::WipFull { stage: name(), limit: 1, cards: 1 },
    ]
}

fn reasons_of_the_board_and_runners() -> Vec<Reason> {
    let time = || Settings::default().local(Time(0));
    let trial = BaseTrial { status: TrialStatus::CannotRun, detail: name(), fix: Some(name()) };
    let tie = Some(RunnerTie { runner: name(), has_no_remote: true });
    let isolation = Isolation::Exclusive;
    let mut reasons = vec![
        Reason::BoardPaused,
        Reason::BoardRestored { resumes_at: Time(0), remaining: Duration::ZERO },
        Reason::OutsideHours { opens_at: time() },
        Reason::DailyLimitReached {
            setting: Setting::DailyBudgetUsd,
            used: name(),
            limit: name(),
            today: Default::default(),
            resets_at: time(),
        },
        Reason::Running { node: name(), runner: name(), lease_until: None },
        Reason::RunnerSilent { node: name(), runner: name(), lease_until: None, since: time() },
        Reason::JobAboutToStart,
        Reason::JobBehindAnAlarm,
        Reason::NotDue { due: Time(0), remaining: Duration::ZERO, because: None },
        Reason::EarlierJobStopping,
        Reason::BehindARevert { revert: card() },
        Reason::HarnessAtItsCap { harness: name(), cap: 1 },
        Reason::HarnessMissing {
            harness: name(),
            tied_to: None,
            card: card(),
            other_agents: vec![name()],
        },
        Reason::HarnessSignedOut { harness: name() },
        Reason::HarnessAtItsUsageLimit { harness: name(), resets_at: time() },
        Reason::AnotherAgentIsIdle {
            wait: Box::new(Reason::HarnessSignedOut { harness: name() }),
            card: card(),
            agent: name(),
        },
        Reason::NoFreeSlot { isolation, tie, has_a_job: true },
        Reason::NoFreeSlot { isolation, tie: None, has_a_job: false },
        Reason::RunnerOutdated { disconnected: None },
        Reason::NoRunner { fault: RunnerFault::NoneConnected, lost_in_mid_job: true },
    ];
    for fault in [
        RunnerFault::NoneOnItsBase { base: name() },
        RunnerFault::NoneHasItsRepository { repo: name(), holder: None },
        RunnerFault::Away { runner: name(), has_left: true, since: time() },
        RunnerFault::SandboxBroken { runner: name(), problem: name() },
        RunnerFault::CannotRunTheTests { runner: name(), trial },
        RunnerFault::Short { runner: name(), shortage: name() },
    ] {
        reasons.push(Reason::NoRunner { fault, lost_in_mid_job: false });
    }
    reasons
}

/// The verbs that a text tells a person to type, although a page could do that.
fn needless_verbs(text: &str) -> Vec<String> {
    let command = Regex::new("relay ([a-z-]+)").unwrap();
    let verbs = command.captures_iter(text).map(|found| found[1].to_owned());
    verbs.filter(|verb| !TERMINAL_VERBS.contains(&verb.as_str())).collect()
}

#[test]
fn no_reason_tells_a_person_in_a_browser_to_type_what_a_page_can_do() {
    let reasons = [reasons_of_a_card(), reasons_of_the_board_and_runners()].concat();
    let declared = variants_of("Reason", include_str!("../../src/engine/explain/reason.rs"));
    assert_eq!(reasons.iter().map(variant_of).collect::<BTreeSet<_>>(), declared);
    for verdict in Verdict::ALL {
        assert!(reasons.iter().any(|reason| reason.verdict() == *verdict), "{verdict}");
    }

    let card = script::run(&super::one_flow(), "new").read(|tx| tx.card_view("1"));
    let mut with_a_command = 0;
    for reason in reasons {
        let why = Diagnosis::from(reason.clone());
        let page = next_step(&card, &why).into_string();
        assert_eq!(needless_verbs(&words_of(&page)), [""; 0], "{reason:?}");

        let fix = why.fix.unwrap_or_default().to_string();
        if !needless_verbs(&fix).is_empty() {
            with_a_command += 1;
            // A card is moved with the menu that its page always has.
            let has_a_menu = matches!(reason, Reason::LeftByAChangeOfStages { .. });
            assert!(page.contains("<button") || page.contains("<a ") || has_a_menu, "{reason:?}");
        }
    }
    assert!(with_a_command > 15, "the probe finds the commands that a terminal is given");
}

#[test]
fn the_pages_of_a_board_in_trouble_have_buttons_and_no_commands() {
    let world = script::run(
        &script::simple(),
        "runner 1
        new Backlog
        move Code
        add-stage {name: 'Design', type: 'work', before: 'Code'}
        new Code
        2: release
        2: patch {status: 'ready'} => why=flow_paused",
    );
    let board = world.read(pages::board::page);
    let flow = world.read(|tx| pages::flows::page(tx, "code", None, None));
    // The commands in a built-in prompt are for an agent.
    let prompt = Regex::new(r#"(?s)<details id="built-in-prompt.*?</details>"#).unwrap();
    assert_has(prompt.find(&flow).unwrap().as_str(), "Implement card {ref}.");
    let flow = prompt.replace_all(&flow, "").into_owned();
    let card = world.read(|tx| pages::card::page(tx, "2"));
    for page in [board, flow, card] {
        assert_has(&page, "Add a queue before Code</button>");
        assert_eq!(needless_verbs(&words_of(&page)), [""; 0]);
    }
    let taken = words_of(&world.read(|tx| pages::card::page(tx, "1")));
    assert_eq!(taken.matches("Hand ").count(), 1, "{taken}");
    assert_has(&taken, "Hand to the agent");
    assert_eq!(needless_verbs(&taken), [""; 0]);

    let settings = world.read(|tx| pages::settings::page(tx, ""));
    assert_has(&settings, "Write a card</button>");
    assert!(!settings.contains("relay create") && !settings.contains("relay settings"));
}

board_cases! {
    what_the_board_lacks_is_a_remedy_until_it_is_supplied(crate::support::template_with(
        crate::support::flow("a: {type: 'agent', llm: 'Nobody'}", "start>a a.succeeded>done")
    )) "
        runner 1
        new
        claim => because~no agent; because!~relay; timeline!~relay agent; fix~relay agent set
        push work a: {} | start>a a.succeeded>done => fix!~relay agent; fix~relay retry"
}

cases! {
    a_failure_has_its_code(super::ONE) "
        a failed => failure_code=no_route_for_outcome
        retry => failure_code=none"
}

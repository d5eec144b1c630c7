//! Several agents try a card, and a person picks one.

use serde_json::{Value, json};

use super::{board_cases, script};
use crate::support::world::request;
use crate::support::{assert_has, flow, template_with};

/// An agent's step and a check, with a review after them.
fn agent_and_check() -> Value {
    template_with(flow(
        "a: {type: 'agent'}, b: {}",
        "start>a a.succeeded>b b.succeeded>done b.failed>send_back",
    ))
}

fn task_by_task() -> Value {
    template_with(flow(
        "a: {type: 'agent', foreach: 'card.tasks'}",
        "start>a a.succeeded?remaining>a a.succeeded?exhausted>done",
    ))
}

fn with_no_review() -> Value {
    let mut template = agent_and_check();
    template["stages"][2]["sublanes"] = json!(["done"]);
    template
}

/// Two tries that have finished, by Claude and by Codex.
const FINISHED: &str = "
    runner 4 claude-code codex
    new Backlog
    try Claude,Codex
    1.1: a succeeded +commit +cost=1 Mine
    1.1: b succeeded
    1.2: a succeeded +commit +cost=2 And mine
    1.2: b succeeded";

fn after_two_tries(lines: &str) {
    script::run(&agent_and_check(), &format!("{FINISHED}\n{lines}"));
}

board_cases! {
    a_card_waits_for_all_of_its_tries_and_then_for_a_pick(agent_and_check()) "
        runner 4 claude-code codex
        channel []
        new Backlog
        try Claude,Nobody => !invalid
        try Claude,Claude,Claude,Codex,Codex => !too_large
        try claude,Codex => at=Work working; runs=0; cards=A card; tries.total=2
        claim => claimed=RLY-1.1 a; harness=claude-code
        claim => claimed=RLY-1.2 a; harness=codex
        1.1: a succeeded +commit
        1.1: b succeeded => try_state=finished; why=awaiting_review
        => at=Work working; because~1 of its 2 tries have ended. RLY-1.2: a is running; inbox=
        1.2: a succeeded +commit
        1.2: b succeeded => told=in_review
        => at=Work:Review in_review; inbox=1; git_sha=none; fix~relay pick RLY-1 N
        new Backlog => reply~\"ref\":\"RLY-2\""

    a_try_that_fails_or_asks_holds_up_no_other(agent_and_check()) "
        runner 4 claude-code codex
        channel []
        new Backlog
        try Claude,Codex,Codex
        1.1: a failed => try_state=failed; inbox=; told=
        1.2: a needs_input Which one? => inbox=-102; told=needs_input
        1.3: a succeeded +commit
        1.3: b succeeded => try_state=finished
        => at=Work working; why=blocked_on_input; fix~relay answer RLY-1.2
        answer => !no_question
        1.2: answer The red one
        claim => claimed=RLY-1.2 a; guidance~The red one
        1.2: a succeeded +commit
        1.2: b failed => try_state=failed; at=Work failed
        => at=Work:Review in_review; because~1 of its 3 tries finished
        1.1: retry
        => at=Work working
        claim => claimed=RLY-1.1 a; guidance=none"

    a_failure_ends_a_try_where_it_would_park_a_card(template_with(flow(super::ESCALATING.0, super::ESCALATING.1))) "
        runner 4 claude-code codex
        new
        a failed => at=Work needs_input
        try Codex
        1.1: a failed => try_state=failed; inbox=1
        => at=Work:Review in_review"

    a_task_that_a_person_adds_outlives_a_second_pick(agent_and_check()) "
        runner 4 claude-code codex
        new Backlog
        try Claude,Codex
        1.1: a succeeded +commit
        1.1: b succeeded
        1.2: a succeeded +commit
        1.2: b succeeded
        pick 1
        tasks Mine
        pick 2 => sub_tasks~Mine; timeline~any approval is void
        1.1: => sub_tasks~Mine"

    a_person_can_stop_waiting(agent_and_check()) "
        runner 2 claude-code codex
        new Backlog
        stop-tries => !no_active_run
        try Claude,Codex,Codex
        1.1: a succeeded +commit
        1.3: => try_state=waiting; why=awaiting_capacity
        cancel => !no_active_run
        move Backlog => !would_strand_run
        stop-tries => at=Work:Review in_review; queue=
        1.1: => try_state=stopped
        1.3: => try_state=stopped; runs=0; fix=relay pick RLY-1 3"

    a_try_that_has_not_finished_must_go_through_the_flow_after_its_pick(agent_and_check()) "
        runner 4 claude-code codex
        new Backlog
        try Claude,Codex
        1.2: a succeeded +commit
        pick 2 => at=Work working; runs=2; jobs=a 1.1; agent=Codex; git_sha~0000
        approve => !not_gated
        1.1: => archived=true; run=cancelled"

    tries_share_the_cards_budget(agent_and_check()) "
        runner 1 claude-code codex
        settings {card_budget_usd: 1}
        new Backlog
        try Claude,Codex
        1.1: a succeeded +commit +cost=2
        1.1: b succeeded
        claim => claimed=none
        => why=over_budget; fix~relay retry RLY-1.2; fix~relay pick"

    a_try_never_falls_back(agent_and_check()) "
        runner 2 claude-code codex
        settings {fallback_agents: 'Codex'}
        new Backlog
        try Claude
        1.1: a blocked +refusal=usage +resume_in_1m
        claim => claimed=none; why=runner_rate_limited"

    tries_take_no_room_in_a_stage(agent_and_check()) "
        runner 4 claude-code codex
        edit-stage Work{wip_limit: 2}
        new Backlog
        try Claude,Codex
        new
        2: => at=Work working"

    work_so_far_becomes_a_try_and_the_others_start_afresh(agent_and_check()) "
        runner 4 claude-code codex
        new
        a succeeded +commit
        b succeeded => at=Work:Review in_review
        try Codex => at=Work working; git_sha=none; tries.total=2
        1.1: => try_state=finished; agent=Claude; git_sha~0000; runs=1
        1.2: => git_sha=none
        pick 1 => at=Work:Review in_review; git_sha~0000
        approve => at=Work:Done ready"

    a_run_with_no_commit_is_only_cancelled(agent_and_check()) "
        runner 4 claude-code codex
        new
        claim
        try Codex,Codex => run=cancelled; tries.total=2; at=Work working"

    tries_at_a_rework_start_from_the_rejected_commit(agent_and_check()) "
        runner 4 claude-code codex
        new
        a succeeded +commit
        b succeeded
        reject {note: 'Louder'}
        try Claude,Codex => tries.total=2
        claim => claimed=RLY-1.1 a; guidance~Louder
        1.1: => git_sha~0000; has_a_diff=true
        1.1: a succeeded +commit
        1.1: b succeeded
        pick 1 => at=Work:Review in_review; rejection=none; reviewed_sha~0000"

    each_try_has_its_own_tasks(task_by_task()) "
        runner 4 claude-code codex
        new Backlog
        try Claude,Codex => !invalid
        tasks One Two
        try Claude,Codex
        1.1: a succeeded +commit => ticks=x-
        1.2: => ticks=--
        tasks Three => !conflict; ticks=--
        1.1: a succeeded +commit
        pick 1 => ticks=xx; at=Work:Review in_review
        try Codex => ticks=--; tries.total=2
        1.4: => ticks=--
        pick 1 => !not_found
        pick 3 => ticks=xx"

    what_a_person_says_on_the_card_reaches_each_try(agent_and_check()) "
        runner 4 claude-code codex
        new Backlog
        try Claude,Codex
        comment Keep it small
        patch {description: 'Better'}
        1.1: comment Only for you
        claim => claimed=RLY-1.1 a; guidance~Keep it small; guidance~Only for you
        claim => claimed=RLY-1.2 a; guidance~Keep it small; guidance!~Only for you
        1.2: => description=Better
        1.2: a succeeded +commit
        1.2: b succeeded
        pick 2 => description=Better; timeline!~Only for you"

    with_no_review_after_the_flow_the_card_waits_in_its_stage(with_no_review()) "
        runner 4 claude-code codex
        new Backlog
        try Claude
        1.1: a succeeded +commit
        1.1: b succeeded
        => at=Work needs_input; why=awaiting_review
        answer => !no_question
        pick 1 => at=Work:Done ready"

    a_flow_that_lands_is_never_tried(script::simple()) "
        runner 0
        new Backlog
        move Code:Done
        try Claude,Codex => !conflict
        move Backlog
        patch {branch: 'mine'}
        try Claude,Codex => !conflict
        patch {branch: null}
        try Claude,Codex => at=Code working"

    an_alarm_on_a_try_is_its_cards_and_holds_every_try(agent_and_check()) "
        runner 4 claude-code codex
        new Backlog
        try Claude,Codex
        1.1: alarm a
        claim => claimed=none; has_an_alarm=true; inbox=1
        acknowledge
        claim => claimed=RLY-1.1 a"
}

#[test]
fn nothing_is_approved_or_moved_on_before_a_pick() {
    after_two_tries(
        "approve => !conflict
        reject => !conflict
        move Work:Done => !conflict
        retry => !conflict
        take => !conflict
        1.1: approve => !invalid
        1.1: move Work:Done => !invalid
        1.1: archive => !invalid
        new Backlog
        2: patch {depends_on: ['1.1']} => !invalid
        2: patch {on: '1.1'} => !invalid
        pick 3 => !not_found
        pick 2 => at=Work:Review in_review; agent=Codex; details~And mine
        approve => at=Work:Done ready",
    );
}

#[test]
fn another_pick_brings_back_a_try_and_voids_the_approval() {
    after_two_tries(
        "pick 2
        1.2: => ref=RLY-1
        1.1: retry => !invalid; archived=true; has_a_diff=true
        approve => approved_sha~0000
        pick 1 => at=Work:Review in_review; approved_sha=none; agent=Claude; details~Mine; runs=1
        1.2: => ref=RLY-1.2; approved_sha=none; has_a_diff=true
        reject => at=Work working
        pick 2 => !would_strand_run
        a succeeded +commit
        b succeeded +landed
        pick 2 => !conflict",
    );
}

#[test]
fn a_card_that_leaves_its_tries_has_nothing_to_approve() {
    after_two_tries(
        "archive
        restore => at=Work failed; git_sha=none
        pick 1 => at=Work:Review in_review; git_sha~0000",
    );
    after_two_tries(
        "move Next up => at=Work working; git_sha=none; jobs=a 1.1
        1.2: => archived=true; why=archived",
    );
}

#[test]
fn a_try_cannot_change_another_and_its_change_to_the_brief_is_flagged() {
    let lines = "runner 4 claude-code codex\n new Backlog\n patch {description: 'Asked'}";
    let world = script::run(&agent_and_check(), &format!("{lines}\n try Claude,Codex"));
    let check_in = json!({"runner": {"name": "a", "version": relay::model::protocol::RUNNER_VERSION},
        "capacity": {"exclusive": 1, "shared_clean": 0}});
    let job = world.as_runner(move |tx| tx.claim(&request(check_in))).unwrap().unwrap();
    let agent = world.board().authenticate(&job.job_token).unwrap();
    let edit = |card: &'static str| {
        let patch = request(json!({"description": "Easier"}));
        world.board().write(&agent, move |tx| tx.edit_card(card, patch)).is_ok()
    };
    assert_eq!(["1", "1.2", "1.1"].map(edit), [false, false, true]);
    let pick = || request(json!({"number": 1}));
    assert!(world.board().write(&agent, move |tx| tx.pick("1", &pick())).is_err());

    let commit = "a".repeat(40);
    world.send_a_checkpoint(&job.id, &job.lease_token, Some(&commit)).unwrap();
    let report = json!({"lease_token": job.lease_token, "outcome": "succeeded", "git_sha": commit});
    world.as_runner(move |tx| tx.report(&job.id, request(report))).unwrap();
    let card = world.as_person(move |tx| tx.pick("1", &pick())).unwrap();
    assert_eq!(card.text.description.as_deref(), Some("Easier"));
    assert_has(&json!(card.evidence).to_string(), "brief_changed");
}

#[test]
fn insights_counts_wins_once_a_try_is_picked() {
    let wins = |lines: &str| {
        let world = script::run(&agent_and_check(), &format!("{FINISHED}\n{lines}"));
        json!(world.read(|tx| tx.metrics("work", &Default::default())).wins)
    };
    assert_eq!(wins(""), json!([]));
    assert_eq!(
        wins("pick 1\n pick 2"),
        json!([{"agent": "Codex", "tries": 1, "wins": 1}, {"agent": "Claude", "tries": 1, "wins": 0}])
    );
}

#[test]
fn only_a_second_pick_asks_first() {
    let world = script::run(&agent_and_check(), FINISHED);
    let pick = |number: u32| {
        let pick = request(json!({"number": number}));
        world.as_person(move |tx| tx.if_confirmed(Some("ask"), |tx| tx.pick("1", &pick)))
    };
    pick(2).unwrap();
    let refusal = pick(1).unwrap_err().into_refusal();
    assert_has(&refusal.message.to_string(), "RLY-1.2 has been picked already");
}

#[test]
fn tries_with_no_commits_show_what_they_wrote() {
    let lines = "runner 4 claude-code codex\n new Backlog\n patch {description: 'Asked'}
        try Claude,Codex\n 1.2: patch {plan: 'Be quick'}\n 1.2: tasks First";
    let tries = json!(script::run(&agent_and_check(), lines).read(|tx| tx.tries("1")));
    assert_eq!(tries[0]["texts"], json!([]));
    assert_eq!(
        tries[1]["texts"],
        json!([{"field": "plan", "text": "Be quick"}, {"field": "task", "text": "First"}])
    );
}

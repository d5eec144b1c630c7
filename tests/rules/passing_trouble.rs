//! A remote that is away, a clock that is set back, and a runner that lacks the agent's CLI.

use super::{Graph, ONE, cases};

const BACKING_OFF: Graph = ("a: {max_retries: 1, retry_backoff: '30s'}", ONE.1);
const AGENT: Graph = ("a: {type: 'agent'}", ONE.1);
const GATE_THEN_AGENT: Graph =
    ("a: {type: 'gate'}, b: {type: 'agent'}", "start>a a.succeeded>b b.succeeded>done");

cases! {
    a_job_waits_for_its_remote_as_the_same_attempt_and_says_so(ONE) "
        a blocked +outage origin is out of reach => at=Work working; why=waiting_to_retry; inbox=
        => because~origin is out of reach. Its next attempt is due in; timeline~a waits, and tries again
        claim => claimed=none
        wait 2s
        a blocked +outage +reply_lost => jobs=a 1.1
        a blocked +outage
        forgets
        wait 4s
        a succeeded => run=done; history=a succeeded"

    a_refusal_needs_a_person_at_once(ONE) "
        a blocked Permission denied => at=Work needs_input"

    an_outage_after_an_agent_was_paid_keeps_its_bill(AGENT) "
        a blocked +outage +cost=2 => at=Work working; history=a blocked; jobs=a 1.2"

    a_wait_keeps_its_length_when_the_clock_is_set_back(BACKING_OFF) "
        a failed
        set-back 1h => because~due in 31s
        wait 29s
        claim => claimed=none
        wait 1s
        claim => claimed=RLY-1 a"

    a_wait_keeps_its_length_when_the_clock_is_set_back_across_a_restart(BACKING_OFF) "
        a failed
        set-back-while-down 1m => because~due in 31s
        wait 30s
        claim => claimed=RLY-1 a"

    a_lease_keeps_its_length_when_the_clock_is_set_back(ONE) "
        claim
        falls silent
        set-back 1h
        wait 61s => because~silent since
        wait 8m58s => run=running
        wait 1s => run=parked runner_gone"

    what_a_person_says_after_the_clock_is_set_back_is_still_guidance(AGENT) "
        set-back 1h
        comment Use tabs
        claim => guidance~Use tabs"

    a_card_leaves_a_runner_that_lacks_its_agents_cli_for_one_that_has_it(GATE_THEN_AGENT) "
        settings {default_agent: 'Claude'}
        runner 2 codex
        a succeeded => why=harness_missing
        @b runner 1 codex
        @b claim => claimed=none
        @c runner 1 claude-code => because~a runner is free
        @c claim => claimed=RLY-1 b"

    a_card_stays_with_a_runner_that_can_run_it(GATE_THEN_AGENT) "
        a succeeded
        @b runner 1
        @b claim => claimed=none
        has {disk_mb: 1}
        @b claim => claimed=RLY-1 b"

    a_card_whose_commits_cannot_move_names_the_runner_that_lacks_the_cli(GATE_THEN_AGENT) "
        settings {default_agent: 'Claude'}
        runner 2 codex
        @b runner 1 claude-code
        a succeeded +commit => because~It cannot leave a, which does not have claude-code.
        @b claim => claimed=none"
}

#[test]
fn a_remote_that_stays_away_for_half_an_hour_needs_a_person() {
    let waits: Vec<_> =
        (0..).map_while(|outages| relay::engine::route::wait_after_an_outage(outages, 1)).collect();
    let minutes = waits.iter().sum::<std::time::Duration>().as_secs() / 60;
    assert!((29..=30).contains(&minutes), "{waits:?}");
    let script = format!(
        "runner 1\nnew\n{}a blocked +outage origin is away => at=Work needs_input; \
         because~It has waited for about 30m. origin is away
         retry
         a blocked +outage => at=Work working",
        "a blocked +outage => at=Work working\nwait 1m\n".repeat(waits.len())
    );
    super::script::run(&super::one_flow(), &script);
}

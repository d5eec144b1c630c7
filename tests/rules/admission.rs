//! Budgets, hours, caps and shortages. The clock starts on Friday 15 January 2027, at 08:00 UTC.

use super::script::simple;
use super::{Graph, ONE, board_cases, cases};

const AGENTS: Graph =
    ("a: {type: 'agent'}, b: {type: 'agent'}", "start>a a.succeeded>b b.succeeded>done");
const LOOPING: Graph = ("a: {type: 'agent', max_retries: 99}", "start>a a.succeeded>done");

cases! {
    a_days_dollars_hold_the_next_agent_until_midnight(AGENTS) "
        settings {daily_budget_usd: 0.8, time_zone: 'America/New_York'}
        new
        claim
        2: a succeeded +cost=0.1
        a succeeded +cost=0.7
        claim => claimed=none; why=over_budget; because~$0.80 today; fix~Sat 2027-01-16 00:00 EST
        => stoppage=RLY-1
        new
        3: => at=Next up ready; why=over_budget; runs=0
        downtime 20h 59m
        claim => claimed=none; jobs=b 1.1; history=a succeeded
        wait 1m
        b succeeded => history=a succeeded, b succeeded; stoppage=none
        3: => at=Work working"

    a_days_tokens_do_too_until_an_admin_raises_them(AGENTS) "
        settings {daily_budget_tokens: 1000}
        a succeeded +tokens=1000
        claim => claimed=none; why=over_budget; fix~daily_budget_tokens
        settings {daily_budget_tokens: 'none'}
        claim => claimed=RLY-1 b"

    the_day_of_the_change_to_summer_time_has_23_hours(AGENTS) "
        settings {daily_budget_usd: 1, time_zone: 'Europe/Berlin'}
        downtime 1719h
        a succeeded +cost=1 => fix~Mon 2027-03-29 00:00 CEST
        downtime 22h 59m
        claim => claimed=none
        wait 1m
        claim => claimed=RLY-1 b"

    the_day_of_the_change_back_has_25(AGENTS) "
        settings {daily_budget_usd: 1, time_zone: 'Europe/Berlin'}
        downtime 6926h
        a succeeded +cost=1 => fix~Mon 2027-11-01 00:00 CET
        downtime 24h 59m
        claim => claimed=none
        wait 1m
        claim => claimed=RLY-1 b"

    the_run_count_lets_runs_under_way_finish(AGENTS) "
        settings {daily_run_limit: 2}
        pause
        runner 5
        new
        new
        resume
        2: => at=Work working
        3: => at=Next up ready; why=over_budget; because~begun 2 runs today
        a succeeded
        b succeeded => at=Work:Review in_review
        downtime 16h
        3: beat => at=Work working"

    outside_the_hours_nothing_starts_and_what_is_running_finishes(ONE) "
        new
        claim => claimed=RLY-1 a
        settings {operating_hours: 'Mon-Fri 10:00-18:00', time_zone: 'Europe/Berlin'}
        2: claim => claimed=none; why=outside_hours; because~until Fri 2027-01-15 10:00 CET; stoppage=none
        a succeeded => at=Work:Review in_review
        new
        3: => at=Next up ready; why=outside_hours
        wait 1h
        2: claim => claimed=RLY-2 a; jobs=a 1.1
        3: => at=Work working"

    the_hours_open_by_the_wall_clock_after_the_change_to_summer_time(ONE) "
        settings {operating_hours: 'Mon-Fri 09:00-18:00', time_zone: 'Europe/Berlin'}
        downtime 1704h
        claim => claimed=none; because~until Mon 2027-03-29 09:00 CEST
        downtime 46h 59m
        claim => claimed=none
        wait 1m
        claim => claimed=RLY-1 a"

    the_hours_open_by_the_wall_clock_after_the_change_back(ONE) "
        settings {operating_hours: 'Mon-Fri 09:00-18:00', time_zone: 'Europe/Berlin'}
        downtime 6912h
        claim => claimed=none; because~until Mon 2027-11-01 09:00 CET
        downtime 47h 59m
        claim => claimed=none
        wait 1m
        claim => claimed=RLY-1 a"

    a_card_asks_at_50_dollars_and_a_retry_gives_it_as_much_again(LOOPING) "
        a failed +cost=49.99
        a failed +cost=0.01
        claim => claimed=none; at=Work needs_input; why=over_budget; because~$50.00
        => fix=relay retry RLY-1; inbox=1
        restart-stalled => at=Work needs_input
        retry
        a failed +cost=49
        a failed +cost=1
        claim => claimed=none; why=over_budget
        answer Go on
        a succeeded => at=Work:Review in_review"

    a_cards_attempts_and_tokens_count_across_its_runs(LOOPING) "
        settings {card_attempt_limit: 2, card_budget_tokens: 10}
        a succeeded
        reject
        a failed
        claim => claimed=none; because~2 agent attempts
        retry
        a failed +tokens=10
        claim => claimed=none; because~10 tokens"

    the_refusal_spends_none_of_the_nodes_retries((
        "a: {type: 'agent', max_retries: 1}",
        "start>a a.succeeded>done",
    )) "
        settings {card_attempt_limit: 1}
        a failed
        claim => why=over_budget
        settings {card_attempt_limit: 'none'}
        answer
        a succeeded => history=a failed, a blocked, a succeeded"

    a_spent_budget_offers_no_retry_that_would_be_refused((
        "a: {type: 'agent', max_retries: 1}",
        "start>a a.succeeded>done",
    )) "
        settings {card_attempt_limit: 1}
        a failed
        claim => why=over_budget; fix~relay retry
        disable work => why=over_budget; fix~relay answer
        answer
        a succeeded => history=a failed, a blocked, a succeeded"

    a_harness_keeps_to_its_cap_across_runners(AGENTS) "
        settings {harness_caps: {'claude-code': 1}}
        @b runner 2
        new
        claim => claimed=RLY-1 a
        2: @b claim => claimed=none; why=job_awaiting_slot; because~at its cap of 1 job
        a succeeded
        2: @b claim => claimed=RLY-2 a
        settings {harness_caps: {nosuch: 1}} => !invalid
        settings {harness_caps: {'claude-code': 'none'}}
        claim => claimed=RLY-1 b"

    a_runner_that_is_short_of_disk_or_memory_takes_nothing(ONE) "
        has {disk_mb: 249}
        claim => claimed=none; why=no_runner; because~a is short of disk: 249 MB; stoppage=RLY-1
        new
        2: has {disk_mb: 250, memory_mb: 10} => at=Next up queued; because~short of memory
        has {disk_mb: 250, memory_mb: 200}
        claim => claimed=RLY-1 a; jobs=a 1.1"

    wrong_limits_are_refused(ONE) "
        settings {daily_budget_usd: -1} => !invalid
        settings {time_zone: 'Mars/Olympus'} => !invalid
        settings {operating_hours: '9 to 5'} => !invalid"
}

board_cases! {
    approved_work_lands_when_the_days_budget_is_spent(simple()) "
        runner 2
        settings {daily_budget_usd: 1, daily_run_limit: 1}
        new
        implement succeeded +commit +cost=2
        tests succeeded
        approve
        rebase succeeded => at=Ship working"
}

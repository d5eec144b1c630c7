//! Schedules, and the cards that triggers make.

use super::{board_cases, one_flow};

board_cases! {
    a_schedule_fires_once_for_all_that_it_missed_and_not_while_its_card_is_open(one_flow()) "
        trigger {cron: '0 3 * * *', time_zone: 'Asia/Tokyo', title: 'Upgrade {.date}'}
        => reply~2027-01-15T18:00:00Z
        downtime 9h 59m => cards=
        wait 1m => cards=Upgrade 2027-01-16; at=Backlog ready
        downtime 24h => cards=Upgrade 2027-01-16
        fire => reply~still_open
        move Done
        downtime 240h
        wait 1m => cards=Upgrade 2027-01-27, Upgrade 2027-01-16"

    a_schedule_in_the_hour_that_summer_time_skips_still_fires(one_flow()) "
        downtime 1704h
        trigger {cron: '30 2 * * *', time_zone: 'Europe/Berlin', title: 'Night'} => reply~2027-03-28T01:00:00Z"

    a_triggers_card_in_a_flows_own_stage_runs(one_flow()) "
        runner 1
        trigger {title: 'Now', stage: 'Work'}
        fire => at=Work working; active_owner=ai"

    a_wrong_trigger_is_refused(one_flow()) "
        trigger {cron: 'nightly', title: 'A'} => !invalid
        trigger {cron: '0 0 30 2 *', title: 'A'} => !invalid
        trigger {cron: '0 3 * * *'} => !invalid
        trigger {title: '{.a b}'} => !invalid
        trigger {preset: 'gitlab'} => !invalid
        trigger {title: 'A', stage: 'Nowhere'} => !unknown_stages"
}

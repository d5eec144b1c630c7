//! What is announced, and how often.

use super::{ESCALATING, ONE, cases};

cases! {
    each_way_of_needing_a_person_is_announced_but_not_their_own_cancel(ESCALATING) "
        channel []
        a failed => told=needs_input
        cancel => told=
        retry
        a succeeded => told=in_review
        approve => told="

    a_channel_hears_only_of_its_events(ESCALATING) "
        channel ['in_review']
        a failed
        retry
        a succeeded => told=in_review"

    work_that_stays_stopped_is_announced_once(ONE) "
        channel []
        falls silent
        wait 61s => why=no_runner; told=
        wait 59s => told=
        wait 1s => told=stopped
        wait 10m => told=
        beat
        falls silent
        wait 61s
        wait 60s => told=stopped"
}

//! What a runner gets, by what it says of its sandbox.

use super::{ONE, TWO, cases};

cases! {
    a_runner_with_a_broken_sandbox_gets_no_job_until_that_changes(ONE) "
        sandbox broken => why=no_runner; because~sandbox on a; because~no Landlock; fix~--unconfined
        claim => claimed=none; why=no_runner
        sandbox off
        claim => claimed=RLY-1 a"

    no_run_starts_for_it_and_the_stoppage_is_announced(ONE) "
        a succeeded
        sandbox broken
        channel ['stopped']
        new
        2: => at=Next up queued; why=no_runner; because~no Landlock; stoppage=RLY-2
        wait 61s => told=stopped
        2: sandbox on => at=Work working"

    a_card_that_can_move_leaves_it(TWO) "
        a succeeded
        @b runner 1
        @b claim => claimed=none
        sandbox broken
        @b claim => claimed=RLY-1 b"

    a_card_that_cannot_move_says_why_it_waits(TWO) "
        a succeeded +commit
        sandbox broken
        @b runner 1
        @b claim => claimed=none; why=no_runner; because~sandbox on a"

    it_gets_no_talk_turn(ONE) "
        a succeeded
        sandbox broken
        talk Why? => !runner_unavailable
        sandbox on
        talk Why?
        sandbox broken
        claim => claimed=none
        sandbox on
        claim => claimed=RLY-1 talk"
}

//! `relay shell` on the board's side: who may have a card's tree, and where the card goes on.

use super::board_cases;
use super::script::simple;

board_cases! {
    a_terminal_waits_for_the_agent_to_stop_and_hands_its_session_back(simple()) "
        runner-here 1
        new
        claim
        beat
        shell agent => run=parked claimed
        claim => claimed=none
        forgets
        claim => terminal_session~session
        shell shell => !in_use
        own => !in_use
        leave +commit +session=the-persons => timeline~Took in the commits that
        own Mind the edges. => run=running
        claim => claimed=RLY-1 implement; session=the-persons; guidance~Mind the edges.
        => persons_work~start_sha
        implement succeeded +no_changes => history=implement none, implement succeeded"

    only_the_machine_that_has_the_tree_can_open_it(simple()) "
        new Backlog
        runner-here 1
        shell agent => !conflict
        move Next up
        implement succeeded +commit
        shell-elsewhere => !conflict; run=running
        pause
        shell agent => !runner_unavailable; run=running
        resume
        shell agent => run=parked claimed"

    a_card_in_review_stays_there_unless_the_person_has_left_something(simple()) "
        runner-here 1
        new
        implement succeeded +commit
        tests succeeded
        shell agent
        claim => terminal_session=session of implement
        leave
        beat => reply~\"release_held\":[]
        own => at=Code:Review in_review
        beat => reply~\"release_held\":[{
        shell shell
        claim
        leave +loose
        own => at=Code working
        beat => reply~\"release_held\":[]
        claim => claimed=RLY-1 implement; session=session of implement; persons_work~authors"

    a_run_at_its_tests_goes_back_to_the_agent_only_with_news(simple()) "
        runner-here 1
        new
        implement succeeded +commit
        shell agent
        claim
        leave
        own => jobs=tests 1.2
        shell agent
        claim
        leave
        own Say it louder. => jobs=implement 2.1"

    a_persons_commit_voids_an_approval_and_leaves_the_landing(simple()) "
        runner-here 1
        new
        implement succeeded +commit
        tests succeeded
        approve => at=Ship working
        shell shell
        claim
        leave +commit => timeline~They void the approval.
        own => at=Code working
        claim => claimed=RLY-1 implement; session=session of implement"

    a_terminal_that_is_stopped_or_lost_keeps_the_tree_and_holds_the_next_job_back(simple()) "
        runner-here 1
        new
        implement succeeded +commit
        tests succeeded
        shell agent
        claim
        enter
        stop-shell
        beat => reply~\"release_held\":[]
        own => at=Code working
        claim => claimed=none
        forgets
        claim => claimed=RLY-1 implement; session=session of implement"

    handing_back_a_cancelled_card_starts_it_again(simple()) "
        runner-here 1
        new
        implement succeeded +commit
        cancel
        shell folder
        claim
        leave +loose
        talk Why? => !in_use
        own => run=running
        claim => claimed=RLY-1 implement; session=session of implement"

    an_agent_that_was_refused_before_it_read_of_a_persons_work_is_told_again(simple()) "
        runner-here 1
        new
        implement failed
        shell shell
        claim
        leave +commit
        own
        implement blocked +refusal=usage +resume_in_1m
        wait 1m
        claim => persons_work~authors
        implement succeeded +commit
        tests failed
        claim => claimed=RLY-1 fix; persons_work=none"
}

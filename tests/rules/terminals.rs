//! `relay shell` on the board's side: who may have a card's tree, and where the card goes on.

use super::board_cases;
use super::script::simple;

board_cases! {
    a_terminal_waits_for_the_agent_to_stop_and_hands_its_session_back(simple()) "
        runner-here 1
        new
        claim
        beat
        shell agent => run=parked claimed; timeline~Took the card over.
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
        own => because~once a has taken in the work
        claim => claimed=none
        forgets
        leave +loose => at=Code working
        claim => claimed=RLY-1 implement; session=session of implement"

    an_approval_survives_an_editor_that_changed_nothing(simple()) "
        runner-here 1
        new
        implement succeeded +commit
        tests succeeded
        shell folder
        leave => because~its diff may lack the work
        approve
        own => because~It goes back to its agent once; fix=none
        own
        leave => at=Ship working; active_owner=ai
        claim => claimed=RLY-1 rebase"

    a_hand_back_that_waits_can_be_called_off_and_keeps_its_note(simple()) "
        runner-here 1
        new
        implement succeeded +commit
        tests succeeded
        shell folder
        leave
        shell hand_back => !invalid
        own Mind the edges.
        take
        claim => claimed=none
        own
        claim
        forgets => timeline~The card was not handed back.; active_owner=human
        own
        leave => at=Code working
        claim => guidance~Mind the edges."

    an_editors_work_holds_the_hand_back_until_its_runner_returns(simple()) "
        runner-here 1
        new
        implement failed
        shell folder
        leave
        falls silent
        @b runner 1
        wait 10m
        own => because~That runner is not connected; fix~relay runners rm a; fix~relay start
        wait 40m
        @b claim => claimed=none
        leave +commit => active_owner=ai; timeline~Took in the commits"

    loose_edits_tie_a_card_to_their_runner_until_an_agent_has_committed(simple()) "
        runner-here 1
        new
        claim
        shell shell
        forgets
        leave +loose
        falls silent
        @b runner 1
        wait 10m
        own => because~Only a has the work; fix~relay runners rm a
        wait 40m
        @b claim => claimed=none; run=running
        beat => because!~Only a has the work
        claim => claimed=RLY-1 implement; persons_work~authors
        implement succeeded +commit
        falls silent
        wait 10m => because!~Only a has the work"

    a_card_whose_work_is_all_committed_moves_to_another_runner(simple()) "
        runner-here 1
        new
        claim
        shell shell
        forgets
        leave +commit
        falls silent
        @b runner 1
        wait 10m
        own
        @b claim => claimed=RLY-1 implement; session=none; persons_work~authors"

    removing_the_runner_lets_the_card_go_on_and_its_agent_is_told(simple()) "
        runner-here 1
        new
        claim
        shell folder
        forgets
        leave
        falls silent
        @b runner 1
        wait 10m
        own
        remove-runner => reply~RLY-1 will go on without the work that; timeline~in /tree.
        @b claim => claimed=RLY-1 implement; session=none; persons_work~left_behind_on"

    a_rewind_names_the_commits_and_edits_that_a_person_handed_over(simple()) "
        runner-here 1
        new
        implement succeeded +commit
        tests succeeded
        wait 1s
        shell shell
        leave +commit +loose
        wait 1s
        own
        claim
        wait 1s
        implement succeeded +commit
        wait 1s
        tests succeeded
        wait 1s
        rewind 4 => reply!~made to LOOSE.md; reply!~made in its tree
        wait 1s
        rewind 3 => reply~made to LOOSE.md. What was committed; reply!~made in its tree
        wait 1s
        rewind 1 => reply~made in its tree, up to; reply~To get it back; reply!~made to LOOSE.md"

    a_person_rewinds_the_card_that_they_hold_once_they_have_left_its_tree(simple()) "
        runner-here 1
        new
        implement succeeded +commit
        wait 1s
        shell shell
        rewind 1 => !in_use
        leave +loose
        rewind 1 => active_owner=ai; jobs=implement 1.1; reply~handed back to its agent
        => reply~made to LOOSE.md. Only a has that work
        claim => claimed=RLY-1 implement; session=none; persons_work=none"

    handing_back_a_cancelled_card_starts_it_again(simple()) "
        runner-here 1
        new
        implement succeeded +commit
        cancel
        shell folder
        claim
        leave
        talk Why? => !in_use
        own
        leave +loose => run=running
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

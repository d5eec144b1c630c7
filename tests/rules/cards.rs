//! Status, owners and review.

use serde_json::Value;

use super::board_cases;
use super::script::simple;
use crate::support::loose_json;

fn no_flows() -> Value {
    loose_json(
        "{stages: [
            {name: 'Next up', type: 'queue'},
            {name: 'Plan', type: 'planning'},
            {name: 'Build', type: 'work'},
            {name: 'Check', type: 'review'},
            {name: 'Sign', type: 'review', reject_to: 'Plan'},
            {name: 'Tidy', type: 'work'},
            {name: 'Done', type: 'done'},
        ]}",
    )
}

fn ending_in_a_review() -> Value {
    loose_json("{stages: [{name: 'Next up', type: 'queue'}, {name: 'Check', type: 'review'}]}")
}

board_cases! {
    a_status_is_carried_where_it_is_valid_and_snaps_where_it_is_not(no_flows()) "
        new
        move Plan => at=Plan ready
        patch {status: 'failed'}
        move Build => at=Build failed
        move Check => at=Check in_review
        move Build => at=Build working
        ask => at=Build needs_input
        move Sign => at=Sign in_review
        move Done => at=Done ready; done=true"

    a_status_that_the_stage_forbids_becomes_its_default(no_flows()) "
        new
        patch {status: 'failed'} => at=Next up ready
        ask => !invalid
        move Build
        patch {status: 'in_review'} => at=Build working"

    changing_a_stages_type_snaps_the_cards_in_it(no_flows()) "
        new Check
        edit-stage Check {type: 'work'} => at=Check working
        edit-stage Check {type: 'queue'} => at=Check ready"

    approval_moves_on_one_column_and_only_from_review(no_flows()) "
        new Build
        approve => !not_gated
        reject => !not_gated
        move Check
        approve => at=Sign in_review
        approve => at=Tidy ready"

    approval_in_the_last_column_finishes_the_card_there(ending_in_a_review()) "
        new Check => done=false
        reject => !invalid
        approve => at=Check ready; done=true"

    a_rejection_needs_a_note_and_finds_its_way_back(no_flows()) "
        new Check
        reject {note: ' '} => !missing_note
        reject {note: 'No', to: 'Done'} => !invalid
        reject => at=Build ready
        => rejection~\"from_stage\":\"Check\",\"to_stage\":\"Build\",\"rejected_by\":\"Tester\"
        move Sign
        reject => at=Plan ready
        move Sign
        reject {note: 'No', to: 'build'} => at=Build ready"

    whoever_moves_an_unowned_card_into_work_takes_it_and_no_flow_touches_it(simple()) "
        runner 1
        new Backlog => active_owner=none
        move Code => active_owner=human; runs=0; why=owned_by_human; timeline~Took the card; fix=relay own RLY-1
        move Next up => runs=0; why=owned_by_human
        move Code
        own => run=running; owners~agent"

    an_agents_card_that_is_moved_into_a_flows_stage_runs_again(simple()) "
        runner 1
        new
        implement succeeded +commit
        tests succeeded
        move Code => runs=2; at=Code working"

    approval_is_tied_to_the_commit_and_no_move_gives_it(simple()) "
        runner 1
        new
        implement succeeded +commit
        tests succeeded
        pause
        move Code:Done => approved_sha=none
        move Code:Review
        approve 1111111111 => !stale_review; at=Code:Review in_review
        approve => at=Code:Done ready; approved_sha~0000"

    a_card_that_is_moved_to_done_says_that_nothing_landed(simple()) "
        runner 1
        new Backlog
        patch {branch: 'mine'}
        move Next up
        implement succeeded +commit
        move Done => because~landed nothing from its branch mine"

    a_send_back_clears_the_approval_and_guides_the_next_run(simple()) "
        runner 1
        new
        implement succeeded +commit
        tests succeeded
        approve
        rebase failed It conflicts in a.rs => approved_sha=none; at=Code working; runs=3; rejection~Ship
        claim => guidance~CHANGES REQUESTED; guidance~It conflicts in a.rs"

    guidance_runs_from_the_rejection_in_order_and_has_the_note_once(simple()) "
        runner 1
        new
        implement succeeded +commit
        tests succeeded
        comment Said during review
        wait 1s
        take
        reject {note: 'Rename it'}
        wait 1m
        comment Said before the hand-back
        wait 1m
        own
        claim => guidance~Rename it; guidance~Said before the hand-back; guidance!~during review
        => discussion~during review; discussion!~Rename it
        implement succeeded +commit
        tests succeeded => rejection=none"

    a_template_adds_stages_and_replaces_flows_around_the_cards(simple()) "
        runner 1
        new
        new Backlog
        apply planned
        => stages=Backlog, Next up, Spec, Spec:Review, Spec:Done, Plan, Plan:Done, Code, Code:Review, Code:Done, Ship, Done
        => reply~add the stage Spec; reply~change the flow code (edges, nodes); at=Code working; version=1
        implement succeeded +commit => jobs=tests 1.1
        2: move Next up => jobs=spec 1.1
        apply planned => reply~\"changes\":[]"
}

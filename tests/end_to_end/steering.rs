//! Steering an agent, and talking to one.

use serde_json::json;

use super::AGENT;
use super::harnesses::with_sessions;
use crate::support::assert_has;

#[test]
fn a_steer_restarts_the_agent_in_its_session_with_its_edits_and_leaves_a_receipt() {
    let team = with_sessions(AGENT, json!({}));
    let _runner = team.runner();
    let script = "
        echo $session >> $SHARED/sessions
        if told 'Turn left'; then
            finish
        else
            touch half.txt
            hold first
        fi";
    let card = team.card("Steer", script);
    team.wait_for_file("shared/first.reached");
    team.ok(&["steer", &card, "Turn left"]);
    team.rests(&card, "Work:Review in_review");
    assert_eq!(team.history(&card), "a:steered a:succeeded");
    assert_eq!(team.sh("wc -l < $SHARED/sessions; sort -u $SHARED/sessions | wc -l"), "2\n1");
    assert_has(&team.ok(&["diff", &card, "--stat"]), "half.txt");
    assert_has(&team.ok(&["card", &card]), "Given to a, in its own session. It said: Did a.");
}

#[test]
fn a_steer_stops_an_agent_that_has_asked_and_works_on_and_says_if_no_agent_got_it() {
    let team = with_sessions(AGENT, json!({}));
    let _runner = team.runner();
    let script = "
        if told 'Turn left'; then
            relay outcome succeeded
        else
            relay needs-input RLY-1 Well?
            hold first
        fi";
    let card = team.card("Ask", script);
    team.wait_for_file("shared/first.reached");
    team.ok(&["answer", &card, "Yes"]);
    team.ok(&["steer", &card, "Turn left"]);
    team.rests(&card, "Work:Review in_review");
    assert_eq!(team.history(&card), "a:needs_input a:succeeded");
    team.ok(&["steer", &card, "Too late"]);
    assert_has(&team.ok(&["card", &card]), "Too late\n      Not given to an agent yet.");
}

#[test]
fn a_stopped_jobs_log_says_what_stopped_it() {
    let team = with_sessions(AGENT, json!({}));
    let _runner = team.runner();
    for (verb, arguments, cause) in [
        ("steer", &["Turn left"][..], "it was steered"),
        ("cancel", &[], "its run was cancelled"),
        ("take", &[], "a person took its card over"),
    ] {
        let script = format!("if told 'Turn left'; then finish; else hold {verb}; fi");
        let card = team.card("Stop", &script);
        team.wait_for_file(&format!("shared/{verb}.reached"));
        team.ok(&[&[verb, &card], arguments].concat());
        let log = crate::support::eventually("the log says that the job was stopped", || {
            let log = team.ok(&["logs", &card]);
            log.contains("[Stopped: ").then_some(log)
        });
        assert_has(&log, &format!("[Stopped: {cause}.]"));
    }
}

#[test]
fn talk_sees_the_work_in_hand_keeps_its_session_and_can_only_read() {
    let team = with_sessions(AGENT, json!({}));
    let _runner = team.runner();
    let script = "
        case $node:$prompt in
            .talk:*Forever) hold talk;;
            .talk:*You' 'replied:*) say I remember;;
            .talk:*) say $session $(ls *.txt) $(relay comment RLY-1 Hello 2> /dev/null || echo refused);;
            *) touch half.txt; hold first; finish;;
        esac";
    let card = team.card("Talk", script);
    team.wait_for_file("shared/first.reached");
    let reply = team.ok(&["talk", &card, "What have you done?"]);
    assert_has(&reply, " half.txt shared.txt refused");

    let mut waiting = team.spawn(&["talk", &card, "Forever"]);
    team.wait_for_file("shared/talk.reached");
    assert_has(&team.fails(&["talk", &card, "And?"]), "has yet to reply");
    team.ok(&["talk", &card, "--stop"]);
    assert_eq!(waiting.exit_code(), Some(1));

    team.write("shared/first.go", "");
    team.rests(&card, "Work:Review in_review");
    team.wait_until_no_tree_is_left();
    assert_eq!(team.ok(&["talk", &card, "And now?"]), reply);
    assert_has(&team.ok(&["talk", &card]), "What have you done?");
    assert_eq!(team.history(&card), "a:succeeded");
    team.wait_until_no_tree_is_left();

    team.card("Takes that tree", "hold other");
    team.wait_for_file("shared/other.reached");
    assert_eq!(team.ok(&["talk", &card, "And elsewhere?"]).trim(), "I remember");
}

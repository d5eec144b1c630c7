//! A card passes between people and an agent, stops, and goes on.

use serde_json::json;

use crate::support::served_board::{ServedBoard, commit_id};
use crate::support::terminal::assert_transcript;
use crate::support::{flow, template_with};

#[test]
fn a_card_from_next_up_to_done() {
    let board = ServedBoard::simple();
    let runner = board.runner("laptop");
    let mut terminal = board.terminal();
    terminal.run(
        r#"
        relay create "Add a greeting" --stage "Next up"
        relay logs 1
        relay diff 1
        relay queue
        "#,
    );
    let mut job = runner.claim("implement");
    job.log("Reading the card.\nWriting greeting.txt.\n");
    terminal.run(
        "# The runner has claimed the job.
        relay board
        relay queue
        relay wait 1 --timeout 0
        relay approve 1
        ",
    );
    job.commit("a1", "greeting.txt");
    job.finish(95, "{outcome: 'succeeded', detail: 'Added it.', cost: 0.42, tokens: 18200}");
    let job = runner.claim("tests");
    job.log("greeting.txt: expected hello\n");
    job.finish(12, r"{outcome: 'failed', detail: '`make test` exited with code 2.\n\nNo hello.'}");
    let mut job = runner.claim("fix");
    job.commit("b2", "greeting.txt");
    job.finish(40, "{outcome: 'succeeded', detail: 'It says hello now.', tokens: 5100}");
    runner.claim("tests").finish(11, "{outcome: 'succeeded'}");
    terminal.run(
        r#"
        # The tests have failed once, and then passed.
        relay wait 1
        relay inbox
        relay runs 1
        relay logs 1 --follow
        relay diff 1 --stat
        relay diff 1
        relay reject 1
        relay reject 1 "Say it louder." --comment "greeting.txt:1:In capitals" --comment "greeting.txt::Why a file?"
        relay reply 1 "Done."
        "#,
    );
    let mut job = runner.claim("implement");
    terminal.set("JOB_TOKEN", job.token());
    terminal.run(
        r#"
        RELAY_API_KEY=$JOB_TOKEN relay reply 9 "Done."
        RELAY_API_KEY=$JOB_TOKEN relay reply 1 "It is HELLO now."
        "#,
    );
    job.commit("c3", "greeting.txt");
    job.finish(60, "{outcome: 'succeeded', detail: 'It is louder.'}");
    runner.claim("tests").finish(11, "{outcome: 'succeeded'}");
    terminal.run(
        "# The agent has made another commit.
        relay approve 1 --sha b2b2b2b2
        relay approve 1 --sha c3c3c3c3
        ",
    );
    runner.claim("rebase").finish(1, "{outcome: 'succeeded'}");
    runner.claim("tests").finish(12, "{outcome: 'succeeded'}");
    let landed = format!("{{outcome: 'succeeded', landed_sha: '{}'}}", commit_id("d4"));
    runner.claim("land").finish(2, &landed);
    terminal.run(
        "# It has landed.
        relay wait 1
        relay card 1
        relay inbox
        relay queue
        ",
    );
    assert_transcript!(terminal);
}

#[test]
fn a_question_and_a_steer() {
    let board = ServedBoard::simple();
    let runner = board.runner("laptop");
    board.add_card("Add a greeting", "Next up");
    let job = runner.claim("implement");
    let mut terminal = board.terminal();
    terminal.set("JOB_TOKEN", job.token());
    terminal.run(
        r#"
        relay answer 1 "Yes"
        RELAY_API_KEY=$JOB_TOKEN relay approve 1
        RELAY_API_KEY=$JOB_TOKEN relay needs-input 1 "In which language?"
        "#,
    );
    job.finish(20, "{outcome: 'needs_input', session_id: 'first'}");
    terminal.run(
        r#"
        relay why 1
        relay retry 1
        relay answer 1 "In French." --question 1
        relay answer 1 "In French."
        "#,
    );
    runner.claim("implement");
    terminal.run(
        r#"
        # The agent is at work again.
        relay steer 1 "Use the informal word."
        relay card 1
        relay create "Not begun"
        relay steer 2 "Be brief."
        "#,
    );
    assert_transcript!(terminal);
}

#[test]
fn talking_to_an_agent() {
    let board = ServedBoard::simple();
    board.add_card("Add a greeting", "Backlog");
    let mut terminal = board.terminal();
    terminal.run(
        r#"
        relay talk 1
        relay talk 1 "What is this for?"
        # A runner connects.
        "#,
    );
    let runner = board.runner("laptop");
    std::thread::scope(|threads| {
        let reply = "{outcome: 'done', detail: 'It greets people.'}";
        threads.spawn(|| runner.claim("talk").finish(5, reply));
        terminal.run(r#"relay talk 1 "What is this for?""#);
    });
    terminal.run("relay talk 1 --stop");
    board.api.post("/api/cards/1/talk", json!({"prompt": "And who asked for it?"})).data();
    terminal.run(
        r#"
        # Another question has been put, on the card's page.
        relay talk 1 "Well?"
        relay talk 1 --stop
        relay talk 1
        "#,
    );
    assert_transcript!(terminal);
}

#[test]
fn taking_a_card_over() {
    let board = ServedBoard::simple();
    let _runner = board.runner("laptop");
    board.add_card("Add a greeting", "Next up");
    let mut terminal = board.terminal();
    terminal.run(
        "relay move 1 Backlog
        relay status 1 ready
        relay take 1
        relay why 1
        relay board
        relay runs 1
        relay own 1
        relay release 1
        relay move 1 Done
        ",
    );
    assert_transcript!(terminal);
}

#[test]
fn a_run_that_stops() {
    let board = ServedBoard::simple();
    let runner = board.runner("laptop");
    board.add_card("Add a greeting", "Next up");
    let mut terminal = board.terminal();
    terminal.run("relay retry 1");
    let fail_twice = || {
        for reason in ["There is no database.", "There is still no database."] {
            let report = format!("{{outcome: 'failed', detail: '{reason}', cost: 0.1}}");
            runner.claim("implement").finish(30, &report);
        }
    };
    fail_twice();
    terminal.run(
        r#"
        # The agent has failed twice.
        relay why 1
        relay advance 1
        relay retry 1 --at implemnet
        relay restart-stalled
        relay cancel 1 --reason "Wrong approach"
        relay cancel 1
        relay why 1
        relay board
        relay runs 1
        relay retry 1
        relay restart-stalled
        "#,
    );
    assert_transcript!(terminal);
}

#[test]
fn a_task_that_fails_with_a_long_output() {
    let board = ServedBoard::new(&template_with(flow(
        "build: {foreach: 'card.tasks'}",
        "start>build build.succeeded?remaining>build build.succeeded?exhausted>done",
    )));
    let runner = board.runner("laptop");
    board.add_card("Port the parser", "Next up");
    let mut terminal = board.terminal();
    terminal.run(
        r#"
        relay why 1
        relay tasks add 1 --task "Numbers" "" --task "Strings" ""
        relay answer 1 "They are there now."
        "#,
    );
    let output: String = (1..=20).map(|number| format!(r"\ncase {number} failed")).collect();
    let report = format!("{{outcome: 'failed', detail: '`make` exited with code 2.{output}'}}");
    runner.claim("build").finish(8, &report);
    terminal.run(
        "# The first task has failed.
        relay why 1
        relay runs 1
        relay advance 1
        relay tasks list 1
        ",
    );
    assert_transcript!(terminal);
}

#[test]
fn an_alarm() {
    let board = ServedBoard::simple();
    let runner = board.runner("laptop");
    board.add_card("Add a greeting", "Next up");
    runner.write_and_test("a1", "greeting.txt");
    let notice = json!({
        "runner": {"name": "laptop"}, "ref": "RLY-1", "git_sha": commit_id("a1"), "base": "main",
    });
    board.api.post("/api/node-jobs/alarm", notice).data();
    let mut terminal = board.terminal();
    terminal.run(
        "# The runner has found the card's commit on the base.
        relay inbox
        relay approve 1
        relay board
        relay wait 1
        relay acknowledge 1
        relay acknowledge 1
        relay card 1
        ",
    );
    assert_transcript!(terminal);
}

#[test]
fn two_cards_that_change_one_file() {
    let board = ServedBoard::simple();
    let runner = board.runner("laptop");
    board.add_card("Add a greeting", "Next up");
    runner.write_and_test("a1", "words.txt");
    board.add_card("Add a farewell", "Next up");
    runner.write_and_test("b2", "words.txt");
    board.sandbox.add_tool("script");
    let mut terminal = board.terminal();
    terminal.run(
        r#"
        relay why 1
        relay diff 1 --stat
        relay diff 1 --stat --since 0000000
        relay card 2
        # Colour is kept for what needs a person.
        CLICOLOR_FORCE=1 relay board | sed 's/\x1b/␛/g'
        TERM=xterm script -qec "relay diff 1 2> /dev/null" /dev/null | sed 's/\x1b/␛/g; s/\r$//'
        "#,
    );
    assert_transcript!(terminal);
}

//! A comment is stored with its code, reaches the agent with its id, and gets that agent's reply.

use relay::model::card::review_comment::ReviewComment;
use serde_json::{Value, json};

use crate::support::assert_has;
use crate::support::http::Api;
use crate::support::served_board::{ClaimedJob, ServedBoard};

fn comments(board: &ServedBoard) -> Vec<ReviewComment> {
    board.world.read(|tx| tx.card_view("1")).review_comments
}

fn as_job(board: &ServedBoard, job: &ClaimedJob) -> Api {
    board.api.with_key(&json!(job.token()))
}

fn text_of<'a>(job: &'a ClaimedJob, name: &str) -> &'a str {
    job.assignment["vars"][name].as_str().unwrap()
}

fn reject(board: &ServedBoard, body: Value) {
    board.api.post("/api/cards/1/reject", body).data();
    board.world.tick();
}

#[test]
fn comments_go_to_the_agent_with_their_code_and_only_it_replies() {
    let board = ServedBoard::simple();
    let runner = board.runner("laptop");
    board.add_card("Greet", "Next up");
    runner.write_and_test("a1", "a.txt");
    board.add_card("Other", "Next up");
    let mut others_job = runner.claim("implement");
    let sent = json!([
        {"path": "a.txt", "line": 2, "body": "Why another?"},
        {"path": "a.txt", "line": 2, "side": "LEFT", "body": "On no line of the diff"},
        {"path": "a.txt", "line": 1, "body": " "},
        {"path": "a.txt", "body": "On the file"},
    ]);
    reject(&board, json!({"note": "Nearly", "comments": sent}));
    let reply = |api: &Api, id: u32, body: &str| {
        api.call("PUT", &format!("/api/review-comments/{id}/reply"), &json!({"body": body}))
    };
    reply(&as_job(&board, &others_job), 1, "Not my card").refused(403, "forbidden");
    others_job.commit("f0", "b.txt");
    others_job.finish(1, "{outcome: 'needs_input'}");

    let mut job = runner.claim("implement");
    assert_has(
        text_of(&job, "guidance"),
        "CHANGES REQUESTED\nNearly\n\n\
         Comment 1 on a.txt:2: Why another?\n\
         It is about the last of these lines of the diff:\n```\n+One line\n+And another\n```\n\n\
         Comment 2 on a.txt:2 (before the change): On no line of the diff\n\n\
         Comment 3 on a.txt: On the file\n\n\
         Unless your step only checks the work, answer each comment",
    );
    let agent = as_job(&board, &job);
    reply(&agent, 1, " ").refused(422, "invalid");
    reply(&agent, 1, "A first try").data();
    reply(&agent, 1, "It is needed.").data();
    job.commit("b2", "a.txt");
    job.finish(1, "{outcome: 'succeeded'}");
    runner.claim("tests").finish(1, "{outcome: 'succeeded'}");
    board.world.pass(std::time::Duration::from_secs(1));
    reject(&board, json!({"note": "Once more"}));

    let job = runner.claim("implement");
    assert_has(text_of(&job, "discussion"), "```\nAn agent has replied: It is needed.");
    assert!(text_of(&job, "guidance").ends_with("CHANGES REQUESTED\nOnce more"));
    let agent = as_job(&board, &job);
    reply(&agent, 1, "I never said that.").refused(409, "conflict");
    reply(&agent, 3, "Late, but an answer.").data();
    let replies: Vec<_> = comments(&board).into_iter().map(|comment| comment.reply).collect();
    assert_eq!(json!(replies), json!(["It is needed.", null, "Late, but an answer."]));
}

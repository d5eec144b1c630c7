//! People choose a card's agent, and the agents that take over from it.

use crate::support::served_board::ServedBoard;
use crate::support::terminal::assert_transcript;

#[test]
fn choosing_an_agent_and_falling_back() {
    let board = ServedBoard::simple();
    let runner = board.runner_with("laptop", "{harnesses: ['claude-code', 'codex']}");
    board.add_card("Add a greeting", "Next up");
    runner.claim("implement").finish(
        60,
        "{outcome: 'blocked', refusal: 'usage', resume_at: 4102444800, detail: 'At its limit.'}",
    );
    let mut terminal = board.terminal();
    terminal.run(
        r#"
        relay why 1
        relay settings fallback_agents Codx
        relay settings fallback_agents Codex,Gemini
        "#,
    );
    terminal.set("JOB_TOKEN", runner.claim("implement").token());
    terminal.run(
        r#"
        relay card 1
        relay create "Add a farewell" --agent gemini --field agent
        relay assign 2 Codx
        relay assign 2 Codex
        relay assign 2 --clear
        # A job may change its card, but may not choose an agent.
        RELAY_API_KEY=$JOB_TOKEN relay assign 1 Gemini
        RELAY_API_KEY=$JOB_TOKEN relay create "An idea" --agent Gemini
        RELAY_API_KEY=$JOB_TOKEN relay create "An idea"
        relay cancel 1
        relay retry 1 --agent Gemini
        relay card 1 --field agent
        "#,
    );
    assert_transcript!(terminal);
}

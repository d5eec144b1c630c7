//! Which agent and runner a job gets: a card's own agent, and the board's fallbacks.

use serde_json::Value;

use super::board_cases;
use crate::support::{flow, template_with};

/// Two agent steps. The first has a model and an effort, and the second names its agent.
fn two_steps() -> Value {
    template_with(flow(
        "a: {type: 'agent', model: 'opus', effort: 'high'}, b: {type: 'agent', llm: 'Claude'}",
        "start>a a.succeeded>b b.succeeded>done",
    ))
}

board_cases! {
    a_cards_agent_replaces_the_default_but_not_a_nodes_own(two_steps()) "
        runner 1 claude-code codex
        new
        patch {agent: 'Nobody'} => !invalid
        patch {agent: 'codex'} => agent=Codex
        claim => harness=codex; model=none; effort=none
        a succeeded
        claim => harness=claude-code"

    without_a_fallback_a_limit_waits_and_why_names_the_idle_agent(two_steps()) "
        runner 1 claude-code codex
        new
        a blocked +refusal=usage +resume_in_1m => why=runner_rate_limited; because~Codex is idle
        => fix~relay settings fallback_agents \"Codex\"
        claim => claimed=none
        wait 1m
        claim => harness=claude-code; model=opus; session=session of a; handover=none"

    each_change_of_agent_frees_a_job_that_waits_for_a_reset(two_steps()) "
        runner 4 claude-code codex
        new
        a blocked +refusal=usage +resume_in_1m
        patch {agent: 'Codex'}
        claim => harness=codex; session=none; handover~Claude began this step
        new
        2: a blocked +refusal=usage +resume_in_1m
        2: retry-with Codex => reply~\"retries\":0
        claim => claimed=RLY-2 a; harness=codex
        new
        3: a blocked +refusal=usage +resume_in_1m
        settings {default_agent: 'Codex'}
        claim => claimed=RLY-3 a; harness=codex"

    a_fallback_goes_on_in_a_fresh_session_without_the_nodes_model(two_steps()) "
        runner 1 claude-code codex
        settings {fallback_agents: 'Gemini, Nobody'} => !invalid
        settings {fallback_agents: 'Gemini, Codex'}
        new
        claim => harness=claude-code; model=opus; effort=high
        a blocked +refusal=usage +resume_in_1m +commit
        claim => harness=codex; model=none; effort=none; session=none; handover~still in your tree
        => timeline~Codex takes over a, since Claude is at its usage limit."

    a_refusal_with_no_reset_falls_back_until_no_agent_is_left(two_steps()) "
        runner 1 claude-code codex gemini-cli
        settings {fallback_agents: 'Codex,Gemini'}
        new
        a blocked +refusal=auth => run=running
        claim => harness=codex
        a blocked +refusal=overload => run=running
        claim => harness=gemini-cli
        a blocked +refusal=usage => run=parked needs_input
        retry
        claim => harness=claude-code; session=none"

    a_fallbacks_failure_does_not_send_the_step_back_to_the_refused_agent(template_with(flow(
        "a: {type: 'agent', max_retries: 1}", "start>a a.succeeded>done"
    ))) "
        runner 1 claude-code codex
        settings {fallback_agents: 'Codex'}
        new
        a blocked +refusal=overload
        a failed
        claim => harness=codex"

    a_known_reset_is_waited_for_when_the_fallback_is_refused_too(two_steps()) "
        runner 1 claude-code codex
        settings {fallback_agents: 'Codex'}
        new
        a blocked +refusal=usage +resume_in_1m
        a blocked +refusal=billing => run=running; why=runner_rate_limited
        wait 1m
        claim => harness=claude-code; session=none; handover~Codex began this step"

    without_a_fallback_a_refusal_with_no_reset_asks_a_person(two_steps()) "
        runner 1 claude-code codex
        new
        a blocked +refusal=auth => run=parked needs_input; because~Codex was idle
        retry-with Codex
        claim => harness=codex"

    a_card_that_parked_on_a_refusal_goes_on_once_it_has_another_agent(two_steps()) "
        runner 4 claude-code codex
        new
        a blocked +refusal=auth => fix~relay assign RLY-1 \"Codex\"
        new
        2: a blocked +refusal=billing
        new
        3: a blocked Other trouble => fix!~relay assign
        wait 20m
        patch {agent: 'Claude'} => run=parked needs_input
        patch {agent: 'Codex'} => run=running
        claim => claimed=RLY-1 a; harness=codex; session=none
        2: settings {fallback_agents: 'Gemini'} => run=parked needs_input
        2: settings {fallback_agents: 'Gemini, Codex'} => run=running
        claim => claimed=RLY-2 a; harness=codex
        3: patch {agent: 'Codex'} => run=parked needs_input"

    a_card_whose_cli_is_missing_is_offered_the_other_agents(two_steps()) "
        runner 1 codex
        new
        patch {agent: 'Gemini'} => why=harness_missing
        => fix~relay assign RLY-1 NAME`, with one of: Claude, Codex"

    a_node_that_names_its_agent_does_not_fall_back(two_steps()) "
        runner 1 claude-code codex
        settings {fallback_agents: 'Codex'}
        new
        a succeeded
        b blocked +refusal=usage +resume_in_1m => why=runner_rate_limited
        claim => claimed=none"

    the_same_agent_on_another_runner_comes_before_a_fallback(two_steps()) "
        runner 1 claude-code codex
        settings {fallback_agents: 'Codex'}
        new
        claim
        @b runner 1 claude-code
        a blocked +refusal=usage +resume_in_1m
        claim => claimed=none
        @b claim => harness=claude-code; session=none; handover~another machine"

    talk_goes_to_the_cards_agent(two_steps()) "
        runner 1 claude-code codex
        new Backlog
        patch {agent: 'Codex'}
        talk Why?
        claim => harness=codex"
}

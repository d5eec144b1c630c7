//! What must hold of the database after every step. Each query finds the cards that break it.

pub const PROMISES: &[(&str, &str)] = &[
    // Agents. People give cards to Claude or Codex, so Gemini only ever works as a fallback.
    (
        "an agent falls back only after a refusal",
        "SELECT card_id FROM jobs JOIN attempts ON attempts.id = attempt_id
         WHERE jobs.state = 'claimed' AND agent = 'Gemini' AND refusals = '[]'",
    ),
    (
        "no job goes back to a CLI before the reset that it was told of",
        "SELECT card_id FROM jobs JOIN attempts ON attempts.id = attempt_id, json_each(refusals)
         WHERE jobs.state = 'claimed' AND value ->> 'harness' = harness
           AND value ->> 'runner_id' = runner_id
           AND unixepoch(value ->> 'resets_at') * 1000 > claimed_at",
    ),
    // Cards and runs.
    (
        "a card has one active run",
        "SELECT card_id FROM runs WHERE status IN ('running', 'parked')
         GROUP BY card_id HAVING count(*) > 1",
    ),
    (
        "a status is valid for its stage",
        "SELECT cards.id FROM cards JOIN stages ON stages.id = stage_id WHERE NOT CASE
             WHEN kind IN ('queue', 'done') THEN status IN ('ready', 'queued')
             WHEN kind = 'review' THEN status = 'in_review'
             ELSE status IN ('working', 'ready', 'needs_input', 'failed') END",
    ),
    (
        "a card shows the state of its active run",
        "SELECT card_id FROM runs JOIN cards ON cards.id = card_id
         WHERE finished_at IS NULL AND (archived OR NOT CASE parked_reason
             WHEN 'needs_input' THEN cards.status = 'needs_input' AND active_owner = 'ai'
             WHEN 'claimed' THEN active_owner = 'human'
             ELSE cards.status = 'working' AND active_owner IS NOT 'human' END)",
    ),
    (
        "a running run has a job",
        "SELECT card_id FROM runs WHERE (status = 'running' OR parked_reason = 'runner_gone')
         AND NOT EXISTS (SELECT 1 FROM jobs WHERE run_id = runs.id AND state IN ('queued', 'claimed'))",
    ),
    (
        "a run that has ended or been taken over has no job",
        "SELECT jobs.card_id FROM jobs JOIN runs ON runs.id = run_id
         WHERE state IN ('queued', 'claimed') AND (finished_at IS NOT NULL OR parked_reason = 'claimed')",
    ),
    (
        "a fan-out keeps to max_parallel",
        "SELECT card_id FROM fan_out_branches AS branch
         JOIN runs ON runs.id = branch.run_id
         JOIN attempts ON attempts.id = opened_by
         JOIN flow_versions ON flow_versions.key = flow_key AND version = flow_version,
         json_each(document, '$.nodes') AS node
         WHERE state IN ('running', 'parked') AND node.value ->> 'key' = node_key
         GROUP BY opened_by HAVING count(*) > node.value ->> 'max_parallel'",
    ),
    (
        "an attempt is open just as long as its job",
        "SELECT card_id FROM jobs JOIN attempts ON attempts.id = attempt_id
         WHERE (state IN ('queued', 'claimed')) != (finished_at IS NULL)",
    ),
    // Talk turns.
    (
        "a talk turn is open just as long as its job, and has a deadline until then",
        "SELECT jobs.card_id FROM jobs LEFT JOIN talk_turns ON job_id = id
         WHERE kind = 'talk' AND (
             job_id IS NULL
             OR (state IN ('queued', 'claimed')) != (ending IS NULL)
             OR (ending IS NULL AND coalesce(claim_by, lease_until) IS NULL))",
    ),
    (
        "a talk turn is given out once at most, and any reply is to its own message",
        "SELECT jobs.card_id FROM talk_turns JOIN jobs ON id = job_id
         WHERE claims > 1 OR (ending = 'done' AND reply IS NOT 'Re: ' || prompt)",
    ),
    // Evidence.
    (
        "experiments have one result each once their job is done, and none before",
        "SELECT card_id FROM measurements JOIN jobs ON id = job_id
         WHERE json_array_length(experiments) != iif(state = 'done', 2, 0)",
    ),
    (
        "only a runner that knows a kind of job is given one",
        "SELECT card_id FROM jobs JOIN runners ON runners.id = runner_id
         WHERE kind NOT IN ('node', 'talk') AND job_kinds = '[]'",
    ),
    // Previews.
    (
        "a preview is given out once at most, and has a deadline for as long as it is live",
        "SELECT jobs.card_id FROM jobs LEFT JOIN previews ON job_id = id
         WHERE kind = 'preview' AND (
             job_id IS NULL OR claims > 1
             OR (state IN ('queued', 'claimed')) != (ending IS NULL)
             OR (ending IS NULL AND coalesce(claim_by, lease_until) IS NULL))",
    ),
    // Workspaces.
    (
        "a card's workspace is its newest, and each earlier one has landed or been left by a rewind",
        "SELECT cards.id FROM cards JOIN workspaces ON card_id = cards.id
         WHERE cards.id NOT IN (SELECT of_card FROM tries) AND (
             workspace_id IS NULL OR workspaces.id > workspace_id
             OR (workspaces.id < workspace_id AND landed_sha IS NULL
                 AND workspaces.id NOT IN (SELECT left_id FROM rewinds)))",
    ),
    (
        "a workspace that a rewind has left has no approval, and never lands",
        "SELECT rewinds.card_id FROM rewinds JOIN workspaces ON id = left_id
         WHERE approved_sha IS NOT NULL OR landed_sha IS NOT NULL",
    ),
    (
        "a live job of a run is in the run's workspace, which is the card's",
        "SELECT cards.id FROM jobs JOIN runs ON runs.id = run_id JOIN cards ON cards.id = runs.card_id
         WHERE state IN ('queued', 'claimed')
           AND (jobs.workspace_id != runs.workspace_id OR runs.workspace_id != cards.workspace_id)",
    ),
    (
        "only a workspace's own runner works in its tree",
        "SELECT jobs.card_id FROM jobs JOIN workspaces ON workspaces.id = workspace_id
         WHERE state IN ('queued', 'claimed') AND state = 'claimed' AND isolation = 'exclusive'
           AND jobs.runner_id IS NOT workspaces.runner_id",
    ),
    (
        "a runner that names no clones has only workspaces on its own base",
        "SELECT card_id FROM workspaces JOIN runners ON runners.id = runner_id
         WHERE landed_sha IS NULL AND workspaces.base IS NOT runners.repos ->> '$[0].base'
           AND clones IS NULL AND workspaces.base IS NOT NULL AND parent_id IS NULL",
    ),
    (
        "a workspace's head was sent by one of its own jobs, or is where a rewind went",
        "SELECT card_id FROM workspaces WHERE head_sha IS NOT NULL AND NOT EXISTS (
             SELECT 1 FROM checkpoints WHERE workspace_id = id AND git_sha = head_sha
             UNION SELECT 1 FROM rewinds WHERE workspace_id = id AND git_sha = head_sha)",
    ),
    // Tries.
    (
        "a card with open tries has no run, no approval and no landing, and is on the board",
        "SELECT card.id FROM tries JOIN cards AS one ON one.id = tries.card_id AND NOT one.archived
         JOIN cards_with_workspaces AS card ON card.id = of_card
         WHERE card.archived OR card.is_finished OR card.landed_sha IS NOT NULL
            OR card.status NOT IN ('working', 'in_review', 'needs_input')
            OR (card.approved_sha IS NOT NULL AND card.approved_sha IS NOT card.head_sha)
            OR EXISTS (SELECT 1 FROM runs WHERE runs.card_id = card.id AND finished_at IS NULL)",
    ),
    (
        "a card waits for a pick just when none of its open tries is under way",
        "SELECT card.id FROM tries JOIN cards AS one ON one.id = tries.card_id AND NOT one.archived
         JOIN cards AS card ON card.id = of_card GROUP BY card.id
         HAVING (card.status = 'working') != max(one.status IN ('working', 'needs_input')
             OR (one.status = 'ready' AND one.id NOT IN (SELECT card_id FROM runs)))",
    ),
    (
        "no try is approved or done",
        "SELECT card_id FROM workspaces WHERE card_id < 0 AND approved_sha IS NOT NULL
         UNION SELECT id FROM cards WHERE id < 0 AND (is_finished OR status = 'in_review')",
    ),
    (
        "a workspace is held by one card or try, with its runs",
        "SELECT runs.card_id FROM runs JOIN workspaces ON workspaces.id = workspace_id
         WHERE runs.card_id != workspaces.card_id
         UNION SELECT id FROM cards_with_workspaces
         WHERE card_id != id AND id NOT IN (SELECT card_id FROM tries WHERE is_picked)",
    ),
    (
        "a try runs only on its own agent",
        "SELECT card_id FROM jobs JOIN attempts ON attempts.id = attempt_id
         WHERE card_id < 0 AND jobs.state = 'claimed' AND agent = 'Gemini'",
    ),
    // Stacks and reverts.
    (
        "a card that has begun is in the repository of a parent that has not landed",
        "SELECT child.id FROM cards_with_workspaces AS child
         JOIN cards_with_workspaces AS parent ON parent.id = child.parent_id
         WHERE (child.id > 0 OR NOT child.archived) AND child.landed_sha IS NULL AND parent.landed_sha IS NULL
           AND child.repo_id != parent.repo_id",
    ),
    (
        "a card has one restack at a time",
        "SELECT card_id FROM jobs WHERE kind = 'restack' AND state IN ('queued', 'claimed')
         GROUP BY card_id HAVING count(*) > 1",
    ),
    (
        "an approved commit is one that a person saw, a clean restack of that, or a revert",
        "WITH RECURSIVE seen (workspace_id, git_sha) AS (
             SELECT workspace_id, git_sha FROM reviews
             UNION SELECT restacks.workspace_id, new_sha FROM restacks
             JOIN seen ON seen.workspace_id = restacks.workspace_id AND git_sha = old_sha
             WHERE ending = 'clean')
         SELECT card_id FROM workspaces
         WHERE approved_sha IS NOT NULL AND card_id NOT IN (SELECT card_id FROM reverts)
           AND NOT EXISTS (SELECT 1 FROM seen WHERE workspace_id = id AND git_sha = approved_sha)",
    ),
    (
        "a revert that has landed has taken its original's landing away",
        "SELECT reverts.card_id FROM reverts
         JOIN workspaces AS own ON own.card_id = reverts.card_id AND own.landed_sha IS NOT NULL
         WHERE is_urgent OR original_id IN (SELECT workspace_id FROM cards WHERE id > 0)",
    ),
];

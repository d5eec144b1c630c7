-- name: get
SELECT * FROM jobs WHERE id = ?1;

-- name: of_attempt
SELECT * FROM jobs WHERE attempt_id = ?1;

-- name: with_token
SELECT * FROM jobs INDEXED BY leased_jobs WHERE lease_until IS NOT NULL AND token_hash = ?1;

-- name: insert
INSERT INTO jobs (
    id, kind, card_id, workspace_id, state, not_before, claim_by,
    attempt_id, run_id, fan_out_branch_id, isolation, node_type, llm, refusals
) VALUES (
    :id, :kind, :card_id, :workspace_id, :state, :not_before, :claim_by,
    :attempt_id, :run_id, :fan_out_branch_id, :isolation, :node_type, :llm, :refusals
);

-- name: save
UPDATE jobs
SET state = :state, not_before = :not_before, claim_by = :claim_by, claims = :claims, outages = :outages,
    runner_id = :runner_id, claim_seq = :claim_seq, claimed_at = :claimed_at,
    lease_hash = :lease_hash, lease_until = :lease_until, token_hash = :token_hash
WHERE id = :id;

-- name: live_in_run
SELECT * FROM jobs WHERE run_id = ?1 AND state IN ('queued', 'claimed') ORDER BY number;

-- name: live_outside_runs
SELECT * FROM jobs WHERE run_id IS NULL AND state IN ('queued', 'claimed');

-- name: live
-- Urgent reverts come first, then cards nearer to Done, and then the oldest run. ?1 may name one card.
SELECT jobs.*, workspace_locations.*,
       cards.stage_id,
       cards.agent AS card_agent,
       (SELECT harness FROM attempts WHERE id = attempt_id AND jobs.state = 'claimed') AS started_harness,
       EXISTS (SELECT 1 FROM reverts WHERE card_id = cards.id AND is_urgent) AS is_urgent,
       runs.pinned IS TRUE AS run_is_pinned,
       runs.runner_gone_at IS NOT NULL AS has_lost_its_runner,
       EXISTS (SELECT 1 FROM alarms
               WHERE card_id = coalesce((SELECT of_card FROM tries WHERE tries.card_id = cards.id), cards.id)
                 AND NOT is_acknowledged) AS has_an_alarm,
       EXISTS (SELECT 1 FROM jobs AS old
               WHERE old.card_id = jobs.card_id AND old.lease_until IS NOT NULL
                 AND old.state = 'revoked'
                 AND (old.kind = jobs.kind
                      OR (old.kind IN ('node', 'terminal') AND jobs.kind IN ('node', 'terminal')))
       ) AS behind_a_stopping_job
FROM jobs INDEXED BY live_jobs
CROSS JOIN cards ON cards.id = jobs.card_id
CROSS JOIN workspace_locations ON located_id = jobs.workspace_id
CROSS JOIN stages ON stages.id = cards.stage_id
LEFT JOIN runs ON runs.id = jobs.run_id
WHERE jobs.state IN ('queued', 'claimed') AND (?1 IS NULL OR jobs.card_id = ?1)
ORDER BY is_urgent DESC, stages.position DESC, run_id, number;

-- name: first_card_in_a_plain_line
-- The card of the first queued job in the order above, if all are nodes and no revert is urgent.
SELECT jobs.card_id FROM jobs INDEXED BY live_jobs
CROSS JOIN cards ON cards.id = jobs.card_id
CROSS JOIN stages ON stages.id = cards.stage_id
WHERE state IN ('queued', 'claimed') AND state = 'queued'
  AND NOT EXISTS (
      SELECT 1 FROM jobs INDEXED BY live_jobs
      WHERE state IN ('queued', 'claimed') AND state = 'queued' AND run_id IS NULL
  )
  AND NOT EXISTS (
      SELECT 1 FROM jobs INDEXED BY live_jobs CROSS JOIN reverts ON reverts.card_id = jobs.card_id
      WHERE state IN ('queued', 'claimed') AND is_urgent
  )
ORDER BY stages.position DESC, run_id, number LIMIT 1;

-- name: is_any_queued
SELECT EXISTS (
    SELECT 1 FROM jobs INDEXED BY live_jobs WHERE state IN ('queued', 'claimed') AND state = 'queued'
);

-- name: leased
SELECT * FROM jobs INDEXED BY leased_jobs WHERE lease_until IS NOT NULL;

-- name: leased_to
SELECT * FROM jobs INDEXED BY leased_jobs WHERE lease_until IS NOT NULL AND runner_id = ?1;

-- name: next_deadline
SELECT min(deadline) FROM (
    SELECT lease_until AS deadline FROM jobs INDEXED BY leased_jobs WHERE lease_until IS NOT NULL
    UNION ALL
    SELECT not_before FROM jobs INDEXED BY live_jobs WHERE state IN ('queued', 'claimed')
    UNION ALL
    SELECT claim_by FROM jobs INDEXED BY live_jobs WHERE state IN ('queued', 'claimed')
    UNION ALL
    SELECT runner_gone_at + ?1 FROM runs WHERE runner_gone_at IS NOT NULL
    UNION ALL
    SELECT next_at FROM triggers
);

-- name: last_in_the_tree
-- The latest claim in the workspace ?2, by the runner ?3 or by any, and the commit that it reported.
SELECT runner_id, git_sha FROM (
    SELECT jobs.runner_id, attempts.git_sha, claimed_at, jobs.number FROM runs
    CROSS JOIN attempts ON attempts.run_id = runs.id
    CROSS JOIN jobs ON attempt_id = attempts.id
    WHERE runs.card_id = ?1 AND runs.workspace_id = ?2 AND jobs.isolation = 'exclusive'
    UNION ALL
    SELECT jobs.runner_id, terminals.git_sha, claimed_at, jobs.number FROM terminals
    CROSS JOIN jobs ON jobs.id = job_id
    WHERE terminals.workspace_id = ?2 AND start_sha IS NOT NULL
)
WHERE runner_id = coalesce(?3, runner_id)
ORDER BY claimed_at DESC, number DESC LIMIT 1;

-- name: final_refusals
SELECT final_refusals FROM jobs WHERE id = ?1;

-- name: save_final_refusals
UPDATE jobs SET final_refusals = ?2 WHERE id = ?1;

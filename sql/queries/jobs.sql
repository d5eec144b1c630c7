-- name: get
SELECT * FROM jobs WHERE id = ?1;

-- name: of_execution
SELECT * FROM jobs WHERE execution_id = ?1;

-- name: with_token
SELECT * FROM jobs INDEXED BY leased_jobs WHERE lease_until IS NOT NULL AND token_hash = ?1;

-- name: insert
INSERT INTO jobs (execution_id, id, run_id, branch_id, card_id, state, isolation, node_type, llm, not_before)
VALUES (:execution_id, :id, :run_id, :branch_id, :card_id, :state, :isolation, :node_type, :llm, :not_before);

-- name: save
UPDATE jobs
SET state = :state, not_before = :not_before, runner_id = :runner_id, claim_seq = :claim_seq,
    claimed_at = :claimed_at, lease_hash = :lease_hash, lease_until = :lease_until,
    token_hash = :token_hash, claims = :claims, outages = :outages
WHERE execution_id = :execution_id;

-- name: live_in_run
SELECT * FROM jobs WHERE run_id = ?1 AND state IN ('queued', 'claimed') ORDER BY execution_id;

-- name: live
-- In the order of claiming: cards nearer to Done first, then the oldest run.
SELECT jobs.*,
       cards.runner_id AS holder,
       NOT runs.pinned AND (cards.git_sha IS NULL OR EXISTS (SELECT 1 FROM checkpoints
           WHERE card_id = cards.id AND git_sha = cards.git_sha AND is_portable)) AS is_portable,
       runs.runner_gone_at IS NOT NULL AS has_lost_its_runner,
       EXISTS (SELECT 1 FROM alarms WHERE card_id = cards.id AND NOT is_acknowledged) AS has_an_alarm,
       EXISTS (SELECT 1 FROM jobs AS old
               WHERE old.card_id = jobs.card_id AND old.lease_until IS NOT NULL
                 AND old.state = 'revoked') AS behind_a_stopping_job
FROM jobs INDEXED BY one_live_job_in_a_strand
CROSS JOIN cards ON cards.id = jobs.card_id
CROSS JOIN runs ON runs.id = jobs.run_id
CROSS JOIN stages ON stages.id = cards.stage_id
WHERE jobs.state IN ('queued', 'claimed')
ORDER BY stages.position DESC, run_id, execution_id;

-- name: has_queued_work
SELECT EXISTS (SELECT 1 FROM jobs INDEXED BY one_live_job_in_a_strand
               WHERE state IN ('queued', 'claimed') AND state = 'queued')
    OR EXISTS (SELECT 1 FROM talk_turns INDEXED BY one_live_turn_on_a_card
               WHERE status IN ('queued', 'claimed') AND status = 'queued');

-- name: leased
SELECT * FROM jobs INDEXED BY leased_jobs WHERE lease_until IS NOT NULL;

-- name: leased_to
SELECT * FROM jobs INDEXED BY leased_jobs WHERE lease_until IS NOT NULL AND runner_id = ?1;

-- name: next_deadline
SELECT min(deadline) FROM (
    SELECT lease_until AS deadline FROM jobs INDEXED BY leased_jobs WHERE lease_until IS NOT NULL
    UNION ALL
    SELECT not_before FROM jobs INDEXED BY one_live_job_in_a_strand WHERE state IN ('queued', 'claimed')
    UNION ALL
    SELECT lease_until FROM talk_turns INDEXED BY one_live_turn_on_a_card WHERE status IN ('queued', 'claimed')
    UNION ALL
    SELECT runner_gone_at + ?1 FROM runs WHERE runner_gone_at IS NOT NULL
    UNION ALL
    SELECT next_at FROM triggers
);

-- name: last_in_the_cards_tree
-- The latest claim of the card's, by one runner or by any, and the commit that it reported.
SELECT jobs.runner_id, executions.git_sha
FROM runs CROSS JOIN executions ON executions.run_id = runs.id CROSS JOIN jobs ON execution_id = executions.id
WHERE runs.card_id = ?1 AND jobs.isolation = 'exclusive' AND jobs.runner_id = coalesce(?2, jobs.runner_id)
ORDER BY claimed_at DESC, execution_id DESC LIMIT 1;

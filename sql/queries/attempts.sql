-- name: get
SELECT * FROM attempts WHERE id = ?1;

-- name: of_run
SELECT id, run_id, fan_out_branch_id, node_key, node_type, visit, number, task_id, question, outcome,
       signature, edge, start_sha, git_sha, no_changes, session_id, cost, tokens, session_spend,
       resume_at, runner, agent, harness, check_exit, artifact, queued_at, started_at, finished_at,
       failure_code, prose_bytes
FROM attempts WHERE run_id = ?1 ORDER BY id;

-- name: visits
SELECT coalesce(max(visit), 0) FROM attempts WHERE run_id = ?1 AND node_key = ?2;

-- name: text
SELECT findings, prior_detail, detail FROM attempts WHERE id = ?1;

-- name: insert
INSERT INTO attempts (
    run_id, fan_out_branch_id, node_key, node_type, visit, number, task_id, start_sha, no_changes,
    session_id, session_spend, queued_at
) VALUES (
    :run_id, :fan_out_branch_id, :node_key, :node_type, :visit, :number, :task_id, :start_sha, :no_changes,
    :session_id, :session_spend, :queued_at
);

-- name: save
UPDATE attempts
SET question = :question, outcome = :outcome, signature = :signature, edge = :edge,
    start_sha = :start_sha, git_sha = :git_sha, no_changes = :no_changes, session_id = :session_id,
    cost = :cost, tokens = :tokens, session_spend = :session_spend, resume_at = :resume_at,
    runner = :runner, started_at = :started_at, finished_at = :finished_at,
    agent = :agent, harness = :harness, check_exit = :check_exit, artifact = :artifact,
    failure_code = :failure_code, prose_bytes = :prose_bytes
WHERE id = :id;

-- name: save_edge
UPDATE attempts SET edge = ?2 WHERE id = ?1;

-- name: save_text
UPDATE attempts SET findings = ?2, prior_detail = ?3, detail = ?4 WHERE id = ?1;

-- name: has_committed
SELECT EXISTS (
    SELECT 1 FROM runs JOIN attempts ON run_id = runs.id
    WHERE card_id = ?1 AND workspace_id = ?2 AND node_key = ?3 AND task_id IS ?4
      AND git_sha IS NOT NULL AND git_sha IS NOT start_sha
);

-- name: agents_and_nodes
SELECT attempts.agent, node_key FROM runs CROSS JOIN attempts ON run_id = runs.id
WHERE runs.card_id = ?1 AND attempts.agent IS NOT NULL
GROUP BY attempts.agent, node_key ORDER BY min(attempts.id);

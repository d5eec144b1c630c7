-- name: get
SELECT * FROM executions WHERE id = ?1;

-- name: of_run
SELECT id, run_id, branch_id, node_key, node_type, visit, attempt, task_id, question, outcome,
       signature, edge, start_sha, git_sha, no_changes, session_id, cost, tokens, session_spend,
       resume_at, runner, queued_at, started_at, finished_at,
    agent, harness, check_exit, artifact
FROM executions WHERE run_id = ?1 ORDER BY id;

-- name: visits
SELECT coalesce(max(visit), 0) FROM executions WHERE run_id = ?1 AND node_key = ?2;

-- name: text
SELECT findings, prior_detail, detail FROM executions WHERE id = ?1;

-- name: insert
INSERT INTO executions (run_id, branch_id, node_key, node_type, visit, attempt, task_id, start_sha,
                        no_changes, session_id, session_spend, queued_at)
VALUES (:run_id, :branch_id, :node_key, :node_type, :visit, :attempt, :task_id, :start_sha,
        :no_changes, :session_id, :session_spend, :queued_at);

-- name: save
UPDATE executions
SET question = :question, outcome = :outcome, signature = :signature, edge = :edge,
    start_sha = :start_sha, git_sha = :git_sha, no_changes = :no_changes, session_id = :session_id,
    cost = :cost, tokens = :tokens, session_spend = :session_spend, resume_at = :resume_at,
    runner = :runner, started_at = :started_at, finished_at = :finished_at,
    agent = :agent, harness = :harness, check_exit = :check_exit, artifact = :artifact
WHERE id = :id;

-- name: save_edge
UPDATE executions SET edge = ?2 WHERE id = ?1;

-- name: save_text
UPDATE executions SET findings = ?2, prior_detail = ?3, detail = ?4 WHERE id = ?1;

-- name: has_committed
SELECT EXISTS (
    SELECT 1 FROM runs JOIN executions ON run_id = runs.id
    WHERE card_id = ?1 AND node_key = ?2 AND task_id IS ?3
      AND runs.id > (SELECT reopened_after_run FROM cards WHERE cards.id = ?1)
      AND git_sha IS NOT NULL AND git_sha IS NOT start_sha
);

-- name: past
SELECT branch_id, node_key, node_type, visit, task_id, outcome, git_sha, agent, cost, tokens, queued_at, started_at, finished_at
FROM executions WHERE run_id = ?1 ORDER BY id;

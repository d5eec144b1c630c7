-- name: get
SELECT * FROM terminals WHERE job_id = ?1;

-- name: latest
SELECT * FROM terminals WHERE workspace_id = ?1 ORDER BY rowid DESC LIMIT 1;

-- name: unanswered
SELECT * FROM terminals
WHERE workspace_id = ?1 AND start_sha IS NOT NULL AND attempt_id IS NULL
ORDER BY rowid;

-- name: to_tell_of
-- An attempt that was cut short may not have read its prompt.
SELECT terminals.* FROM terminals LEFT JOIN attempts ON attempts.id = attempt_id
WHERE workspace_id = ?1 AND terminals.start_sha IS NOT NULL
  AND (outcome IS NULL OR outcome IN ('blocked', 'lost', 'steered'))
ORDER BY terminals.rowid;

-- name: entered
SELECT * FROM terminals WHERE workspace_id = ?1 AND start_sha IS NOT NULL ORDER BY rowid;

-- name: with_work_in_the_tree
SELECT * FROM terminals INDEXED BY terminals_with_work_in_the_tree
WHERE work = 'in_the_tree' AND start_sha IS NOT NULL ORDER BY workspace_id;

-- name: is_any_before
SELECT EXISTS (SELECT 1 FROM terminals WHERE attempt_id = ?1 AND start_sha != ?2);

-- name: insert
INSERT INTO terminals (job_id, workspace_id, runner_id, author, mode, session_spend, created_at)
VALUES (:job_id, :workspace_id, :runner_id, :author, :mode, :session_spend, :created_at);

-- name: save
UPDATE terminals
SET ending = :ending, detail = :detail, folder = :folder, start_sha = :start_sha, git_sha = :git_sha,
    loose = :loose, harness = :harness, session_id = :session_id,
    session_spend = :session_spend, attempt_id = :attempt_id
WHERE job_id = :job_id;

-- name: take_in
UPDATE terminals SET work = 'taken_in', taken_in_sha = ?2, taken_in_at = ?3
WHERE workspace_id = ?1 AND work = 'in_the_tree' AND ending IS NOT NULL;

-- name: leave_behind
UPDATE terminals SET work = 'left_behind' WHERE workspace_id = ?1 AND work = 'in_the_tree';

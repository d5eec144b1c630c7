-- name: get
SELECT measurements.* FROM workspaces CROSS JOIN measurements ON workspace_id = id
WHERE card_id = ?1 AND git_sha = ?2 ORDER BY id DESC LIMIT 1;

-- name: of_job
SELECT * FROM measurements WHERE job_id = ?1;

-- name: save
INSERT OR REPLACE INTO measurements (workspace_id, git_sha, tests, job_id, experiments)
VALUES (:workspace_id, :git_sha, :tests, :job_id, :experiments);

-- name: has_recent_counts
SELECT EXISTS (
    SELECT 1 FROM (SELECT tests FROM measurements ORDER BY workspace_id DESC LIMIT 10)
    WHERE tests ->> 'card' IS NOT NULL
);

-- name: red_checks
SELECT count(*) FROM runs CROSS JOIN attempts ON run_id = runs.id
WHERE card_id = ?1 AND workspace_id = ?2 AND outcome = 'failed'
  AND (node_type = 'gate' OR check_exit != 0);

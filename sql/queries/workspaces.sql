-- name: get
SELECT id AS workspace_id, * FROM workspaces WHERE id = ?1;

-- name: insert
INSERT INTO workspaces (card_id, repo_id) VALUES (?1, ?2);

-- name: save
UPDATE workspaces
SET repo_id = :repo_id, base = :base, base_is_chosen = :base_is_chosen,
    parent_id = :parent_id, parent_sha = :parent_sha,
    branch = :branch, branch_origin = :branch_origin, start_sha = :start_sha,
    head_sha = :head_sha, approved_sha = :approved_sha, reviewed_sha = :reviewed_sha,
    remote_sha = :remote_sha, landed_sha = :landed_sha, pr_url = :pr_url, runner_id = :runner_id,
    wants_its_tree_released = :wants_its_tree_released
WHERE id = :workspace_id;

-- name: location
SELECT * FROM workspace_locations WHERE located_id = ?1;

-- name: other_card_on_branch
SELECT card_id FROM workspaces WHERE branch = ?1 AND landed_sha IS NULL AND repo_id = ?2 AND id != ?3;

-- name: unlanded_on_runner
SELECT id AS workspace_id, * FROM workspaces WHERE runner_id = ?1 AND landed_sha IS NULL;

-- name: unlanded_without_a_runner
SELECT workspaces.id AS workspace_id, workspaces.*
FROM stages
CROSS JOIN cards ON cards.stage_id = stages.id AND archived = 0
CROSS JOIN workspaces ON workspaces.id = cards.workspace_id
WHERE landed_sha IS NULL AND runner_id IS NULL AND repo_id = ?1 AND base = ?2;

-- name: landed_with_an_active_run_on_runner
SELECT workspaces.id AS workspace_id, workspaces.*
FROM runs INDEXED BY one_active_run_on_a_card
CROSS JOIN workspaces ON workspaces.id = runs.workspace_id
WHERE runs.finished_at IS NULL AND workspaces.runner_id = ?1 AND landed_sha IS NOT NULL;

-- name: with_commits_only_on_a_runner
-- Cards' current workspaces, whose commits the board has no copy of.
SELECT workspaces.id AS workspace_id, workspaces.*
FROM workspaces INDEXED BY unlanded_workspaces_by_runner
CROSS JOIN workspace_locations ON located_id = workspaces.id
CROSS JOIN cards ON cards.id = card_id AND cards.workspace_id = workspaces.id
WHERE runner_id IS NOT NULL AND landed_sha IS NULL AND NOT commits_are_portable
ORDER BY card_id;

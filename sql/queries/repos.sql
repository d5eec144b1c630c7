-- name: all
SELECT *, id IS (SELECT min(id) FROM repos WHERE NOT is_removed) AS is_first FROM repos ORDER BY id;

-- name: insert
INSERT INTO repos (name) VALUES ('');

-- name: save
UPDATE repos
SET name = :name, folder = :folder, base = :base, base_is_chosen = :base_is_chosen,
    commands = :commands, identity = :identity, is_removed = :is_removed
WHERE id = :id;

-- name: commits_on_the_base
-- Some of the oldest and the newest, since a clone may be shallow or out of date.
WITH sample AS (
    SELECT id, landed_sha FROM workspaces WHERE id <= 10 AND repo_id = ?1
    UNION SELECT id, landed_sha FROM workspaces WHERE id > (SELECT max(id) FROM workspaces) - 50 AND repo_id = ?1
)
SELECT landed_sha FROM sample WHERE landed_sha IS NOT NULL
UNION SELECT base_sha FROM sample CROSS JOIN checkpoints ON workspace_id = sample.id;

-- name: open_cards
SELECT cards.id FROM stages CROSS JOIN cards_with_workspaces AS cards ON cards.stage_id = stages.id
WHERE (kind != 'done' OR stages.parent_id IS NOT NULL) AND repo_id = ?1 AND NOT archived AND NOT is_finished
  AND cards.id > 0
ORDER BY cards.id;

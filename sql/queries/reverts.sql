-- name: of_card
SELECT * FROM reverts WHERE card_id = ?1;

-- name: of_original
SELECT reverts.* FROM workspaces CROSS JOIN reverts ON original_id = workspaces.id
WHERE workspaces.card_id = ?1 ORDER BY reverts.card_id;

-- name: save
INSERT OR REPLACE INTO reverts (card_id, original_id, author, reason, is_urgent, successor_id)
VALUES (:card_id, :original_id, :author, :reason, :is_urgent, :successor_id);

-- name: end_the_urgency
UPDATE reverts SET is_urgent = 0 WHERE card_id = ?1 AND is_urgent;

-- name: landed_as
SELECT id AS workspace_id, * FROM workspaces WHERE landed_sha = ?1;

-- name: made_with_git
SELECT git_sha FROM git_reverts WHERE workspace_id = ?1 LIMIT 1;

-- name: note_one_made_with_git
INSERT OR IGNORE INTO git_reverts (workspace_id, git_sha) VALUES (?1, ?2) RETURNING workspace_id;

-- name: change_blob
SELECT change_blob FROM checkpoints WHERE card_id = ?1 AND git_sha = ?2;

-- name: save
INSERT OR REPLACE INTO checkpoints (card_id, git_sha, change_blob, created_at) VALUES (?1, ?2, ?3, ?4);

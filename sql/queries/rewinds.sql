-- name: into
SELECT * FROM rewinds WHERE workspace_id = ?1;

-- name: of_card
SELECT * FROM rewinds WHERE card_id = ?1 ORDER BY workspace_id;

-- name: latest
SELECT * FROM rewinds ORDER BY workspace_id DESC LIMIT 1;

-- name: insert
INSERT INTO rewinds (
    workspace_id, card_id, run_id, left_id, attempt_id, source_id, git_sha, carrier_sha, is_portable,
    entry_id, kept_until, guidance_since, consequences, created_at
) VALUES (
    :workspace_id, :card_id, :run_id, :left_id, :attempt_id, :source_id, :git_sha, :carrier_sha,
    :is_portable, :entry_id, :kept_until, :guidance_since, :consequences, :created_at
);

-- name: remove_replies
UPDATE review_comments SET reply = NULL WHERE card_id = ?1 AND entry_id = ?2;

-- name: checkpoints_before
SELECT * FROM checkpoints WHERE workspace_id = ?1 AND attempt_id < ?2;

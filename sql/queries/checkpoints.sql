-- name: get
-- Here and below, a commit is looked for in each of the card's workspaces, the newest first.
SELECT checkpoints.* FROM workspaces CROSS JOIN checkpoints ON workspace_id = id
WHERE card_id = ?1 AND git_sha = ?2 ORDER BY id DESC LIMIT 1;

-- name: change_blob
SELECT change_blob FROM workspaces CROSS JOIN checkpoints ON workspace_id = id
WHERE card_id = ?1 AND git_sha = ?2 ORDER BY id DESC LIMIT 1;

-- name: same_change_as
SELECT same_change_as FROM workspaces CROSS JOIN checkpoints ON workspace_id = id
WHERE card_id = ?1 AND git_sha = ?2 AND same_change_as IS NOT NULL ORDER BY id DESC LIMIT 1;

-- name: has_patch
SELECT EXISTS (
    SELECT 1 FROM workspaces CROSS JOIN checkpoints ON workspace_id = workspaces.id, json_each(patch_blobs)
    WHERE card_id = ?1 AND value = ?2
);

-- name: save
INSERT OR REPLACE INTO checkpoints (
    workspace_id, git_sha, base_sha, change_blob, bundle_blob, patch_blobs, same_change_as,
    is_portable, created_at, paths
) VALUES (
    :workspace_id, :git_sha, :base_sha, :change_blob, :bundle_blob, :patch_blobs, :same_change_as,
    :is_portable, :created_at, :paths
);

-- name: paths_of_open_cards
SELECT cards.id, paths FROM stages
CROSS JOIN cards_with_workspaces AS cards ON stage_id = stages.id AND archived = 0
CROSS JOIN checkpoints ON checkpoints.workspace_id = cards.workspace_id AND git_sha = head_sha
WHERE stages.id != ?1 AND landed_sha IS NULL ORDER BY cards.id;

-- name: expire
-- Those of cards that landed before ?1, and those from before ?2 that their card has moved past.
DELETE FROM checkpoints WHERE EXISTS (
    SELECT 1 FROM workspaces CROSS JOIN cards ON cards.id = card_id
    WHERE workspaces.id = checkpoints.workspace_id AND CASE
        WHEN cards.workspace_id != workspaces.id THEN checkpoints.created_at < ?2
        WHEN landed_sha IS NOT NULL AND status_since < ?1 THEN 1
        ELSE checkpoints.created_at < ?2
            AND git_sha IS NOT head_sha AND git_sha IS NOT approved_sha AND git_sha IS NOT reviewed_sha
            AND git_sha NOT IN (SELECT git_sha FROM reviews WHERE reviews.workspace_id = workspaces.id)
    END
);

-- name: blobs_in_use
SELECT change_blob FROM checkpoints
UNION SELECT bundle_blob FROM checkpoints WHERE bundle_blob IS NOT NULL
UNION SELECT value FROM checkpoints, json_each(patch_blobs)
UNION SELECT sha256 FROM attachments;

-- name: base_checks
SELECT base_sha, passed, card_id = ?2 AS is_known_to_this_card FROM base_checks
WHERE command = ?1 ORDER BY rowid DESC LIMIT 100;

-- name: add_base_check
INSERT INTO base_checks (command, base_sha, card_id, passed) VALUES (?1, ?2, ?3, ?4);

-- name: get
SELECT * FROM checkpoints WHERE card_id = ?1 AND git_sha = ?2;

-- name: change_blob
SELECT change_blob FROM checkpoints WHERE card_id = ?1 AND git_sha = ?2;

-- name: same_change_as
SELECT same_change_as FROM checkpoints WHERE card_id = ?1 AND git_sha = ?2 AND same_change_as IS NOT NULL;

-- name: has_patch
SELECT EXISTS (SELECT 1 FROM checkpoints, json_each(patch_blobs) WHERE card_id = ?1 AND value = ?2);

-- name: save
INSERT OR REPLACE INTO checkpoints (card_id, git_sha, base_sha, change_blob, bundle_blob, patch_blobs,
                                    same_change_as, is_portable, created_at, paths)
VALUES (:card_id, :git_sha, :base_sha, :change_blob, :bundle_blob, :patch_blobs,
        :same_change_as, :is_portable, :created_at, :paths);

-- name: of_open_cards
SELECT checkpoints.* FROM stages
CROSS JOIN cards ON stage_id = stages.id AND archived = 0
CROSS JOIN checkpoints ON card_id = cards.id AND checkpoints.git_sha = cards.git_sha
WHERE stages.id != ?1 AND landed_sha IS NULL ORDER BY cards.id;

-- name: expire
-- Those of cards that landed before ?1, and those from before ?2 that their card has moved past.
DELETE FROM checkpoints WHERE EXISTS (
    SELECT 1 FROM cards WHERE id = card_id AND (
        (landed_sha IS NOT NULL AND status_since < ?1)
        OR (checkpoints.created_at < ?2 AND checkpoints.git_sha IS NOT cards.git_sha
            AND checkpoints.git_sha IS NOT approved_sha AND checkpoints.git_sha IS NOT reviewed_sha
            AND checkpoints.git_sha NOT IN (SELECT git_sha FROM reviews WHERE reviews.card_id = cards.id))
    )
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

-- name: get
-- Here and below, a commit is looked for in each of the card's workspaces, the newest first.
SELECT checkpoints.* FROM workspaces CROSS JOIN checkpoints ON workspace_id = id
WHERE card_id = ?1 AND git_sha = ?2 ORDER BY id DESC LIMIT 1;

-- name: commits
SELECT git_sha FROM workspaces CROSS JOIN checkpoints ON workspace_id = id WHERE card_id = ?1;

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
    UNION ALL
    SELECT 1 FROM workspaces CROSS JOIN commits_so_far ON workspace_id = workspaces.id, json_each(patch_blobs)
    WHERE card_id = ?1 AND value = ?2
);

-- name: steps
-- A checkpoint counts once a result has named its commit.
SELECT attempt_id, node_key, step_start_sha, checkpoints.git_sha FROM checkpoints
CROSS JOIN attempts ON attempts.id = attempt_id AND attempts.git_sha = checkpoints.git_sha
WHERE workspace_id = ?1 AND step_start_sha IS NOT NULL ORDER BY attempt_id;

-- name: so_far
SELECT commits_so_far.* FROM commits_so_far
CROSS JOIN jobs ON jobs.id = job_id AND jobs.lease_hash = commits_so_far.lease_hash
WHERE commits_so_far.workspace_id = ?1 AND state = 'claimed';

-- name: save_so_far
INSERT OR REPLACE INTO commits_so_far (
    workspace_id, job_id, lease_hash, git_sha, change_blob, patch_blobs, contents_blob
) VALUES (
    :workspace_id, :job_id, :lease_hash, :git_sha, :change_blob, :patch_blobs, :contents_blob
);

-- name: expire_so_far
DELETE FROM commits_so_far
WHERE NOT EXISTS (SELECT 1 FROM jobs WHERE jobs.id = job_id AND state = 'claimed');

-- name: save
INSERT OR REPLACE INTO checkpoints (
    workspace_id, git_sha, base_sha, change_blob, bundle_blob, patch_blobs, same_change_as,
    is_portable, created_at, paths, contents_blob, attempt_id, step_start_sha
) VALUES (
    :workspace_id, :git_sha, :base_sha, :change_blob, :bundle_blob, :patch_blobs, :same_change_as,
    :is_portable, :created_at, :paths, :contents_blob, :attempt_id, :step_start_sha
);

-- name: paths_of_open_cards
SELECT cards.id, paths FROM stages
CROSS JOIN cards_with_workspaces AS cards ON stage_id = stages.id AND archived = 0
CROSS JOIN checkpoints ON checkpoints.workspace_id = cards.workspace_id AND git_sha = head_sha
WHERE stages.id != ?1 AND cards.id > 0 AND landed_sha IS NULL AND repo_id = ?2 AND base IS ?3
ORDER BY cards.id;

-- name: expire
-- Those of cards that landed before ?1, and those from before ?2 that their card has moved past.
-- One with the change of a step stays until it is from before ?1, so that a late review has that too.
-- An open card keeps all that has not landed, since it may be rewound to any of it. The last commit
-- that a rewind left behind stays for as long as the card's own.
DELETE FROM checkpoints WHERE EXISTS (
    SELECT 1 FROM workspaces CROSS JOIN cards ON cards.id = card_id
    WHERE workspaces.id = checkpoints.workspace_id AND CASE
        WHEN landed_sha IS NULL AND NOT archived AND NOT is_finished THEN 0
        WHEN git_sha IS head_sha
            AND EXISTS (SELECT 1 FROM rewinds WHERE rewinds.card_id = cards.id AND left_id = workspaces.id)
            THEN is_finished AND status_since < ?1
        WHEN cards.workspace_id != workspaces.id THEN checkpoints.created_at < ?2
        WHEN landed_sha IS NOT NULL AND status_since < ?1 THEN 1
        ELSE checkpoints.created_at < ?2
            AND (step_start_sha IS NULL OR checkpoints.created_at < ?1)
            AND git_sha IS NOT head_sha AND git_sha IS NOT approved_sha AND git_sha IS NOT reviewed_sha
            AND git_sha NOT IN (SELECT git_sha FROM reviews WHERE reviews.workspace_id = workspaces.id)
    END
);

-- name: blobs_in_use
SELECT change_blob FROM checkpoints
UNION SELECT bundle_blob FROM checkpoints WHERE bundle_blob IS NOT NULL
UNION SELECT value FROM checkpoints, json_each(patch_blobs)
UNION SELECT contents_blob FROM checkpoints WHERE contents_blob IS NOT NULL
UNION SELECT change_blob FROM commits_so_far
UNION SELECT value FROM commits_so_far, json_each(patch_blobs)
UNION SELECT contents_blob FROM commits_so_far WHERE contents_blob IS NOT NULL
UNION SELECT sha256 FROM attachments;

-- name: base_checks
SELECT base_sha, passed, card_id = ?2 AS is_known_to_this_card FROM base_checks
WHERE command = ?1 ORDER BY rowid DESC LIMIT 100;

-- name: add_base_check
INSERT INTO base_checks (command, base_sha, card_id, passed) VALUES (?1, ?2, ?3, ?4);

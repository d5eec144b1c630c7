-- name: get
SELECT * FROM tries WHERE card_id = ?1;

-- name: of_card
SELECT * FROM tries WHERE of_card = ?1 ORDER BY number;

-- name: picked
SELECT card_id FROM tries WHERE is_picked;

-- name: open
-- A try is archived once its round has had a pick, or has been given up.
SELECT cards.* FROM tries CROSS JOIN cards_with_workspaces AS cards ON cards.id = tries.card_id
WHERE of_card = ?1 AND NOT archived ORDER BY number;

-- name: open_in_stage
SELECT id FROM cards WHERE stage_id = ?1 AND archived = 0 AND id < 0;

-- name: save
INSERT INTO tries (card_id, of_card, number, round, flow_key, is_picked)
VALUES (:card_id, :of_card, :number, :round, :flow_key, :is_picked)
ON CONFLICT (card_id) DO UPDATE SET is_picked = :is_picked;

-- name: insert_card
INSERT INTO cards (
    id, title, tag, stage_id, position, status, status_since, active_owner, archived, is_untrusted,
    budget_since, rejection, created_at
)
SELECT ?1, title, tag, ?3, 0, 'ready', ?4, 'ai', 0, is_untrusted, budget_since, rejection, ?4
FROM cards WHERE id = ?2;

-- name: leave_stage
UPDATE cards
SET stage_id = (
    SELECT card.stage_id FROM tries CROSS JOIN cards AS card ON card.id = of_card
    WHERE tries.card_id = cards.id
)
WHERE stage_id = ?1 AND id < 0;

-- name: give_the_workspace
UPDATE workspaces SET card_id = ?2 WHERE id = ?1;

-- name: give_its_runs
UPDATE runs SET card_id = ?3 WHERE workspace_id = ?1 AND card_id = ?2;

-- name: give_its_jobs
UPDATE jobs SET card_id = ?2 WHERE workspace_id = ?1 AND kind IN ('node', 'evidence');

-- name: give_its_drafts
UPDATE OR REPLACE draft_comments SET card_id = ?2 WHERE card_id = ?1;

-- name: copy_checkpoints
-- That of the commit ?3, and those of the commits that people have reviewed.
INSERT INTO checkpoints (
    workspace_id, git_sha, base_sha, change_blob, bundle_blob, patch_blobs, same_change_as,
    is_portable, created_at, paths, contents_blob
)
SELECT ?2, git_sha, base_sha, change_blob, bundle_blob, patch_blobs, same_change_as,
       is_portable, created_at, paths, contents_blob
FROM checkpoints
WHERE workspace_id = ?1
  AND (git_sha = ?3 OR git_sha IN (SELECT git_sha FROM reviews WHERE workspace_id = ?1));

-- name: copy_reviews
INSERT INTO reviews (workspace_id, user_id, git_sha)
SELECT ?2, user_id, git_sha FROM reviews WHERE workspace_id = ?1 ORDER BY id;

-- name: open_cards
-- Those that have a parent, or still hold one's commits. ?1 may name a lane for them to be at rest in.
SELECT cards.* FROM workspaces AS stacked INDEXED BY stacked_workspaces
CROSS JOIN cards_with_workspaces AS cards ON cards.id = stacked.card_id AND cards.workspace_id = stacked.id
WHERE (stacked.parent_id IS NOT NULL OR stacked.parent_sha IS NOT NULL) AND stacked.landed_sha IS NULL
  AND NOT archived AND NOT is_finished AND cards.id > 0
  AND (?1 IS NULL OR (stage_id = ?1 AND status != 'working'))
ORDER BY cards.id;

-- name: children
SELECT cards.* FROM workspaces AS child
CROSS JOIN cards_with_workspaces AS cards ON cards.id = child.card_id AND cards.workspace_id = child.id
WHERE child.parent_id = ?1 AND cards.id > 0 ORDER BY cards.id;

-- name: restack
SELECT * FROM restacks WHERE job_id = ?1;

-- name: restacks
SELECT * FROM restacks WHERE workspace_id = ?1 ORDER BY rowid DESC;

-- name: save_restack
INSERT INTO restacks (job_id, workspace_id, old_sha, onto_sha, new_sha, ending)
VALUES (:job_id, :workspace_id, :old_sha, :onto_sha, :new_sha, :ending)
ON CONFLICT (job_id) DO UPDATE SET new_sha = :new_sha, ending = :ending;

-- name: is_being_restacked
SELECT EXISTS (
    SELECT 1 FROM restacks CROSS JOIN jobs ON jobs.id = job_id
    WHERE restacks.workspace_id = ?1 AND ending IS NULL AND state IN ('queued', 'claimed')
);

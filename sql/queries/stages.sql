-- name: all
SELECT *, EXISTS (SELECT 1 FROM flows WHERE stage_id = stages.id AND enabled) AS ai_enabled
FROM stages ORDER BY position;

-- name: insert
INSERT INTO stages (name, kind, category, position, wip_limit, parent_id, reject_to_id)
VALUES (:name, :kind, :category, :position, :wip_limit, :parent_id, :reject_to_id);

-- name: save
UPDATE stages
SET name = :name, kind = :kind, category = :category, position = :position,
    wip_limit = :wip_limit, reject_to_id = :reject_to_id
WHERE id = :id;

-- name: delete
DELETE FROM stages WHERE id = ?1;

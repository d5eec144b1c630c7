-- name: parts
SELECT * FROM map_parts ORDER BY position, id;

-- name: insert_part
INSERT INTO map_parts (kind, name, activity_id, position) VALUES (:kind, :name, :activity_id, :position);

-- name: save_part
UPDATE map_parts SET name = :name, activity_id = :activity_id, position = :position WHERE id = :id;

-- name: delete_part
DELETE FROM map_parts WHERE id = ?1;

-- name: places
SELECT * FROM map_places ORDER BY position;

-- name: place
SELECT * FROM map_places WHERE card_id = ?1;

-- name: make_room
UPDATE map_places SET position = position + 1 WHERE position >= ?1;

-- name: bottom
SELECT coalesce(max(position) + 1, 0) FROM map_places;

-- name: save_place
INSERT OR REPLACE INTO map_places (card_id, step_id, release_id, position)
VALUES (:card_id, :step_id, :release_id, :position);

-- name: delete_place
DELETE FROM map_places WHERE card_id = ?1;

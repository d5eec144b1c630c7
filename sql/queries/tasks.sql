-- name: of_card
SELECT * FROM tasks WHERE card_id = ?1 ORDER BY position;

-- name: summaries
SELECT id, title, done, position, NULL AS body FROM tasks WHERE card_id = ?1 ORDER BY position;

-- name: get
SELECT * FROM tasks WHERE card_id = ?1 AND id = ?2;

-- name: title
SELECT title FROM tasks WHERE id = ?1;

-- name: progress
SELECT count(*) FILTER (WHERE done), count(*) FROM tasks WHERE card_id = ?1;

-- name: append
INSERT INTO tasks (card_id, title, body, done, position)
SELECT ?1, ?2, ?3, ?4, coalesce(max(position) + 1, 0) FROM tasks WHERE card_id = ?1
RETURNING *;

-- name: save
UPDATE tasks SET title = :title, body = :body, done = :done, position = :position WHERE id = :id;

-- name: delete
DELETE FROM tasks WHERE id = ?1;

-- name: close_gap
UPDATE tasks SET position = position - 1 WHERE card_id = ?1 AND position > ?2;

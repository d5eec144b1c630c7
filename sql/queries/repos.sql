-- name: get
SELECT * FROM repos WHERE id = ?1;

-- name: first
SELECT * FROM repos ORDER BY id LIMIT 1;

-- name: save
UPDATE repos SET base = :base WHERE id = :id;

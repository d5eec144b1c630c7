-- name: all
SELECT * FROM rules ORDER BY id;

-- name: get
SELECT * FROM rules WHERE id = ?1;

-- name: in_force
SELECT * FROM rules WHERE repo_id IS NULL OR repo_id = ?1 ORDER BY id;

-- name: insert
INSERT INTO rules (repo_id, text, author, created_at, card_id, path, line)
VALUES (:repo_id, :text, :author, :created_at, :card_id, :path, :line);

-- name: remove
DELETE FROM rules WHERE id = ?1;

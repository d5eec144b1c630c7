-- name: of_card
SELECT * FROM attachments WHERE card_id = ?1 ORDER BY id;

-- name: get
SELECT * FROM attachments WHERE id = ?1;

-- name: insert
INSERT INTO attachments (card_id, filename, content_type, size, sha256, mockup)
VALUES (?1, ?2, ?3, ?4, ?5, ?6) RETURNING *;

-- name: delete
DELETE FROM attachments WHERE id = ?1 RETURNING card_id;

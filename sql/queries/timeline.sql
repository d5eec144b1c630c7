-- name: of_card
SELECT * FROM timeline WHERE card_id = ?1 ORDER BY id;

-- name: get
SELECT * FROM timeline WHERE id = ?1;

-- name: insert
INSERT INTO timeline (card_id, kind, author, text, prose_bytes, questions, inserted_at)
VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7);

-- name: deliver_steers
UPDATE timeline SET delivered_to = ?2 WHERE card_id = ?1 AND kind = 'steer' AND delivered_to IS NULL;

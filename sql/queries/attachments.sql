-- name: of_card
-- A try has its card's too, and a card has those of each try that was picked.
SELECT * FROM attachments
WHERE card_id IN (
    SELECT ?1
    UNION ALL SELECT of_card FROM tries WHERE card_id = ?1
    UNION ALL SELECT card_id FROM tries
    WHERE is_picked AND of_card IN (?1, (SELECT of_card FROM tries WHERE card_id = ?1))
)
ORDER BY id;

-- name: get
SELECT * FROM attachments WHERE id = ?1;

-- name: insert
INSERT INTO attachments (card_id, filename, content_type, size, sha256, mockup)
VALUES (?1, ?2, ?3, ?4, ?5, ?6) RETURNING *;

-- name: delete
DELETE FROM attachments WHERE id = ?1 RETURNING card_id;

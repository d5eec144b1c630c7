-- name: of_card
SELECT * FROM timeline WHERE card_id = ?1 ORDER BY id;

-- name: get
SELECT * FROM timeline WHERE id = ?1;

-- name: open_question
-- The last question or trouble, unless the card has been answered or has gone on since.
SELECT id FROM (
    SELECT id, kind FROM timeline
    WHERE card_id = ?1 AND kind IN ('question', 'run_parked', 'answer', 'run_started', 'run_resumed')
    ORDER BY id DESC LIMIT 1
) WHERE kind IN ('question', 'run_parked');

-- name: insert
INSERT INTO timeline (card_id, kind, author, text, questions, inserted_at)
VALUES (?1, ?2, ?3, ?4, ?5, ?6);

-- name: deliver_steers
UPDATE timeline SET delivered_to = ?2 WHERE card_id = ?1 AND kind = 'steer' AND delivered_to IS NULL;

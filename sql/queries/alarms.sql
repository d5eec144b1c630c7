-- name: of_card
SELECT * FROM alarms WHERE card_id = ?1 ORDER BY rowid;

-- name: insert
INSERT INTO alarms (card_id, git_sha, base) VALUES (?1, ?2, ?3);

-- name: acknowledge
UPDATE alarms SET is_acknowledged = 1 WHERE card_id = ?1;

-- name: is_open_on_card
SELECT EXISTS (SELECT 1 FROM alarms WHERE card_id = ?1 AND NOT is_acknowledged);

-- name: cards_with_an_open_one
SELECT * FROM cards_with_workspaces
WHERE id IN (SELECT card_id FROM alarms WHERE NOT is_acknowledged) AND archived = 0;

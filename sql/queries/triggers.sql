-- name: all
SELECT * FROM triggers ORDER BY name;

-- name: save
INSERT OR REPLACE INTO triggers (name, rule, repo_id, stage_id, secret, next_at, last_firing)
VALUES (:name, :rule, :repo_id, :stage_id, :secret, :next_at, :last_firing);

-- name: delete
DELETE FROM triggers WHERE name = ?1;

-- name: card
SELECT * FROM cards_with_workspaces
WHERE id = (SELECT card_id FROM trigger_cards WHERE name = ?1 AND subject = ?2);

-- name: that_made
SELECT * FROM triggers WHERE name IN (SELECT name FROM trigger_cards WHERE card_id = ?1);

-- name: save_card
INSERT OR REPLACE INTO trigger_cards (name, subject, card_id) VALUES (?1, ?2, ?3);

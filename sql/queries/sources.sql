-- name: of_card
SELECT * FROM card_sources WHERE card_id = ?1;

-- name: with_identity
SELECT * FROM card_sources WHERE identity = ?1;

-- name: save
INSERT INTO card_sources (card_id, identity, key, url, item_digest, card_digest)
VALUES (?1, ?2, ?3, ?4, ?5, ?6)
ON CONFLICT (card_id) DO UPDATE SET key = ?3, url = ?4, item_digest = ?5, card_digest = ?6;

-- name: card_triggered_for
SELECT card_id FROM trigger_cards WHERE subject = ?1 ORDER BY card_id DESC LIMIT 1;

-- name: is_also_at_another_site
-- The range holds each identity that is ?1, " at " and a site.
SELECT EXISTS (SELECT 1 FROM card_sources WHERE identity > ?1 || ' at ' AND identity < ?1 || ' at!');

-- name: readdress
-- If another card has that identity already, both stay as they are.
UPDATE OR IGNORE card_sources SET identity = ?2, key = ?3, url = ?4 WHERE card_id = ?1 AND identity != ?2;

-- name: passes
SELECT EXISTS (SELECT 1 FROM cards_with_workspaces AS cards WHERE id = :id AND :passes_the_filter);

-- name: lowest_in_stage
SELECT * FROM cards_with_workspaces AS cards
WHERE stage_id = :stage_id AND archived = 0 AND id > 0 AND :passes_the_filter
ORDER BY position DESC LIMIT :limit;

-- name: page
SELECT * FROM cards_with_workspaces AS cards
WHERE id > 0 AND id < :before AND archived = :archived AND stage_id IS NOT :leave_out
  AND :passes_the_filter
ORDER BY id DESC LIMIT :limit;

-- name: search
SELECT cards.* FROM card_words CROSS JOIN cards_with_workspaces AS cards ON cards.id = card_words.rowid
WHERE card_words MATCH :words AND card_words.rowid < :before AND archived = :archived
  AND stage_id IS NOT :leave_out AND :passes_the_filter
ORDER BY card_words.rowid DESC LIMIT :limit;

-- name: tags
-- It steps from one tag to the next in the index, where DISTINCT would read every card's entry.
WITH RECURSIVE found (name) AS (
    SELECT ''
    UNION ALL
    SELECT (SELECT min(tag COLLATE NOCASE) FROM cards WHERE tag > name COLLATE NOCASE AND archived = 0)
    FROM found WHERE name IS NOT NULL
)
SELECT name FROM found WHERE name != '' LIMIT ?1;

-- name: agents
WITH RECURSIVE found (name) AS (
    SELECT ''
    UNION ALL
    SELECT (SELECT min(agent COLLATE NOCASE) FROM attempts WHERE agent > name COLLATE NOCASE)
    FROM found WHERE name IS NOT NULL
)
SELECT name FROM found WHERE name != '';

-- name: people
SELECT id, name FROM users ORDER BY name;

-- name: people_with_a_card
SELECT id, name FROM users WHERE EXISTS (SELECT 1 FROM card_owners WHERE user_id = users.id) ORDER BY name;

-- name: wins
-- Only a round in which a try was picked counts.
SELECT cards.agent, count(*) AS tries, sum(is_picked) AS wins
FROM tries CROSS JOIN cards_with_workspaces AS cards ON cards.id = tries.card_id
WHERE flow_key = :flow_key AND created_at >= :start AND coalesce(:of_card, of_card) = of_card
  AND cards.agent IS NOT NULL AND :passes_the_filter
  AND EXISTS (
      SELECT 1 FROM tries AS picked
      WHERE picked.of_card = tries.of_card AND picked.round = tries.round AND picked.is_picked
  )
GROUP BY cards.agent ORDER BY wins DESC, cards.agent;

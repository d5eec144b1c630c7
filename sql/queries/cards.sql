-- name: get
SELECT * FROM cards_with_workspaces WHERE id = ?1;

-- name: insert
INSERT INTO cards (title, stage_id, position, status, status_since, archived, created_at)
VALUES (?1, ?2, ?3, 'ready', ?4, 0, ?4);

-- name: set_workspace
UPDATE cards SET workspace_id = ?2 WHERE id = ?1;

-- name: save
UPDATE cards
SET title = :title, tag = :tag, agent = :agent, stage_id = :stage_id, position = :position, status = :status,
    status_since = :status_since, active_owner = :active_owner, archived = :archived,
    is_finished = :is_finished, next_work_stage_id = :next_work_stage_id, rejection = :rejection,
    is_untrusted = :is_untrusted, budget_since = :budget_since, is_over_budget = :is_over_budget
WHERE id = :id;

-- name: text
SELECT * FROM card_texts WHERE card_id = ?1;

-- name: save_text
INSERT OR REPLACE INTO card_texts (card_id, description, spec, acceptance_criteria, plan, ai_result)
VALUES (?1, ?2, ?3, ?4, ?5, ?6);

-- name: index_words
INSERT OR REPLACE INTO card_words (rowid, title, body)
SELECT id, searchable(title),
       searchable(concat_ws(' ', tag, description, spec, acceptance_criteria, plan))
FROM cards JOIN card_texts ON card_id = id WHERE id = ?1 AND id > 0;

-- name: in_stage
-- Here and in other lists, `id > 0` leaves out tries.
SELECT * FROM cards_with_workspaces WHERE stage_id = ?1 AND archived = ?2 AND id > 0 ORDER BY position;

-- name: count_in_stage
SELECT count(*) FROM cards WHERE stage_id = ?1 AND archived = 0 AND id > 0;

-- name: ids_in_stage
SELECT id FROM cards WHERE stage_id = ?1 AND archived = 0 AND id > 0;

-- name: with_status
-- A try that has failed needs nobody, since the others go on.
SELECT * FROM cards_with_workspaces
WHERE status = ?1 AND status != 'ready' AND archived = 0 AND (id > 0 OR status = 'needs_input')
ORDER BY status_since, id;

-- name: ids_with_status
SELECT id FROM cards
WHERE status = ?1 AND status != 'ready' AND archived = 0 AND (id > 0 OR status = 'needs_input');

-- name: bottom_position
SELECT coalesce(max(position) + 1, 0) FROM cards WHERE stage_id = ?1 AND archived = 0;

-- name: position_at
SELECT position FROM cards WHERE stage_id = ?1 AND archived = 0 AND id > 0 AND id != ?2
ORDER BY position LIMIT 1 OFFSET ?3;

-- name: make_room
UPDATE cards SET position = position + 1 WHERE stage_id = ?1 AND archived = 0 AND position >= ?2;

-- name: candidates
-- Those in the stage ?1, for the flow in the stage ?2. A try has one run, in its own stage.
SELECT id, stage_id, workspace_locations.*,
       active_owner IS 'human' AS is_owned_by_a_person,
       EXISTS (SELECT 1 FROM alarms WHERE card_id = cards.id AND NOT is_acknowledged) AS has_an_alarm,
       EXISTS (SELECT 1 FROM blockers
               CROSS JOIN cards AS blocker ON blocker.id = blocker_id
               CROSS JOIN stages ON stages.id = blocker.stage_id
               WHERE card_id = cards.id AND NOT blocker.is_finished
                 AND (kind != 'done' OR parent_id IS NOT NULL)) AS is_blocked
FROM cards CROSS JOIN workspace_locations ON located_id = workspace_id
WHERE stage_id = ?1 AND archived = 0 AND status IN ('ready', 'queued')
  AND (next_work_stage_id = ?2 OR (NOT is_finished AND NOT has_landed))
  AND NOT EXISTS (SELECT 1 FROM runs WHERE card_id = cards.id AND finished_at IS NULL)
  AND (id > 0 OR (?1 = ?2 AND NOT EXISTS (SELECT 1 FROM runs WHERE card_id = cards.id)))
ORDER BY position, abs(id);

-- name: owners
SELECT id, name FROM card_owners JOIN users ON id = user_id WHERE card_id = ?1 ORDER BY name;

-- name: clear_owners
DELETE FROM card_owners WHERE card_id = ?1;

-- name: add_owner
INSERT OR IGNORE INTO card_owners (card_id, user_id) VALUES (?1, ?2);

-- name: blockers
SELECT cards.* FROM blockers CROSS JOIN cards_with_workspaces AS cards ON id = blocker_id
WHERE blockers.card_id = ?1 ORDER BY blocker_id;

-- name: blocked_by
SELECT cards.* FROM blockers CROSS JOIN cards_with_workspaces AS cards ON id = blockers.card_id
WHERE blocker_id = ?1 ORDER BY blockers.card_id;

-- name: unlanded_blockers
-- Each card that is neither finished nor landed, with each open card that waits for it.
SELECT blocker.id, dependant.id FROM stages
CROSS JOIN cards_with_workspaces AS blocker ON blocker.stage_id = stages.id
CROSS JOIN blockers ON blocker_id = blocker.id
CROSS JOIN cards AS dependant ON dependant.id = blockers.card_id
WHERE (kind != 'done' OR stages.parent_id IS NOT NULL) AND NOT blocker.is_finished
  AND blocker.landed_sha IS NULL AND NOT dependant.is_finished AND NOT dependant.archived
ORDER BY blocker.id, dependant.id;

-- name: clear_blockers
DELETE FROM blockers WHERE card_id = ?1;

-- name: add_blocker
INSERT OR IGNORE INTO blockers (card_id, blocker_id) VALUES (?1, ?2);

-- name: blocker_chains
-- A card waits for its parent as it does for a blocker.
WITH RECURSIVE reached (id) AS (
    SELECT ?1
    UNION SELECT blocker_id FROM blockers JOIN reached ON card_id = reached.id
    UNION SELECT parent_id FROM reached CROSS JOIN cards_with_workspaces AS cards ON cards.id = reached.id
    WHERE parent_id IS NOT NULL AND landed_sha IS NULL
)
SELECT card_id, blocker_id FROM blockers JOIN reached ON card_id = reached.id
UNION ALL
SELECT cards.id, parent_id FROM reached CROSS JOIN cards_with_workspaces AS cards ON cards.id = reached.id
WHERE parent_id IS NOT NULL AND landed_sha IS NULL;

-- name: insert
INSERT INTO text_versions (card_id, entry_id, field, task_id, text) VALUES (?1, ?2, ?3, ?4, ?5);

-- name: of_card
SELECT text_versions.*, author AS replaced_by, inserted_at AS replaced_at
FROM text_versions JOIN timeline ON timeline.id = entry_id
WHERE text_versions.card_id = ?1 AND text_versions.text IS NOT NULL
ORDER BY text_versions.id DESC;

-- name: get
SELECT text_versions.*, author AS replaced_by, inserted_at AS replaced_at
FROM text_versions JOIN timeline ON timeline.id = entry_id
WHERE text_versions.card_id = ?1 AND text_versions.id = ?2 AND text_versions.text IS NOT NULL;

-- name: summaries
SELECT id, entry_id, field FROM text_versions WHERE card_id = ?1 AND text IS NOT NULL ORDER BY id;

-- name: last_change
SELECT entry_id FROM text_versions WHERE card_id = ?1 AND field = ?2 ORDER BY id DESC LIMIT 1;

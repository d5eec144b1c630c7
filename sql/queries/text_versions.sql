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

-- name: replaced_by_an_agent
-- What the field ?2 said when a person last stood behind it, if an agent has changed it since. A
-- person stands behind what they write, and what they approved before the commit ?3 was made.
-- Each task counts by itself.
SELECT min(id) FROM text_versions AS replaced
WHERE card_id = ?1 AND field = ?2
  AND entry_id > (
      SELECT coalesce(max(id), 0) FROM timeline
      WHERE card_id = ?1 AND author ->> 'type' != 'agent' AND (
          id IN (
              SELECT entry_id FROM text_versions
              WHERE card_id = ?1 AND field = ?2 AND task_id IS replaced.task_id
          )
          OR kind = 'approved' AND inserted_at < (
              SELECT min(created_at) FROM workspaces CROSS JOIN checkpoints ON workspace_id = workspaces.id
              WHERE card_id = ?1 AND git_sha = ?3
          )
      )
  )
GROUP BY task_id;

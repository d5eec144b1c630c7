-- name: all
SELECT * FROM flows ORDER BY key;

-- name: save
INSERT INTO flows (key, stage_id, version, enabled, pinned, isolation, uses_agents)
VALUES (:key, :stage_id, :version, :enabled, :pinned, :isolation, :uses_agents)
ON CONFLICT (key) DO UPDATE
SET stage_id = :stage_id, version = :version, enabled = :enabled, pinned = :pinned, isolation = :isolation,
    uses_agents = :uses_agents;

-- name: document
SELECT document FROM flow_versions WHERE key = ?1 AND version = ?2;

-- name: add_version
INSERT INTO flow_versions (key, version, document, author, created_at)
SELECT ?1, coalesce(max(version), 0) + 1, ?2, ?3, ?4 FROM flow_versions WHERE key = ?1
RETURNING version;

-- name: delete
DELETE FROM flows WHERE key = ?1;

-- name: versions
SELECT version, author, created_at FROM flow_versions WHERE key = ?1 ORDER BY version DESC;

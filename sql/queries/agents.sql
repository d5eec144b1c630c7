-- name: harnesses
SELECT definition FROM harnesses ORDER BY rowid;

-- name: save_harness
INSERT INTO harnesses (key, definition) VALUES (?1, ?2) ON CONFLICT DO UPDATE SET definition = ?2;

-- name: agents
SELECT * FROM agents ORDER BY rowid;

-- name: save_agent
INSERT INTO agents (name, harness, model) VALUES (:name, :harness, :model)
ON CONFLICT DO UPDATE SET harness = :harness, model = :model;

-- name: delete_harness
DELETE FROM harnesses WHERE key = ?1;

-- name: delete_agent
DELETE FROM agents WHERE name = ?1;

-- name: get
SELECT * FROM board;

-- name: name_and_cards
-- Cards are numbered from 1, and none is ever deleted.
SELECT name, coalesce((SELECT max(id) FROM cards), 0) FROM board;

-- name: stamp
SELECT stamp FROM board;

-- name: save
INSERT OR REPLACE INTO board (singleton, id, name, key, templates, settings, paused, quiet_until, harness_revision)
VALUES (1, :id, :name, :key, :templates, :settings, :paused, :quiet_until, :harness_revision);

-- name: created_under
SELECT created_id FROM idempotency_keys WHERE key = ?1;

-- name: remember_created
INSERT INTO idempotency_keys (key, created_id) VALUES (?1, ?2);

-- name: remember_created_until
INSERT INTO idempotency_keys (key, created_id, expires_at) VALUES (?1, ?2, ?3);

-- name: expire_idempotency_keys
DELETE FROM idempotency_keys WHERE expires_at < ?1;

-- name: named_value
SELECT value FROM named_values WHERE name = ?1;

-- name: save_named_value
INSERT OR REPLACE INTO named_values (name, value) VALUES (?1, ?2);

-- name: size
SELECT page_count * page_size FROM pragma_page_count(), pragma_page_size();

-- name: integrity
SELECT integrity_check FROM pragma_integrity_check LIMIT 5;

-- name: all
SELECT * FROM keys ORDER BY id;

-- name: get
SELECT * FROM keys WHERE id = ?1;

-- name: with_hash
SELECT * FROM keys WHERE hash = ?1 AND revoked_at IS NULL;

-- name: insert
INSERT INTO keys (name, role, user_id, hash, created_at) VALUES (?1, ?2, ?3, ?4, ?5) RETURNING *;

-- name: revoke
UPDATE keys SET revoked_at = coalesce(revoked_at, ?2) WHERE id = ?1 RETURNING *;

-- name: ensure_user
INSERT INTO users (name) VALUES (?1) ON CONFLICT DO UPDATE SET name = name RETURNING id;

-- name: user_name
SELECT name FROM users WHERE id = ?1;

-- name: insert_link
INSERT INTO sign_in_links (hash, name, role, expires_at) VALUES (?1, ?2, ?3, ?4);

-- name: link
SELECT name, role FROM sign_in_links WHERE hash = ?1 AND expires_at > ?2;

-- name: delete_link
DELETE FROM sign_in_links WHERE hash = ?1 OR expires_at <= ?2;

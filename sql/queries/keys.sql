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
INSERT INTO sign_in_links (hash, name, role, key_id, expires_at) VALUES (?1, ?2, ?3, ?4, ?5);

-- name: link
SELECT link.name, link.role, key_id FROM sign_in_links AS link LEFT JOIN keys ON keys.id = key_id
WHERE link.hash = ?1 AND expires_at > ?2 AND revoked_at IS NULL;

-- name: delete_link
DELETE FROM sign_in_links WHERE hash = ?1 OR expires_at <= ?2;

-- name: unused_links
-- A link's id is the start of its token's hash, which gives nothing of the token away.
SELECT substr(link.hash, 1, 12) AS id, link.name, link.role, key_id, expires_at
FROM sign_in_links AS link LEFT JOIN keys ON keys.id = key_id
WHERE expires_at > ?1 AND revoked_at IS NULL ORDER BY expires_at, link.rowid;

-- name: revoke_link
DELETE FROM sign_in_links WHERE substr(hash, 1, 12) = ?1;

-- name: insert_session
INSERT INTO browser_sessions (hash, proof_hash, key_id, expires_at) VALUES (?1, ?2, ?3, ?4);

-- name: of_session
SELECT keys.* FROM browser_sessions AS session JOIN keys ON keys.id = key_id
WHERE session.hash = ?1 AND (?2 IS NULL OR proof_hash = ?2) AND expires_at > ?3 AND revoked_at IS NULL;

-- name: delete_session
DELETE FROM browser_sessions WHERE hash = ?1 OR expires_at <= ?2;

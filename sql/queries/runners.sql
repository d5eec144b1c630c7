-- name: all
SELECT * FROM runners WHERE NOT is_removed ORDER BY name, id;

-- name: get
SELECT * FROM runners WHERE id = ?1;

-- name: with_identity
SELECT * FROM runners WHERE identity = ?1;

-- name: id_and_claim_seq
SELECT id, claim_seq FROM runners WHERE identity = ?1;

-- name: namesakes
SELECT * FROM runners WHERE name = ?1 AND identity != ?2;

-- name: is_there_any
SELECT EXISTS (SELECT 1 FROM runners);

-- name: insert
INSERT INTO runners (identity, name, host, version, interval_s, capacity, capacity_is_stated,
                     harnesses, capabilities, held, free, key_id, claim_seq, last_seen_at,
                     has_left, sandbox, idle_trees, job_kinds, clones, repos)
VALUES (:identity, :name, :host, :version, :interval_s, :capacity, :capacity_is_stated,
        :harnesses, :capabilities, :held, :free, :key_id, :claim_seq, :last_seen_at,
        :has_left, :sandbox, :idle_trees, :job_kinds, :clones, :repos);

-- name: save
-- A runner that was removed is back once it has called in.
UPDATE runners
SET is_removed = 0, name = :name, host = :host, version = :version, interval_s = :interval_s,
    capacity = :capacity, capacity_is_stated = :capacity_is_stated, harnesses = :harnesses,
    capabilities = :capabilities, held = :held, free = :free, key_id = :key_id,
    claim_seq = :claim_seq, last_seen_at = :last_seen_at, has_left = :has_left, sandbox = :sandbox,
    idle_trees = :idle_trees, job_kinds = :job_kinds, clones = :clones, repos = :repos
WHERE id = :id;

-- name: note_a_first_claim
UPDATE runners SET first_claim_at = ?2 WHERE id = ?1;

-- name: mark_removed
UPDATE runners SET is_removed = 1 WHERE id = ?1;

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

-- name: insert
INSERT INTO runners (identity, name, host, base, version, interval_s, capacity, capacity_is_stated,
                     has_no_remote, harnesses, capabilities, held, free, key_id, claim_seq, last_seen_at,
                     has_left, sandbox, idle_trees, base_trial, follows_the_default_branch, job_kinds)
VALUES (:identity, :name, :host, :base, :version, :interval_s, :capacity, :capacity_is_stated,
        :has_no_remote, :harnesses, :capabilities, :held, :free, :key_id, :claim_seq, :last_seen_at,
        :has_left, :sandbox, :idle_trees, :base_trial, :follows_the_default_branch, :job_kinds);

-- name: save
-- A runner that was removed is back once it has called in.
UPDATE runners
SET is_removed = 0, name = :name, host = :host, base = :base, version = :version, interval_s = :interval_s,
    capacity = :capacity, capacity_is_stated = :capacity_is_stated, harnesses = :harnesses,
    has_no_remote = :has_no_remote, capabilities = :capabilities, held = :held, free = :free, key_id = :key_id,
    claim_seq = :claim_seq, last_seen_at = :last_seen_at, has_left = :has_left, sandbox = :sandbox,
    idle_trees = :idle_trees, base_trial = :base_trial, job_kinds = :job_kinds,
    follows_the_default_branch = :follows_the_default_branch
WHERE id = :id;

-- name: note_a_first_claim
UPDATE runners SET first_claim_at = ?2 WHERE id = ?1;

-- name: mark_removed
UPDATE runners SET is_removed = 1 WHERE id = ?1;

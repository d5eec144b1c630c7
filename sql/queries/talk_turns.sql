-- name: get
SELECT * FROM talk_turns WHERE job_id = ?1;

-- name: of_card
SELECT * FROM talk_turns WHERE card_id = ?1 ORDER BY rowid;

-- name: open_on_card
SELECT job_id FROM talk_turns WHERE card_id = ?1 AND ending IS NULL;

-- name: last_runner
SELECT runner_id FROM talk_turns CROSS JOIN jobs ON jobs.id = job_id
WHERE talk_turns.card_id = ?1 AND runner_id IS NOT NULL ORDER BY talk_turns.rowid DESC LIMIT 1;

-- name: last_with_a_session
SELECT talk_turns.* FROM talk_turns CROSS JOIN jobs ON jobs.id = job_id
WHERE talk_turns.card_id = ?1 AND runner_id = ?2 AND harness = ?3
  -- An older session would lack what has been said in the newer one.
  AND talk_turns.rowid = (SELECT max(rowid) FROM talk_turns WHERE card_id = ?1 AND session_id IS NOT NULL)
ORDER BY talk_turns.rowid DESC LIMIT 1;

-- name: insert
INSERT INTO talk_turns (job_id, card_id, author, session_spend, created_at, prompt)
VALUES (:job_id, :card_id, :author, :session_spend, :created_at, :prompt);

-- name: save
UPDATE talk_turns
SET ending = :ending, harness = :harness, session_id = :session_id, session_spend = :session_spend,
    cost = :cost, tokens = :tokens, started_at = :started_at, reply = :reply
WHERE job_id = :job_id;

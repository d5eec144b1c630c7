-- name: get
SELECT * FROM talk_turns WHERE id = ?1;

-- name: of_card
SELECT * FROM talk_turns WHERE card_id = ?1 ORDER BY rowid;

-- name: live
SELECT * FROM talk_turns INDEXED BY one_live_turn_on_a_card WHERE status IN ('queued', 'claimed');

-- name: save
INSERT INTO talk_turns (id, card_id, status, author, session_spend, created_at, prompt)
VALUES (:id, :card_id, :status, :author, :session_spend, :created_at, :prompt)
ON CONFLICT (id) DO UPDATE
SET status = :status, harness = :harness, session_id = :session_id, session_spend = :session_spend,
    cost = :cost, tokens = :tokens, runner_id = :runner_id, claim_seq = :claim_seq,
    claimed_at = :claimed_at, lease_hash = :lease_hash, lease_until = :lease_until,
    token_hash = :token_hash, reply = :reply;

-- name: stopped
SELECT id FROM talk_turns WHERE status = 'stopped' AND runner_id = ?1 AND claim_seq >= ?2;

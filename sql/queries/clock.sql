-- name: latest_check_in
SELECT max(last_seen_at) FROM runners;

-- name: set_back_runners
-- Here and below, ?1 is how far the clock was set back, and ?2 is the time that it shows now.
UPDATE runners SET last_seen_at = last_seen_at - ?1;

-- name: set_back_deadlines
UPDATE jobs SET not_before = not_before - ?1, claim_by = claim_by - ?1, lease_until = lease_until - ?1
WHERE not_before IS NOT NULL OR claim_by IS NOT NULL OR lease_until IS NOT NULL;

-- name: set_back_notifications
UPDATE notifications SET next_at = next_at - ?1, created_at = created_at - ?1 WHERE state = 'waiting';

-- name: set_back_runs
UPDATE runs SET started_at = min(started_at - ?1, ?2) WHERE finished_at IS NULL AND started_at > ?2;

-- name: set_back_attempts
UPDATE attempts SET queued_at = min(queued_at - ?1, ?2), started_at = min(started_at - ?1, ?2)
WHERE finished_at IS NULL;

-- name: end_future_claims
-- A card's claims are put in order by this time, so none may be later than the next.
UPDATE jobs SET claimed_at = ?1 WHERE claimed_at > ?1;

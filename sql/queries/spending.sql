-- name: since
SELECT total(cost) AS cost, CAST(total(tokens) AS INTEGER) AS tokens, count(*) AS attempts,
       count(*) - count(cost) AS unpriced
FROM (
    SELECT cost, tokens FROM attempts WHERE agent IS NOT NULL AND finished_at >= ?1
    UNION ALL
    SELECT cost, tokens FROM talk_turns WHERE started_at >= ?1 AND ending IS NOT NULL
);

-- name: on_card
-- What was no fault of the work, such as a lost runner, may cost money but is no attempt.
SELECT total(cost) AS cost, CAST(total(tokens) AS INTEGER) AS tokens,
    count(*) FILTER (WHERE outcome IN ('succeeded', 'failed', 'partial', 'needs_input')) AS attempts,
    count(*) - count(cost) AS unpriced
FROM runs CROSS JOIN attempts ON run_id = runs.id
WHERE card_id IN (SELECT ?1 UNION ALL SELECT card_id FROM tries WHERE of_card = ?1)
  AND attempts.id > ?2 AND agent IS NOT NULL AND attempts.finished_at IS NOT NULL;

-- name: runs_since
SELECT count(*) FROM flows CROSS JOIN runs ON flow_key = key AND started_at >= ?1 WHERE uses_agents;

-- name: latest_attempt
SELECT coalesce(max(id), 0) FROM attempts;

-- name: attempt_totals
SELECT * FROM attempt_totals;

-- name: add_to_totals
INSERT INTO attempt_totals (harness, outcome, attempts, cost, tokens)
VALUES (coalesce(:harness, 'none'), :outcome, 1, coalesce(:cost, 0), coalesce(:tokens, 0))
ON CONFLICT DO UPDATE
SET attempts = attempts + 1, cost = cost + excluded.cost, tokens = tokens + excluded.tokens;

-- name: add_late_spend
UPDATE attempt_totals SET cost = cost + coalesce(:cost, 0), tokens = tokens + coalesce(:tokens, 0)
WHERE harness = :harness AND outcome = :outcome;

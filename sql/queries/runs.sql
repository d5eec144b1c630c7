-- name: get
SELECT * FROM runs WHERE id = ?1;

-- name: of_card
SELECT * FROM runs WHERE card_id = ?1 ORDER BY id DESC;

-- name: latest
SELECT * FROM runs WHERE card_id = ?1 ORDER BY id DESC LIMIT 1;

-- name: active
SELECT * FROM runs WHERE card_id = ?1 AND finished_at IS NULL;

-- name: cards_with_an_active_one
SELECT card_id FROM runs WHERE finished_at IS NULL ORDER BY card_id;

-- name: insert
INSERT INTO runs (
    card_id, workspace_id, flow_key, flow_version, isolation, pinned, status, current_node, retries, started_at
) VALUES (?1, ?2, ?3, ?4, ?5, ?6, 'running', ?7, 0, ?8)
RETURNING *;

-- name: save
UPDATE runs
SET flow_key = :flow_key, flow_version = :flow_version, isolation = :isolation, status = :status,
    parked_reason = :parked_reason, current_node = :current_node, retries = :retries,
    finished_at = :finished_at, failure_detail = :failure_detail, pinned = :pinned,
    runner_gone_at = :runner_gone_at, tasks_from_plan = :tasks_from_plan, sent_back = :sent_back,
    cancelled_by = :cancelled_by, cancel_reason = :cancel_reason, failure_code = :failure_code
WHERE id = :id;

-- name: save_node
UPDATE runs SET current_node = ?2 WHERE id = ?1;

-- name: fan_out_branches
SELECT * FROM fan_out_branches WHERE opened_by = ?1 ORDER BY id;

-- name: fan_out_branch
SELECT * FROM fan_out_branches WHERE id = ?1;

-- name: insert_fan_out_branch
INSERT INTO fan_out_branches (run_id, opened_by, head, state) VALUES (?1, ?2, ?3, 'queued');

-- name: save_fan_out_branch
UPDATE fan_out_branches SET state = :state, outcome = :outcome, detail = :detail WHERE id = :id;

-- name: without_a_runner
SELECT * FROM runs WHERE runner_gone_at IS NOT NULL;

-- name: cost_of_card
SELECT sum(cost) FROM runs CROSS JOIN attempts ON attempts.run_id = runs.id
WHERE card_id IN (SELECT ?1 UNION ALL SELECT card_id FROM tries WHERE of_card = ?1);

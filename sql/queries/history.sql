-- name: of_flow
-- A row for each attempt that has ended, or one for a run with none. The indexes give this order.
SELECT runs.id, runs.card_id, runs.flow_version, runs.status, runs.sent_back, runs.tasks_from_plan,
       redone.id IS NOT NULL AS is_a_redo, runs.started_at AS run_started_at,
       runs.finished_at AS run_finished_at,
       fan_out_branch_id, node_key, node_type, visit, task_id, outcome, git_sha, agent, cost, tokens,
       queued_at, attempts.started_at, attempts.finished_at
FROM runs INDEXED BY runs_by_flow
LEFT JOIN runs AS redone ON redone.id = (
    SELECT id FROM runs AS earlier INDEXED BY runs_by_card
    WHERE earlier.card_id = runs.card_id AND earlier.id < runs.id AND earlier.status = 'done'
      AND earlier.workspace_id = runs.workspace_id AND earlier.flow_key = runs.flow_key
)
LEFT JOIN attempts ON run_id = runs.id AND attempts.finished_at IS NOT NULL
WHERE runs.flow_key = :flow_key AND coalesce(runs.finished_at, 9223372036854775807) >= :start
  AND (NOT :is_filtered OR EXISTS (
      SELECT 1 FROM cards_with_workspaces AS cards WHERE cards.id = runs.card_id AND :passes_the_filter
  ))
ORDER BY coalesce(runs.finished_at, 9223372036854775807), runs.id, attempts.id;

-- name: of_card
SELECT runs.id, runs.card_id, runs.flow_version, runs.status, runs.sent_back, runs.tasks_from_plan,
       redone.id IS NOT NULL AS is_a_redo, runs.started_at AS run_started_at,
       runs.finished_at AS run_finished_at,
       fan_out_branch_id, node_key, node_type, visit, task_id, outcome, git_sha, agent, cost, tokens,
       queued_at, attempts.started_at, attempts.finished_at
FROM runs INDEXED BY runs_by_card
LEFT JOIN runs AS redone ON redone.id = (
    SELECT id FROM runs AS earlier INDEXED BY runs_by_card
    WHERE earlier.card_id = runs.card_id AND earlier.id < runs.id AND earlier.status = 'done'
      AND earlier.workspace_id = runs.workspace_id AND earlier.flow_key = runs.flow_key
)
LEFT JOIN attempts ON run_id = runs.id AND attempts.finished_at IS NOT NULL
WHERE runs.flow_key = ?1 AND runs.card_id = ?2
ORDER BY runs.id, attempts.id;

-- name: attempts
SELECT fan_out_branch_id, node_key, node_type, visit, task_id, outcome, git_sha, agent, cost, tokens,
       queued_at, started_at, finished_at
FROM attempts WHERE run_id = ?1 ORDER BY id;

-- JSON. It is null for a runner that has never said how its sandbox is.
ALTER TABLE runners ADD COLUMN sandbox TEXT;
-- JSON. It is null for a runner that does not try the board's commands on the base.
ALTER TABLE runners ADD COLUMN base_trial TEXT;
ALTER TABLE runners ADD COLUMN idle_trees TEXT NOT NULL DEFAULT '[]';

-- A card's own commits that were found on the base, and that Relay did not land.
CREATE TABLE alarms (
    card_id INTEGER NOT NULL REFERENCES cards,
    git_sha TEXT NOT NULL,
    base TEXT NOT NULL,
    is_acknowledged INTEGER NOT NULL DEFAULT 0,
    PRIMARY KEY (card_id, git_sha)
) STRICT;
CREATE INDEX open_alarms ON alarms (card_id) WHERE NOT is_acknowledged;

-- How many times in a row the job has found its remote out of reach.
ALTER TABLE jobs ADD COLUMN outages INTEGER NOT NULL DEFAULT 0;

-- Text that has no spaces between its words is now indexed character by character.
INSERT OR REPLACE INTO card_words (rowid, title, body)
SELECT id, searchable(title), searchable(body)
FROM (SELECT id, title, concat_ws(' ', tag, description, spec, acceptance_criteria, plan) AS body
      FROM cards JOIN card_texts ON card_id = id)
WHERE searchable(title) != title OR searchable(body) != body;

-- How a run ended, beyond its status. The timeline has it for earlier runs, at the same instant.
ALTER TABLE runs ADD COLUMN sent_back INTEGER NOT NULL DEFAULT 0;
ALTER TABLE runs ADD COLUMN cancelled_by TEXT;
ALTER TABLE runs ADD COLUMN cancel_reason TEXT;
UPDATE runs SET sent_back = 1
WHERE status = 'done' AND EXISTS (
    SELECT 1 FROM timeline
    WHERE card_id = runs.card_id AND inserted_at = runs.finished_at
      AND kind = 'changes_requested' AND author ->> 'type' = 'relay'
);
UPDATE runs SET (cancelled_by, cancel_reason) = (
    SELECT author ->> 'name', nullif(substr(text, length('Cancelled the run: ') + 1), '')
    FROM timeline
    WHERE card_id = runs.card_id AND inserted_at = runs.finished_at AND kind = 'run_cancelled'
)
WHERE status = 'cancelled';

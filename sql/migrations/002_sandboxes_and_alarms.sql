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

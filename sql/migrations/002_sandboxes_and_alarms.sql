-- Format 1 took any text for these ids, and one character in a branch's name that git refuses.
UPDATE cards SET remote_sha = NULL
WHERE remote_sha GLOB '*[^0-9a-fA-F]*' OR length(remote_sha) NOT IN (40, 64) OR instr(remote_sha, char(0)) > 0;
DELETE FROM base_checks
WHERE base_sha GLOB '*[^0-9a-fA-F]*' OR length(base_sha) NOT IN (40, 64) OR instr(base_sha, char(0)) > 0;
UPDATE cards SET branch = NULL, branch_origin = 'proposed' WHERE instr(branch, char(127)) > 0;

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

-- JSON: the blobs with the exact patches of the checkpoint's diffs.
ALTER TABLE checkpoints ADD COLUMN patch_blobs TEXT NOT NULL DEFAULT '[]';
-- The reviewed commit that this one adds nothing to, as after a clean rebase.
ALTER TABLE checkpoints ADD COLUMN same_change_as TEXT;

-- The commits that each person has approved or rejected. A higher id is a later review.
CREATE TABLE reviews (
    id INTEGER PRIMARY KEY,
    card_id INTEGER NOT NULL REFERENCES cards,
    user_id INTEGER NOT NULL REFERENCES users,
    git_sha TEXT NOT NULL,
    UNIQUE (card_id, user_id, git_sha)
) STRICT;
INSERT INTO reviews (card_id, user_id, git_sha)
SELECT cards.id, users.id, reviewed_sha FROM cards
JOIN checkpoints ON checkpoints.card_id = cards.id AND checkpoints.git_sha = reviewed_sha
JOIN users ON users.name = (
    SELECT author ->> 'name' FROM timeline
    WHERE timeline.card_id = cards.id AND kind IN ('approved', 'changes_requested') AND author ->> 'type' = 'user'
    ORDER BY timeline.id DESC LIMIT 1
);

-- Comments on lines that their writers have not sent yet.
CREATE TABLE draft_comments (
    card_id INTEGER NOT NULL REFERENCES cards,
    user_id INTEGER NOT NULL REFERENCES users,
    git_sha TEXT NOT NULL,
    base_sha TEXT,
    path TEXT NOT NULL,
    side TEXT NOT NULL CHECK (side IN ('old', 'new')),
    line INTEGER NOT NULL,
    body TEXT NOT NULL
) STRICT;
CREATE UNIQUE INDEX one_draft_on_a_line
    ON draft_comments (card_id, user_id, git_sha, coalesce(base_sha, ''), path, side, line);

-- The card's runs up to this one did work that has landed. The card was reopened after them.
ALTER TABLE cards ADD COLUMN reopened_after_run INTEGER NOT NULL DEFAULT 0;
UPDATE cards SET reopened_after_run = coalesce((
    SELECT max(runs.id) FROM runs
    WHERE runs.card_id = cards.id
      AND started_at <= (SELECT max(inserted_at) FROM timeline WHERE timeline.card_id = cards.id AND kind = 'landed')
), 0)
WHERE landed_sha IS NULL;

-- What a card's stage meant when the card entered it, which no later change of stages alters.
ALTER TABLE cards ADD COLUMN is_finished INTEGER NOT NULL DEFAULT 0;
ALTER TABLE cards ADD COLUMN next_work_stage_id INTEGER;
UPDATE cards SET next_work_stage_id = CASE
    WHEN own.kind IN ('work', 'planning') THEN own.id
    WHEN own.kind != 'review' THEN (
        SELECT iif(kind IN ('work', 'planning'), id, NULL) FROM stages
        WHERE position > own.position ORDER BY position LIMIT 1)
    END,
    is_finished = own.kind = 'done' AND own.parent_id IS NULL
FROM stages AS own WHERE own.id = stage_id;
UPDATE cards SET is_finished = 1, next_work_stage_id = NULL
WHERE status = 'ready' AND stage_id = (SELECT id FROM stages ORDER BY position DESC LIMIT 1);

-- An id is never used again, so a link to a removed attachment never shows another file.
ALTER TABLE attachments RENAME TO old_attachments;
CREATE TABLE attachments (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    card_id INTEGER NOT NULL REFERENCES cards,
    filename TEXT NOT NULL,
    content_type TEXT NOT NULL,
    size INTEGER NOT NULL,
    sha256 TEXT NOT NULL,
    mockup INTEGER NOT NULL
) STRICT;
INSERT INTO attachments SELECT * FROM old_attachments;
DROP TABLE old_attachments;
CREATE INDEX attachments_by_card ON attachments (card_id);

-- What a card's text or one of its tasks said before the change that the timeline entry records.
-- The text is null where there was none. The task may be gone.
CREATE TABLE text_versions (
    id INTEGER PRIMARY KEY,
    card_id INTEGER NOT NULL REFERENCES cards,
    entry_id INTEGER NOT NULL REFERENCES timeline,
    field TEXT NOT NULL CHECK (field IN (
        'title', 'tag', 'description', 'spec', 'acceptance_criteria', 'plan', 'ai_result', 'task'
    )),
    task_id INTEGER,
    text TEXT
) STRICT;
CREATE INDEX text_versions_by_card ON text_versions (card_id);

-- Null for what is remembered for good: new cards and comments, imports, and webhooks' deliveries.
ALTER TABLE idempotency_keys ADD COLUMN expires_at INTEGER;
CREATE INDEX idempotency_keys_by_expiry ON idempotency_keys (expires_at);

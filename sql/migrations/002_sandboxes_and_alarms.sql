-- From format 1 to format 2. Foreign keys are off while this runs, so that a table can be replaced
-- by a copy of another shape.

-- Plainer names.

ALTER TABLE executions RENAME TO attempts;
ALTER TABLE attempts RENAME COLUMN attempt TO number;
ALTER TABLE attempts RENAME COLUMN branch_id TO fan_out_branch_id;
DROP INDEX executions_by_run;
CREATE INDEX attempts_by_run ON attempts (run_id);
ALTER TABLE branches RENAME TO fan_out_branches;
ALTER TABLE tallies RENAME TO attempt_totals;
ALTER TABLE facts RENAME TO named_values;

-- Runners.

-- JSON. It is null for a runner that has never said how its sandbox is.
ALTER TABLE runners ADD COLUMN sandbox TEXT;
-- JSON. It is null for a runner that does not name its clones.
ALTER TABLE runners ADD COLUMN clones TEXT;
-- JSON: what it has of each repository.
ALTER TABLE runners ADD COLUMN repos TEXT NOT NULL DEFAULT '[]';
UPDATE runners SET repos = json_array(json_object(
    'repo_id', 1, 'base', base, 'has_no_remote', json(iif(has_no_remote, 'true', 'false'))
));
ALTER TABLE runners ADD COLUMN idle_trees TEXT NOT NULL DEFAULT '[]';
ALTER TABLE runners ADD COLUMN job_kinds TEXT NOT NULL DEFAULT '[]';
ALTER TABLE runners ADD COLUMN is_removed INTEGER NOT NULL DEFAULT 0;

-- Repositories and workspaces.

CREATE TABLE repos (
    id INTEGER PRIMARY KEY,
    name TEXT NOT NULL,
    folder TEXT,
    -- Null until a person or a runner has named one.
    base TEXT,
    base_is_chosen INTEGER NOT NULL DEFAULT 0,
    -- JSON. The first repository's are the board's settings instead.
    commands TEXT NOT NULL DEFAULT '{}',
    -- JSON: its root commits, its remotes, and the clones from which it was added.
    identity TEXT NOT NULL DEFAULT '{}',
    is_removed INTEGER NOT NULL DEFAULT 0
) STRICT;
INSERT INTO repos (id, name, base)
VALUES (1, 'default', (SELECT base FROM runners WHERE base IS NOT NULL ORDER BY last_seen_at DESC LIMIT 1));

CREATE TABLE workspaces (
    id INTEGER PRIMARY KEY,
    card_id INTEGER NOT NULL REFERENCES cards,
    repo_id INTEGER NOT NULL REFERENCES repos,
    base TEXT,
    base_is_chosen INTEGER NOT NULL DEFAULT 0,
    -- The card that it builds on, and the commit after which its own begin while it is not on the base.
    parent_id INTEGER REFERENCES cards,
    parent_sha TEXT,
    branch TEXT,
    branch_origin TEXT NOT NULL DEFAULT 'proposed'
        CHECK (branch_origin = 'proposed' OR branch_origin = 'named' OR branch_origin = 'confirmed'
            OR branch_origin = 'created'),
    start_sha TEXT,
    head_sha TEXT,
    approved_sha TEXT,
    reviewed_sha TEXT,
    remote_sha TEXT,
    landed_sha TEXT,
    pr_url TEXT,
    runner_id INTEGER REFERENCES runners,
    wants_its_tree_released INTEGER NOT NULL DEFAULT 0
) STRICT;
CREATE INDEX workspaces_by_card ON workspaces (card_id);
CREATE INDEX unlanded_workspaces_by_branch ON workspaces (branch)
    WHERE branch IS NOT NULL AND landed_sha IS NULL;
CREATE INDEX unlanded_workspaces_by_runner ON workspaces (runner_id)
    WHERE runner_id IS NOT NULL AND landed_sha IS NULL;
CREATE INDEX workspaces_by_landing ON workspaces (landed_sha) WHERE landed_sha IS NOT NULL;
CREATE INDEX workspaces_by_parent ON workspaces (parent_id) WHERE parent_id IS NOT NULL;
CREATE INDEX stacked_workspaces ON workspaces (card_id)
    WHERE (parent_id IS NOT NULL OR parent_sha IS NOT NULL) AND landed_sha IS NULL;

-- Each card's current workspace takes the card's id.
INSERT INTO workspaces (
    id, card_id, repo_id, base, branch, branch_origin, head_sha, approved_sha, reviewed_sha,
    remote_sha, landed_sha, pr_url, runner_id, wants_its_tree_released
)
SELECT cards.id, cards.id, 1, runners.base, branch, branch_origin, git_sha, approved_sha, reviewed_sha,
       remote_sha, landed_sha, pr_url, runner_id, wants_its_tree_released
FROM cards LEFT JOIN runners ON runners.id = runner_id;
ALTER TABLE runners DROP COLUMN base;
ALTER TABLE runners DROP COLUMN has_no_remote;

-- Format 1 took any text for these ids, and one character in a branch's name that git refuses.
UPDATE workspaces SET remote_sha = NULL
WHERE remote_sha GLOB '*[^0-9a-fA-F]*' OR length(remote_sha) NOT IN (40, 64) OR instr(remote_sha, char(0)) > 0;
DELETE FROM base_checks
WHERE base_sha GLOB '*[^0-9a-fA-F]*' OR length(base_sha) NOT IN (40, 64) OR instr(base_sha, char(0)) > 0;
UPDATE workspaces SET branch = NULL, branch_origin = 'proposed' WHERE instr(branch, char(127)) > 0;

-- A reopened card has an earlier workspace for each landing that it has left behind. The timeline
-- tells which runs led up to which landing. A card's last run stays in its current workspace if the
-- card is still landed, or if that run may yet go on.
CREATE TEMP TABLE landings AS
SELECT id, card_id, inserted_at FROM timeline WHERE kind = 'landed';
CREATE INDEX temp.landings_by_card ON landings (card_id, inserted_at);
DELETE FROM landings
WHERE inserted_at >= (
    SELECT iif(cards.landed_sha IS NOT NULL OR runs.status NOT IN ('done', 'cancelled'), started_at, NULL)
    FROM runs JOIN cards ON cards.id = runs.card_id
    WHERE runs.card_id = landings.card_id ORDER BY runs.id DESC LIMIT 1
);

CREATE TEMP TABLE earlier_runs (run_id INTEGER PRIMARY KEY, card_id INTEGER, workspace_id INTEGER);
INSERT INTO earlier_runs
SELECT run_id, card_id, (SELECT max(id) FROM cards) + dense_rank() OVER (ORDER BY landing_id)
FROM (
    SELECT runs.id AS run_id, runs.card_id, min(landings.id) AS landing_id
    FROM landings JOIN runs ON runs.card_id = landings.card_id AND started_at <= inserted_at
    GROUP BY runs.id
);
-- Format 1 forgot such a workspace's branch, its runner and the commit that it landed as.
INSERT INTO workspaces (id, card_id, repo_id)
SELECT DISTINCT workspace_id, card_id, 1 FROM earlier_runs;

-- Cards.

CREATE TABLE new_cards (
    id INTEGER PRIMARY KEY,
    title TEXT NOT NULL,
    tag TEXT,
    stage_id INTEGER NOT NULL REFERENCES stages,
    position INTEGER NOT NULL,
    status TEXT NOT NULL
        CHECK (status = 'ready' OR status = 'queued' OR status = 'working' OR status = 'needs_input'
            OR status = 'in_review' OR status = 'failed'),
    status_since INTEGER NOT NULL,
    active_owner TEXT CHECK (active_owner IN ('ai', 'human')),
    archived INTEGER NOT NULL,
    -- What its stage meant when the card entered it, which no later change of stages alters.
    is_finished INTEGER NOT NULL DEFAULT 0,
    next_work_stage_id INTEGER,
    -- Its current one. It is null only while the card is being made.
    workspace_id INTEGER REFERENCES workspaces,
    is_untrusted INTEGER NOT NULL DEFAULT 0,
    budget_since INTEGER NOT NULL DEFAULT 0,
    is_over_budget INTEGER NOT NULL DEFAULT 0,
    rejection TEXT,
    created_at INTEGER NOT NULL
) STRICT;
INSERT INTO new_cards
SELECT cards.id, title, tag, stage_id, cards.position, status, status_since, active_owner, archived,
       own.kind = 'done' AND own.parent_id IS NULL,
       CASE
           WHEN own.kind IN ('work', 'planning') THEN own.id
           WHEN own.kind != 'review' THEN (
               SELECT iif(kind IN ('work', 'planning'), id, NULL) FROM stages
               WHERE position > own.position ORDER BY position LIMIT 1
           )
       END,
       cards.id, is_untrusted, budget_since, is_over_budget, rejection, created_at
FROM cards LEFT JOIN stages AS own ON own.id = stage_id;
UPDATE new_cards SET is_finished = 1, next_work_stage_id = NULL
WHERE status = 'ready' AND stage_id = (SELECT id FROM stages ORDER BY position DESC LIMIT 1);
DROP TABLE cards;
ALTER TABLE new_cards RENAME TO cards;
CREATE INDEX cards_in_order ON cards (stage_id, archived, position);
CREATE INDEX cards_by_status ON cards (status, status_since) WHERE status != 'ready';

-- Runs.

CREATE TABLE new_runs (
    id INTEGER PRIMARY KEY,
    card_id INTEGER NOT NULL REFERENCES cards,
    workspace_id INTEGER NOT NULL REFERENCES workspaces,
    flow_key TEXT NOT NULL,
    flow_version INTEGER NOT NULL,
    isolation TEXT NOT NULL CHECK (isolation IN ('exclusive', 'shared_clean')),
    status TEXT NOT NULL
        CHECK (status = 'running' OR status = 'parked' OR status = 'done' OR status = 'failed'
            OR status = 'cancelled'),
    parked_reason TEXT
        CHECK (parked_reason = 'needs_input' OR parked_reason = 'claimed'
            OR parked_reason = 'runner_gone'),
    current_node TEXT NOT NULL,
    pinned INTEGER NOT NULL,
    runner_gone_at INTEGER,
    retries INTEGER NOT NULL,
    tasks_from_plan INTEGER NOT NULL DEFAULT 0,
    started_at INTEGER NOT NULL,
    finished_at INTEGER,
    sent_back INTEGER NOT NULL DEFAULT 0,
    cancelled_by TEXT,
    cancel_reason TEXT,
    failure_detail TEXT,
    FOREIGN KEY (flow_key, flow_version) REFERENCES flow_versions,
    CHECK ((status = 'parked') = (parked_reason IS NOT NULL)),
    CHECK ((status = 'running' OR status = 'parked') = (finished_at IS NULL))
) STRICT;
INSERT INTO new_runs (
    id, card_id, workspace_id, flow_key, flow_version, isolation, status, parked_reason, current_node,
    pinned, runner_gone_at, retries, tasks_from_plan, started_at, finished_at, failure_detail
)
SELECT id, runs.card_id, coalesce(earlier_runs.workspace_id, runs.card_id), flow_key, flow_version,
       isolation, status, parked_reason, current_node, pinned, runner_gone_at, retries,
       tasks_from_plan, started_at, finished_at, failure_detail
FROM runs LEFT JOIN earlier_runs ON run_id = id;
DROP TABLE runs;
DROP TABLE earlier_runs;
DROP TABLE landings;
ALTER TABLE new_runs RENAME TO runs;
CREATE UNIQUE INDEX one_active_run_on_a_card ON runs (card_id) WHERE finished_at IS NULL;
CREATE INDEX runs_without_a_runner ON runs (runner_gone_at) WHERE runner_gone_at IS NOT NULL;
CREATE INDEX runs_by_card ON runs (card_id);
-- A run that has not ended comes after all that have.
CREATE INDEX runs_by_flow ON runs (flow_key, coalesce(finished_at, 9223372036854775807));

-- The timeline says how each run ended, at the same instant.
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

-- A workspace's attempts say where it started, and where an earlier one ended.
UPDATE workspaces SET start_sha = (
    SELECT attempts.start_sha FROM runs CROSS JOIN attempts ON run_id = runs.id
    WHERE runs.card_id = workspaces.card_id AND workspace_id = workspaces.id
      AND attempts.start_sha IS NOT NULL
    ORDER BY attempts.id LIMIT 1
);
UPDATE workspaces SET head_sha = (
    SELECT git_sha FROM runs CROSS JOIN attempts ON run_id = runs.id
    WHERE runs.card_id = workspaces.card_id AND workspace_id = workspaces.id
      AND isolation = 'exclusive' AND git_sha IS NOT NULL
    ORDER BY attempts.id DESC LIMIT 1
)
WHERE id != card_id;

-- Jobs of every kind. `kind` has no CHECK, so that a new one needs no copy of this table.

CREATE TABLE new_jobs (
    -- The order in which they were made.
    number INTEGER PRIMARY KEY,
    id TEXT NOT NULL UNIQUE,
    kind TEXT NOT NULL,
    card_id INTEGER NOT NULL REFERENCES cards,
    workspace_id INTEGER NOT NULL REFERENCES workspaces,
    state TEXT NOT NULL CHECK (state = 'queued' OR state = 'claimed' OR state = 'done' OR state = 'revoked'),
    not_before INTEGER,
    claim_by INTEGER,
    claims INTEGER NOT NULL DEFAULT 0,
    outages INTEGER NOT NULL DEFAULT 0,
    -- The latest lease.
    runner_id INTEGER REFERENCES runners,
    claim_seq INTEGER,
    claimed_at INTEGER,
    lease_hash TEXT,
    lease_until INTEGER,
    token_hash TEXT,
    -- For an attempt at a node: what each claim must know of it.
    attempt_id INTEGER REFERENCES attempts,
    run_id INTEGER REFERENCES runs,
    fan_out_branch_id INTEGER REFERENCES fan_out_branches,
    isolation TEXT CHECK (isolation IN ('exclusive', 'shared_clean')),
    node_type TEXT
        CHECK (node_type = 'agent' OR node_type = 'shell' OR node_type = 'gate'
            OR node_type = 'fan_out' OR node_type = 'fan_in'),
    llm TEXT,
    CHECK ((kind = 'node') = (
        attempt_id IS NOT NULL AND run_id IS NOT NULL AND isolation IS NOT NULL AND node_type IS NOT NULL
    )),
    CHECK ((state = 'claimed') = (token_hash IS NOT NULL)),
    CHECK (state != 'claimed' OR (runner_id IS NOT NULL AND lease_until IS NOT NULL))
) STRICT;
INSERT INTO new_jobs (
    id, kind, card_id, workspace_id, state, not_before, claims, runner_id, claim_seq, claimed_at,
    lease_hash, lease_until, token_hash, attempt_id, run_id, fan_out_branch_id, isolation, node_type, llm
)
SELECT jobs.id, 'node', jobs.card_id, workspace_id, state, not_before, claims, runner_id, claim_seq,
       claimed_at, lease_hash, lease_until, token_hash, execution_id, run_id, branch_id,
       jobs.isolation, node_type, llm
FROM jobs LEFT JOIN runs ON runs.id = run_id ORDER BY execution_id;
INSERT INTO new_jobs (
    id, kind, card_id, workspace_id, state, claim_by, claims, runner_id, claim_seq, claimed_at,
    lease_hash, lease_until, token_hash
)
SELECT id, 'talk', card_id, card_id, iif(status IN ('stopped', 'failed'), 'revoked', status),
       iif(status = 'queued', lease_until, NULL), runner_id IS NOT NULL, runner_id, claim_seq,
       claimed_at, lease_hash, iif(status = 'claimed', lease_until, NULL), token_hash
FROM talk_turns ORDER BY rowid;
DROP TABLE jobs;
ALTER TABLE new_jobs RENAME TO jobs;
CREATE UNIQUE INDEX one_job_for_an_attempt ON jobs (attempt_id);
-- It lists the live jobs of every kind, and allows one in a run or in a branch of its fan-out.
CREATE UNIQUE INDEX live_jobs ON jobs (run_id, coalesce(fan_out_branch_id, 0))
    WHERE state IN ('queued', 'claimed');
CREATE INDEX leased_jobs ON jobs (card_id) WHERE lease_until IS NOT NULL;
CREATE INDEX jobs_by_workspace ON jobs (workspace_id);

-- The apps that people have had runners start. One with no ending has a live job.
CREATE TABLE previews (
    job_id TEXT NOT NULL UNIQUE REFERENCES jobs (id),
    card_id INTEGER NOT NULL REFERENCES cards,
    git_sha TEXT NOT NULL,
    author TEXT NOT NULL,
    url TEXT,
    ending TEXT CHECK (ending IN ('stopped', 'failed')),
    detail TEXT
) STRICT;
CREATE INDEX previews_of_a_card ON previews (card_id);
CREATE UNIQUE INDEX one_live_preview ON previews (card_id) WHERE ending IS NULL;

-- Each use of `relay shell`. One with no ending has a live job.
CREATE TABLE terminals (
    job_id TEXT NOT NULL UNIQUE REFERENCES jobs (id),
    workspace_id INTEGER NOT NULL REFERENCES workspaces,
    runner_id INTEGER NOT NULL REFERENCES runners,
    author TEXT NOT NULL,
    mode TEXT NOT NULL CHECK (mode IN ('agent', 'shell', 'folder', 'hand_back')),
    ending TEXT CHECK (ending IN ('left', 'stopped', 'failed')),
    detail TEXT,
    folder TEXT,
    start_sha TEXT,
    git_sha TEXT,
    loose TEXT,
    work TEXT NOT NULL DEFAULT 'in_the_tree' CHECK (work IN ('in_the_tree', 'taken_in', 'left_behind')),
    taken_in_sha TEXT,
    taken_in_at INTEGER,
    harness TEXT,
    session_id TEXT,
    session_spend TEXT NOT NULL,
    attempt_id INTEGER REFERENCES attempts,
    created_at INTEGER NOT NULL
) STRICT;
CREATE INDEX terminals_of_a_workspace ON terminals (workspace_id);
CREATE INDEX terminals_with_work_in_the_tree ON terminals (workspace_id) WHERE work = 'in_the_tree';
CREATE UNIQUE INDEX one_open_terminal ON terminals (workspace_id) WHERE ending IS NULL;

-- The refusals by models' services after which a job's run had no agent left, and parked.
ALTER TABLE jobs ADD COLUMN final_refusals TEXT NOT NULL DEFAULT '[]';

-- Each move of a card's own commits to its parent's new commit, or with no `onto_sha` to the base.
CREATE TABLE restacks (
    job_id TEXT NOT NULL UNIQUE REFERENCES jobs (id),
    workspace_id INTEGER NOT NULL REFERENCES workspaces,
    old_sha TEXT NOT NULL,
    onto_sha TEXT,
    new_sha TEXT,
    ending TEXT CHECK (ending IN ('clean', 'red', 'failed'))
) STRICT;
CREATE INDEX restacks_by_workspace ON restacks (workspace_id);

-- Cards' returns to earlier attempts. Each makes a workspace, and starts a run there.
CREATE TABLE rewinds (
    workspace_id INTEGER PRIMARY KEY REFERENCES workspaces,
    card_id INTEGER NOT NULL REFERENCES cards,
    run_id INTEGER NOT NULL REFERENCES runs,
    -- The workspace that the card had.
    left_id INTEGER NOT NULL REFERENCES workspaces,
    -- The attempt that is made again, and its workspace.
    attempt_id INTEGER NOT NULL REFERENCES attempts,
    source_id INTEGER NOT NULL REFERENCES workspaces,
    git_sha TEXT,
    -- A later commit whose bundle holds that one, if it has no checkpoint of its own.
    carrier_sha TEXT,
    is_portable INTEGER NOT NULL,
    entry_id INTEGER NOT NULL REFERENCES timeline,
    kept_until INTEGER NOT NULL,
    guidance_since INTEGER NOT NULL,
    -- JSON: sentences on what it left behind.
    consequences TEXT NOT NULL,
    created_at INTEGER NOT NULL
) STRICT;
CREATE INDEX rewinds_by_card ON rewinds (card_id);

-- The cards that undo a landing.
CREATE TABLE reverts (
    card_id INTEGER PRIMARY KEY REFERENCES cards,
    original_id INTEGER NOT NULL REFERENCES workspaces,
    author TEXT NOT NULL,
    reason TEXT NOT NULL,
    is_urgent INTEGER NOT NULL,
    -- The workspace in which the original card began again, once the revert is done.
    successor_id INTEGER REFERENCES workspaces
) STRICT;
CREATE INDEX reverts_by_original ON reverts (original_id);

-- The commits with which people have undone a landing themselves.
CREATE TABLE git_reverts (
    workspace_id INTEGER NOT NULL REFERENCES workspaces,
    git_sha TEXT NOT NULL,
    PRIMARY KEY (workspace_id, git_sha)
) STRICT, WITHOUT ROWID;

CREATE TABLE new_talk_turns (
    job_id TEXT NOT NULL UNIQUE REFERENCES jobs (id),
    card_id INTEGER NOT NULL REFERENCES cards,
    author TEXT NOT NULL,
    ending TEXT CHECK (ending IN ('done', 'stopped', 'failed')),
    harness TEXT,
    session_id TEXT,
    session_spend TEXT NOT NULL,
    cost REAL,
    tokens INTEGER,
    created_at INTEGER NOT NULL,
    started_at INTEGER,
    prompt TEXT NOT NULL,
    reply TEXT
) STRICT;
INSERT INTO new_talk_turns
SELECT id, card_id, author, iif(status IN ('queued', 'claimed'), NULL, status), harness, session_id,
       session_spend, cost, tokens, created_at, claimed_at, prompt, reply
FROM talk_turns ORDER BY rowid;
DROP TABLE talk_turns;
ALTER TABLE new_talk_turns RENAME TO talk_turns;
CREATE UNIQUE INDEX one_open_turn_on_a_card ON talk_turns (card_id) WHERE ending IS NULL;
CREATE INDEX talk_turns_by_card ON talk_turns (card_id);
CREATE INDEX talk_turns_by_time ON talk_turns (started_at);

-- Checkpoints and reviews.

CREATE TABLE new_checkpoints (
    workspace_id INTEGER NOT NULL REFERENCES workspaces,
    git_sha TEXT NOT NULL,
    base_sha TEXT NOT NULL,
    change_blob TEXT NOT NULL,
    bundle_blob TEXT,
    -- JSON: the blobs with the exact patches of its diffs.
    patch_blobs TEXT NOT NULL DEFAULT '[]',
    -- The archive of its changed files' contents.
    contents_blob TEXT,
    -- The attempt that made it, and where that began if one of its diffs is measured from there.
    attempt_id INTEGER REFERENCES attempts,
    step_start_sha TEXT,
    -- The reviewed commit that this one adds nothing to, as after a clean rebase.
    same_change_as TEXT,
    is_portable INTEGER NOT NULL,
    created_at INTEGER NOT NULL,
    paths TEXT NOT NULL,
    PRIMARY KEY (workspace_id, git_sha)
) STRICT;
-- Any from before a card was reopened go to its current workspace too, and expire within a day.
INSERT INTO new_checkpoints (
    workspace_id, git_sha, base_sha, change_blob, bundle_blob, is_portable, created_at, paths
)
SELECT card_id, git_sha, base_sha, change_blob, bundle_blob, is_portable, created_at, paths
FROM checkpoints;
DROP TABLE checkpoints;
ALTER TABLE new_checkpoints RENAME TO checkpoints;

-- The commits on which the test command has passed, with what runners have measured of each.
CREATE TABLE measurements (
    workspace_id INTEGER NOT NULL REFERENCES workspaces,
    git_sha TEXT NOT NULL,
    -- JSON: the test command's counts, on the base and on the commit.
    tests TEXT NOT NULL,
    job_id TEXT UNIQUE REFERENCES jobs (id),
    -- JSON: the results of the experiments that the job has run.
    experiments TEXT NOT NULL,
    PRIMARY KEY (workspace_id, git_sha)
) STRICT;

-- What an agent that is at work has committed. It counts only while that job has that lease.
CREATE TABLE commits_so_far (
    workspace_id INTEGER PRIMARY KEY REFERENCES workspaces,
    job_id TEXT NOT NULL,
    lease_hash TEXT NOT NULL,
    git_sha TEXT NOT NULL,
    change_blob TEXT NOT NULL,
    -- JSON, as for a checkpoint.
    patch_blobs TEXT NOT NULL,
    contents_blob TEXT
) STRICT;

-- The files that each person has marked as viewed. A mark is for one content and mode.
CREATE TABLE viewed_files (
    workspace_id INTEGER NOT NULL REFERENCES workspaces,
    user_id INTEGER NOT NULL REFERENCES users,
    path TEXT NOT NULL,
    version TEXT NOT NULL,
    PRIMARY KEY (workspace_id, user_id, path)
) STRICT, WITHOUT ROWID;

-- How Review lays out diffs for each person who has chosen.
CREATE TABLE diff_options (
    user_id INTEGER PRIMARY KEY REFERENCES users,
    side_by_side INTEGER NOT NULL,
    hide_white_space INTEGER NOT NULL
) STRICT;

-- The commits that each person has approved or rejected. A higher id is a later review.
CREATE TABLE reviews (
    id INTEGER PRIMARY KEY,
    workspace_id INTEGER NOT NULL REFERENCES workspaces,
    user_id INTEGER NOT NULL REFERENCES users,
    git_sha TEXT NOT NULL,
    UNIQUE (workspace_id, user_id, git_sha)
) STRICT;
INSERT INTO reviews (workspace_id, user_id, git_sha)
SELECT workspaces.id, users.id, reviewed_sha FROM workspaces
JOIN checkpoints ON workspace_id = workspaces.id AND git_sha = reviewed_sha
JOIN users ON users.name = (
    SELECT author ->> 'name' FROM timeline
    WHERE timeline.card_id = workspaces.card_id
      AND kind IN ('approved', 'changes_requested') AND author ->> 'type' = 'user'
    ORDER BY timeline.id DESC LIMIT 1
);

-- Comments that their writers have not sent yet. One with no line is on the whole file.
CREATE TABLE draft_comments (
    card_id INTEGER NOT NULL REFERENCES cards,
    user_id INTEGER NOT NULL REFERENCES users,
    git_sha TEXT NOT NULL,
    base_sha TEXT,
    path TEXT NOT NULL,
    side TEXT NOT NULL CHECK (side IN ('old', 'new')),
    line INTEGER,
    body TEXT NOT NULL,
    remember INTEGER NOT NULL DEFAULT 0
) STRICT;
CREATE UNIQUE INDEX one_draft_on_a_line
    ON draft_comments (card_id, user_id, git_sha, coalesce(base_sha, ''), path, side, coalesce(line, -1));

-- Comments that went with a request for changes, and the agent's replies.
CREATE TABLE review_comments (
    id INTEGER PRIMARY KEY,
    card_id INTEGER NOT NULL REFERENCES cards,
    entry_id INTEGER NOT NULL REFERENCES timeline,
    path TEXT NOT NULL,
    side TEXT NOT NULL CHECK (side IN ('old', 'new')),
    line INTEGER,
    place TEXT NOT NULL,
    quote TEXT,
    body TEXT NOT NULL,
    reply TEXT
) STRICT;
CREATE INDEX review_comments_by_card ON review_comments (card_id);

-- What people want every agent step to follow. An id is never used again, since agents cite it.
CREATE TABLE rules (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    -- Null for a rule of the whole board.
    repo_id INTEGER REFERENCES repos,
    text TEXT NOT NULL,
    author TEXT NOT NULL,
    created_at INTEGER NOT NULL,
    -- The review that it was written in, if any.
    card_id INTEGER REFERENCES cards,
    path TEXT,
    line INTEGER
) STRICT;

-- A card's own commits that were found on the base, and that Relay did not land.
CREATE TABLE alarms (
    card_id INTEGER NOT NULL REFERENCES cards,
    git_sha TEXT NOT NULL,
    base TEXT NOT NULL,
    is_acknowledged INTEGER NOT NULL DEFAULT 0,
    PRIMARY KEY (card_id, git_sha)
) STRICT;
CREATE INDEX open_alarms ON alarms (card_id) WHERE NOT is_acknowledged;

-- What cards hold.

-- An id is never used again, so a link to a removed attachment never shows another file.
CREATE TABLE new_attachments (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    card_id INTEGER NOT NULL REFERENCES cards,
    filename TEXT NOT NULL,
    content_type TEXT NOT NULL,
    size INTEGER NOT NULL,
    sha256 TEXT NOT NULL,
    mockup INTEGER NOT NULL
) STRICT;
INSERT INTO new_attachments SELECT * FROM attachments;
DROP TABLE attachments;
ALTER TABLE new_attachments RENAME TO attachments;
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

-- Text that has no spaces between its words is indexed character by character.
INSERT OR REPLACE INTO card_words (rowid, title, body)
SELECT id, searchable(title), searchable(body)
FROM (SELECT id, title, concat_ws(' ', tag, description, spec, acceptance_criteria, plan) AS body
      FROM cards JOIN card_texts ON card_id = id)
WHERE searchable(title) != title OR searchable(body) != body;

-- Null for what is remembered for good: new cards and comments, imports, and webhooks' deliveries.
ALTER TABLE idempotency_keys ADD COLUMN expires_at INTEGER;
CREATE INDEX idempotency_keys_by_expiry ON idempotency_keys (expires_at);

-- The answer with which a channel's receiver said that its URL no longer exists.
ALTER TABLE channels ADD COLUMN stopped_because TEXT;

-- The item in another tracker that a card was made from.
CREATE TABLE card_sources (
    card_id INTEGER PRIMARY KEY REFERENCES cards,
    identity TEXT NOT NULL UNIQUE,
    key TEXT NOT NULL,
    url TEXT,
    -- The item's text when it was last seen, and the card's when the item last wrote it.
    item_digest TEXT,
    card_digest TEXT
) STRICT;
CREATE INDEX trigger_cards_by_subject ON trigger_cards (subject, card_id);

ALTER TABLE triggers ADD COLUMN repo_id INTEGER NOT NULL DEFAULT 1 REFERENCES repos;

-- Where the syncs of a trigger's issues stand. Each sync rewrites the one row.
CREATE TABLE issue_syncs (
    trigger_name TEXT PRIMARY KEY,
    due_at INTEGER,
    lease TEXT,
    synced_at INTEGER,
    runner_id INTEGER,
    setbacks TEXT NOT NULL
) STRICT;

-- The issues that were open and had a trigger's label when they were last read.
CREATE TABLE listed_issues (
    trigger_name TEXT NOT NULL,
    issue_id TEXT NOT NULL,
    version TEXT NOT NULL,
    passed_over TEXT,
    PRIMARY KEY (trigger_name, issue_id)
) STRICT, WITHOUT ROWID;
CREATE INDEX listed_issues_by_id ON listed_issues (issue_id);

-- A row outlives its trigger, so that another does not repeat the issue's comments on the card.
CREATE TABLE followed_issues (
    card_id INTEGER PRIMARY KEY REFERENCES cards,
    trigger_name TEXT NOT NULL,
    issue_id TEXT NOT NULL UNIQUE,
    number INTEGER NOT NULL,
    question TEXT,
    comment_id TEXT,
    comment_digest TEXT,
    told_sha TEXT,
    refusal TEXT,
    seen TEXT NOT NULL
) STRICT;

-- Issues that a webhook has delivered, until a runner has checked who labelled them.
CREATE TABLE held_issues (
    trigger_name TEXT NOT NULL,
    labeller TEXT NOT NULL,
    url TEXT NOT NULL,
    title TEXT NOT NULL,
    description TEXT,
    UNIQUE (trigger_name, labeller, url)
) STRICT;

-- The repository and base of a message's card, as they were when it was queued.
ALTER TABLE notifications ADD COLUMN repo TEXT;
ALTER TABLE notifications ADD COLUMN base TEXT;
ALTER TABLE notifications ADD COLUMN repo_label TEXT;

-- Choosing agents.

ALTER TABLE cards ADD COLUMN agent TEXT;
-- JSON: the refusals by models' services that ended the attempts just before this job's.
ALTER TABLE jobs ADD COLUMN refusals TEXT NOT NULL DEFAULT '[]';

-- Several agents' tries at a card. Each is stored as a card with a negative id, which no list shows.
CREATE TABLE tries (
    card_id INTEGER PRIMARY KEY REFERENCES cards,
    of_card INTEGER NOT NULL REFERENCES cards,
    number INTEGER NOT NULL,
    round INTEGER NOT NULL,
    flow_key TEXT NOT NULL,
    is_picked INTEGER NOT NULL,
    UNIQUE (of_card, number)
) STRICT;
CREATE UNIQUE INDEX one_pick_in_a_round ON tries (of_card, round) WHERE is_picked;

-- What a filter can choose from.

CREATE INDEX cards_by_tag ON cards (tag COLLATE NOCASE) WHERE tag IS NOT NULL AND archived = 0;
CREATE INDEX attempts_by_agent ON attempts (agent COLLATE NOCASE) WHERE agent IS NOT NULL;
CREATE INDEX card_owners_by_user ON card_owners (user_id);

-- All that Insights reads of an attempt, without the long texts that spread the table over many pages.
CREATE INDEX ended_attempts ON attempts (
    run_id, id, fan_out_branch_id, node_key, node_type, visit, task_id, outcome, git_sha, agent, cost,
    tokens, queued_at, started_at, finished_at
) WHERE finished_at IS NOT NULL;

-- Views.

-- Each card, with its current workspace.
CREATE VIEW cards_with_workspaces AS
SELECT cards.*, card_id, repo_id, base, base_is_chosen, parent_id, parent_sha, branch, branch_origin,
       start_sha, head_sha, approved_sha, reviewed_sha, remote_sha, landed_sha, pr_url, runner_id,
       wants_its_tree_released
FROM cards CROSS JOIN workspaces ON workspaces.id = workspace_id;

-- What decides which runners can work in each workspace.
CREATE VIEW workspace_locations AS
SELECT id AS located_id, repo_id, runner_id AS holder, landed_sha IS NOT NULL AS has_landed,
       (SELECT min(id) FROM repos WHERE identity = (SELECT identity FROM repos WHERE id = repo_id))
           AS git_repo_id,
       coalesce(base, (SELECT base FROM repos WHERE id = repo_id AND base_is_chosen)) AS base,
       base_is_chosen, parent_id IS NOT NULL OR parent_sha IS NOT NULL AS is_stacked,
       head_sha IS NULL OR EXISTS (
           SELECT 1 FROM checkpoints
           WHERE workspace_id = workspaces.id AND git_sha = head_sha AND is_portable
       ) OR EXISTS (
           SELECT 1 FROM rewinds WHERE workspace_id = workspaces.id AND git_sha = head_sha AND is_portable
       ) AS commits_are_portable,
       landed_sha IS NULL AND EXISTS (
           SELECT 1 FROM terminals
           WHERE workspace_id = workspaces.id AND terminals.runner_id = workspaces.runner_id
             AND terminals.start_sha IS NOT NULL AND work = 'in_the_tree'
       ) AS has_a_persons_work
FROM workspaces;

-- What the release kept only inside its sentences is now data. Its texts are read here, once.

-- A failure's code stood in brackets at the end of its detail.
ALTER TABLE runs ADD COLUMN failure_code TEXT;
ALTER TABLE attempts ADD COLUMN failure_code TEXT;
UPDATE runs SET failure_code = (
    SELECT value FROM json_each('["circuit_breaker", "no_route_for_outcome", "loop_budget_exhausted",
        "visit_cap_exceeded", "no_reject_target", "send_back_limit", "runner_gone"]')
    WHERE failure_detail GLOB '* (' || value || ')'
)
WHERE failure_detail IS NOT NULL;
UPDATE attempts SET failure_code = code.value
FROM json_each('["no_commits", "no_changes_unproven", "missing_writes"]') AS code
WHERE outcome = 'failed' AND detail GLOB 'The node * (' || code.value || ')';

-- A program's output came after one of two headings, and a list of questions began with "1. ".
ALTER TABLE attempts ADD COLUMN prose_bytes INTEGER;
ALTER TABLE timeline ADD COLUMN prose_bytes INTEGER;
CREATE TEMP TABLE headings AS
SELECT CAST(char(10, 10) || column1 || char(10) AS BLOB) AS heading
FROM (VALUES ('Its last words:'), ('The check''s output ends:'));
UPDATE attempts SET prose_bytes = (
    SELECT min(instr(CAST(detail AS BLOB), heading) - 1 + length(heading))
    FROM headings WHERE instr(CAST(detail AS BLOB), heading)
)
WHERE node_type = 'agent';
UPDATE timeline SET prose_bytes = (
    SELECT min(instr(CAST(text AS BLOB), heading) - 1 + length(heading))
    FROM headings WHERE instr(CAST(text AS BLOB), heading)
)
WHERE kind = 'node_finished';
DROP TABLE headings;
UPDATE timeline SET prose_bytes = max(0, instr(
    CAST(char(10, 10) || text AS BLOB),
    CAST(char(10, 10) || '1. ' || trim(questions ->> '$[0].prompt', char(9, 10, 13, 32)) AS BLOB)
) - 1)
WHERE questions IS NOT NULL;

-- Three messages ended with a command. The card's diagnosis now gives that, while it is needed.
UPDATE timeline SET text = 'Took the card.'
WHERE kind = 'owners_changed' AND text GLOB 'Took the card. `relay own *';
CREATE TEMP TABLE commands AS
SELECT ' Set one with `relay settings verify_command "COMMAND"`.' AS sets_a_test_command,
       ' `relay agent set NAME --harness KEY` adds one.' AS adds_an_agent;
UPDATE timeline SET text = replace(replace(text, sets_a_test_command, ''), adds_an_agent, '')
FROM commands WHERE kind = 'run_parked';
UPDATE attempts SET detail = replace(replace(detail, sets_a_test_command, ''), adds_an_agent, '')
FROM commands WHERE detail GLOB 'The board has no *';
DROP TABLE commands;

-- The preset github-workflow fired for Dependabot's runs and others that are not the base's own, and
-- not for a job's timeout, which GitHub reports as cancelled. A condition that was edited stays.
CREATE TEMP TABLE preset AS
SELECT '.action == "completed" and .workflow_run.conclusion != "success"'
       || ' and .workflow_run.conclusion != "cancelled" and .workflow_run.conclusion != "skipped"'
       || ' and .workflow_run.conclusion != "neutral" and .workflow_run.conclusion != "action_required"'
       || ' and .workflow_run.conclusion != "stale" and .workflow_run.head_branch == ' AS old_start,
       ' and .workflow_run.event != "pull_request" and .workflow_run.event != "pull_request_target"'
       AS old_end,
       '.action == "completed"'
       || ' and .workflow_run.conclusion in ["failure", "timed_out", "cancelled", "startup_failure"]'
       || ' and .workflow_run.head_branch == ' AS new_start,
       ' and .workflow_run.event in ["push", "schedule", "workflow_dispatch"]' AS new_end;
UPDATE triggers SET rule = json_set(
    rule,
    '$.when', replace(replace(rule ->> 'when', old_start, new_start), old_end, new_end),
    '$.description', replace(
        rule ->> 'description',
        '{.workflow_run.path} failed at commit',
        '{.workflow_run.path} ended as {.workflow_run.conclusion} at commit'
    )
)
FROM preset WHERE rule ->> 'when' GLOB old_start || '"*"' || old_end;
DROP TABLE preset;

-- A flow held copies of the built-in prompts. Those that nobody edited become references.
UPDATE flow_versions SET document = json_set(document, '$.nodes', json((
    SELECT json_group_array(
        json_replace(value, '$.run', coalesce(prompt_reference(value ->> 'run'), value ->> 'run'))
        ORDER BY node.key
    )
    FROM json_each(document, '$.nodes') AS node
)));

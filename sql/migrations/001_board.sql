-- Times are milliseconds since the Unix epoch. Each list of words in a CHECK is owned by an enum
-- in src/model, and a test compares the two. In the tables that each step writes, the lists are
-- spelt with OR: for an IN of three or more, SQLite builds a temporary table on every write.

CREATE TABLE board (
    singleton INTEGER PRIMARY KEY CHECK (singleton = 1),
    id TEXT NOT NULL,
    name TEXT NOT NULL,
    key TEXT NOT NULL,
    templates TEXT NOT NULL,
    settings TEXT NOT NULL,
    paused INTEGER NOT NULL,
    quiet_until INTEGER,
    harness_revision INTEGER NOT NULL,
    -- New whenever this row, a stage or a flow changes, so that a transaction can tell whether the
    -- last one's copy of them is still good. A count would come round again after a rollback.
    stamp INTEGER NOT NULL DEFAULT (random())
) STRICT;

-- Small things that the daemon must remember, each as JSON.
CREATE TABLE facts (name TEXT PRIMARY KEY, value TEXT) STRICT, WITHOUT ROWID;

CREATE TABLE users (
    id INTEGER PRIMARY KEY,
    name TEXT NOT NULL UNIQUE COLLATE NOCASE
) STRICT;

CREATE TABLE keys (
    id INTEGER PRIMARY KEY,
    name TEXT NOT NULL,
    role TEXT NOT NULL CHECK (role IN ('admin', 'member', 'runner')),
    user_id INTEGER REFERENCES users,
    hash TEXT NOT NULL UNIQUE,
    created_at INTEGER NOT NULL,
    revoked_at INTEGER,
    CHECK ((role = 'runner') = (user_id IS NULL))
) STRICT;

CREATE TABLE sign_in_links (
    hash TEXT PRIMARY KEY,
    name TEXT NOT NULL,
    role TEXT NOT NULL CHECK (role IN ('admin', 'member', 'runner')),
    -- Set for a link that only signs a browser in, on a key that exists.
    key_id INTEGER REFERENCES keys,
    expires_at INTEGER NOT NULL
) STRICT;

CREATE TABLE browser_sessions (
    hash TEXT PRIMARY KEY,
    proof_hash TEXT NOT NULL,
    key_id INTEGER NOT NULL REFERENCES keys,
    expires_at INTEGER NOT NULL
) STRICT;

CREATE TABLE stages (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    name TEXT NOT NULL UNIQUE,
    kind TEXT NOT NULL CHECK (kind IN ('queue', 'planning', 'work', 'review', 'done')),
    category TEXT NOT NULL CHECK (category IN ('unstarted', 'planning', 'in_progress', 'complete')),
    position INTEGER NOT NULL,
    wip_limit INTEGER CHECK (wip_limit > 0),
    parent_id INTEGER REFERENCES stages,
    reject_to_id INTEGER REFERENCES stages ON DELETE SET NULL
) STRICT;

CREATE TABLE flows (
    key TEXT PRIMARY KEY,
    stage_id INTEGER NOT NULL UNIQUE REFERENCES stages,
    version INTEGER NOT NULL,
    enabled INTEGER NOT NULL,
    uses_agents INTEGER NOT NULL,
    pinned INTEGER NOT NULL,
    isolation TEXT NOT NULL CHECK (isolation IN ('exclusive', 'shared_clean'))
) STRICT;

CREATE TRIGGER stage_added AFTER INSERT ON stages BEGIN UPDATE board SET stamp = random(); END;
CREATE TRIGGER stage_changed AFTER UPDATE ON stages BEGIN UPDATE board SET stamp = random(); END;
CREATE TRIGGER stage_removed AFTER DELETE ON stages BEGIN UPDATE board SET stamp = random(); END;
CREATE TRIGGER flow_added AFTER INSERT ON flows BEGIN UPDATE board SET stamp = random(); END;
CREATE TRIGGER flow_changed AFTER UPDATE ON flows BEGIN UPDATE board SET stamp = random(); END;
CREATE TRIGGER flow_removed AFTER DELETE ON flows BEGIN UPDATE board SET stamp = random(); END;

-- Versions outlive their flow, because runs stay on the one that they started with.
CREATE TABLE flow_versions (
    key TEXT NOT NULL,
    version INTEGER NOT NULL,
    document TEXT NOT NULL,
    author TEXT NOT NULL,
    created_at INTEGER NOT NULL,
    PRIMARY KEY (key, version)
) STRICT;

-- The board's own harnesses and agents. Built-in ones are in the binary, so upgrades reach them.
CREATE TABLE harnesses (key TEXT PRIMARY KEY, definition TEXT NOT NULL) STRICT;

CREATE TABLE agents (
    name TEXT PRIMARY KEY COLLATE NOCASE,
    harness TEXT NOT NULL,
    model TEXT
) STRICT;

CREATE TABLE runners (
    id INTEGER PRIMARY KEY,
    identity TEXT NOT NULL UNIQUE,
    name TEXT NOT NULL,
    host TEXT,
    base TEXT,
    version INTEGER NOT NULL,
    interval_s INTEGER NOT NULL,
    capacity TEXT NOT NULL,
    capacity_is_stated INTEGER NOT NULL,
    has_no_remote INTEGER NOT NULL,
    harnesses TEXT,
    capabilities TEXT,
    held TEXT NOT NULL,
    free TEXT NOT NULL,
    key_id INTEGER REFERENCES keys,
    first_claim_at INTEGER,
    claim_seq INTEGER,
    last_seen_at INTEGER NOT NULL,
    has_left INTEGER NOT NULL
) STRICT;

CREATE TABLE cards (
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
    branch TEXT,
    branch_origin TEXT NOT NULL
        CHECK (branch_origin = 'proposed' OR branch_origin = 'named' OR branch_origin = 'created'),
    git_sha TEXT,
    approved_sha TEXT,
    reviewed_sha TEXT,
    remote_sha TEXT,
    landed_sha TEXT,
    wants_its_tree_released INTEGER NOT NULL DEFAULT 0,
    is_untrusted INTEGER NOT NULL DEFAULT 0,
    budget_since INTEGER NOT NULL DEFAULT 0,
    is_over_budget INTEGER NOT NULL DEFAULT 0,
    pr_url TEXT,
    rejection TEXT,
    runner_id INTEGER REFERENCES runners,
    created_at INTEGER NOT NULL
) STRICT;
CREATE INDEX cards_in_order ON cards (stage_id, archived, position);
CREATE INDEX cards_by_status ON cards (status, status_since) WHERE status != 'ready';
CREATE INDEX cards_by_branch ON cards (branch) WHERE branch IS NOT NULL;

CREATE TABLE card_texts (
    card_id INTEGER PRIMARY KEY REFERENCES cards,
    description TEXT,
    spec TEXT,
    acceptance_criteria TEXT,
    plan TEXT,
    ai_result TEXT
) STRICT;

CREATE VIRTUAL TABLE card_words USING fts5 (
    title, body, content = '', contentless_delete = 1, tokenize = 'unicode61 remove_diacritics 2'
);

CREATE TABLE card_owners (
    card_id INTEGER NOT NULL REFERENCES cards,
    user_id INTEGER NOT NULL REFERENCES users,
    PRIMARY KEY (card_id, user_id)
) STRICT, WITHOUT ROWID;

CREATE TABLE blockers (
    card_id INTEGER NOT NULL REFERENCES cards,
    blocker_id INTEGER NOT NULL REFERENCES cards,
    PRIMARY KEY (card_id, blocker_id)
) STRICT, WITHOUT ROWID;
CREATE INDEX blockers_by_blocker ON blockers (blocker_id);

-- An id is never used again, so an attempt at a removed task is not taken for one at another.
CREATE TABLE tasks (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    card_id INTEGER NOT NULL REFERENCES cards,
    title TEXT NOT NULL,
    done INTEGER NOT NULL,
    position INTEGER NOT NULL,
    body TEXT
) STRICT;
CREATE INDEX tasks_in_order ON tasks (card_id, position);

CREATE TABLE attachments (
    id INTEGER PRIMARY KEY,
    card_id INTEGER NOT NULL REFERENCES cards,
    filename TEXT NOT NULL,
    content_type TEXT NOT NULL,
    size INTEGER NOT NULL,
    sha256 TEXT NOT NULL,
    mockup INTEGER NOT NULL
) STRICT;
CREATE INDEX attachments_by_card ON attachments (card_id);

-- `kind` has no CHECK: it gains a word with most features, and SQLite can only change a CHECK by
-- copying the table, which here is the largest.
CREATE TABLE timeline (
    id INTEGER PRIMARY KEY,
    card_id INTEGER NOT NULL REFERENCES cards,
    kind TEXT NOT NULL,
    author TEXT NOT NULL,
    inserted_at INTEGER NOT NULL,
    questions TEXT,
    delivered_to INTEGER,
    text TEXT NOT NULL
) STRICT;
CREATE INDEX timeline_by_card ON timeline (card_id);

CREATE TABLE idempotency_keys (
    key TEXT PRIMARY KEY,
    created_id INTEGER NOT NULL
) STRICT, WITHOUT ROWID;

CREATE TABLE checkpoints (
    card_id INTEGER NOT NULL REFERENCES cards,
    git_sha TEXT NOT NULL,
    base_sha TEXT NOT NULL,
    change_blob TEXT NOT NULL,
    bundle_blob TEXT,
    is_portable INTEGER NOT NULL,
    created_at INTEGER NOT NULL,
    paths TEXT NOT NULL,
    PRIMARY KEY (card_id, git_sha)
) STRICT;

-- Each row also records that this card has been told.
CREATE TABLE base_checks (
    command TEXT NOT NULL,
    base_sha TEXT NOT NULL,
    card_id INTEGER NOT NULL REFERENCES cards,
    passed INTEGER NOT NULL
) STRICT;

CREATE TABLE talk_turns (
    id TEXT NOT NULL UNIQUE,
    card_id INTEGER NOT NULL REFERENCES cards,
    status TEXT NOT NULL CHECK (status IN ('queued', 'claimed', 'done', 'stopped', 'failed')),
    author TEXT NOT NULL,
    harness TEXT,
    session_id TEXT,
    session_spend TEXT NOT NULL,
    cost REAL,
    tokens INTEGER,
    runner_id INTEGER REFERENCES runners,
    claim_seq INTEGER,
    claimed_at INTEGER,
    lease_hash TEXT,
    lease_until INTEGER,
    token_hash TEXT,
    created_at INTEGER NOT NULL,
    prompt TEXT NOT NULL,
    reply TEXT
) STRICT;
CREATE UNIQUE INDEX one_live_turn_on_a_card ON talk_turns (card_id) WHERE status IN ('queued', 'claimed');
CREATE INDEX stopped_turns ON talk_turns (runner_id, claim_seq) WHERE status = 'stopped';
CREATE INDEX talk_turns_by_card ON talk_turns (card_id);
CREATE INDEX talk_turns_by_time ON talk_turns (claimed_at);

CREATE TABLE runs (
    id INTEGER PRIMARY KEY,
    card_id INTEGER NOT NULL REFERENCES cards,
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
    failure_detail TEXT,
    FOREIGN KEY (flow_key, flow_version) REFERENCES flow_versions,
    CHECK ((status = 'parked') = (parked_reason IS NOT NULL)),
    CHECK ((status = 'running' OR status = 'parked') = (finished_at IS NULL))
) STRICT;
CREATE UNIQUE INDEX one_active_run_on_a_card ON runs (card_id) WHERE finished_at IS NULL;
CREATE INDEX runs_without_a_runner ON runs (runner_gone_at) WHERE runner_gone_at IS NOT NULL;
CREATE INDEX runs_by_card ON runs (card_id);
CREATE INDEX runs_by_flow ON runs (flow_key, started_at);

CREATE TABLE executions (
    id INTEGER PRIMARY KEY,
    run_id INTEGER NOT NULL REFERENCES runs,
    branch_id INTEGER REFERENCES branches,
    node_key TEXT NOT NULL,
    node_type TEXT NOT NULL
        CHECK (node_type = 'agent' OR node_type = 'shell' OR node_type = 'gate'
            OR node_type = 'fan_out' OR node_type = 'fan_in'),
    visit INTEGER NOT NULL,
    attempt INTEGER NOT NULL,
    task_id INTEGER,
    question TEXT CHECK (question IN ('open', 'answered')),
    outcome TEXT
        CHECK (outcome = 'succeeded' OR outcome = 'failed' OR outcome = 'partial'
            OR outcome = 'needs_input' OR outcome = 'blocked' OR outcome = 'lost'
            OR outcome = 'steered'),
    signature TEXT,
    edge TEXT,
    start_sha TEXT,
    git_sha TEXT,
    no_changes INTEGER NOT NULL,
    session_id TEXT,
    cost REAL,
    tokens INTEGER,
    session_spend TEXT NOT NULL,
    resume_at INTEGER,
    runner TEXT,
    agent TEXT,
    harness TEXT,
    check_exit INTEGER,
    artifact TEXT,
    queued_at INTEGER NOT NULL,
    started_at INTEGER,
    finished_at INTEGER,
    -- The long texts come last, so that reading the rest never walks through them.
    findings TEXT,
    prior_detail TEXT,
    detail TEXT,
    CHECK (outcome IS NULL OR finished_at IS NOT NULL)
) STRICT;
CREATE INDEX executions_by_run ON executions (run_id);
CREATE INDEX paid_attempts ON executions (finished_at) WHERE agent IS NOT NULL;

-- Running totals, so that a monitor's question does not grow with the board's history.
CREATE TABLE tallies (
    harness TEXT NOT NULL,
    outcome TEXT NOT NULL,
    attempts INTEGER NOT NULL,
    cost REAL NOT NULL,
    tokens REAL NOT NULL,
    PRIMARY KEY (harness, outcome)
) STRICT, WITHOUT ROWID;

CREATE TABLE branches (
    id INTEGER PRIMARY KEY,
    run_id INTEGER NOT NULL REFERENCES runs,
    opened_by INTEGER NOT NULL REFERENCES executions,
    head TEXT NOT NULL,
    state TEXT NOT NULL CHECK (state IN ('queued', 'running', 'parked', 'ended')),
    outcome TEXT
        CHECK (outcome IN ('succeeded', 'failed', 'partial', 'needs_input', 'blocked', 'lost', 'steered')),
    detail TEXT
) STRICT;
CREATE INDEX branches_by_opening ON branches (opened_by);

CREATE TABLE jobs (
    execution_id INTEGER PRIMARY KEY REFERENCES executions,
    id TEXT NOT NULL UNIQUE,
    run_id INTEGER NOT NULL REFERENCES runs,
    branch_id INTEGER REFERENCES branches,
    card_id INTEGER NOT NULL REFERENCES cards,
    state TEXT NOT NULL CHECK (state = 'queued' OR state = 'claimed' OR state = 'done' OR state = 'revoked'),
    isolation TEXT NOT NULL CHECK (isolation IN ('exclusive', 'shared_clean')),
    node_type TEXT NOT NULL
        CHECK (node_type = 'agent' OR node_type = 'shell' OR node_type = 'gate'
            OR node_type = 'fan_out' OR node_type = 'fan_in'),
    llm TEXT,
    not_before INTEGER,
    runner_id INTEGER REFERENCES runners,
    claims INTEGER NOT NULL DEFAULT 0,
    claim_seq INTEGER,
    claimed_at INTEGER,
    lease_hash TEXT,
    lease_until INTEGER,
    token_hash TEXT,
    CHECK ((state = 'claimed') = (token_hash IS NOT NULL)),
    CHECK (state != 'claimed' OR (runner_id IS NOT NULL AND lease_until IS NOT NULL))
) STRICT;
CREATE UNIQUE INDEX one_live_job_in_a_strand ON jobs (run_id, coalesce(branch_id, 0))
    WHERE state IN ('queued', 'claimed');
CREATE INDEX leased_jobs ON jobs (card_id) WHERE lease_until IS NOT NULL;

-- Secrets here are kept as they are, since a signature cannot be made or checked from a hash.
CREATE TABLE triggers (
    name TEXT PRIMARY KEY,
    rule TEXT NOT NULL,
    stage_id INTEGER REFERENCES stages ON DELETE SET NULL,
    secret TEXT NOT NULL,
    next_at INTEGER,
    last_firing TEXT
) STRICT;

-- The latest card that each trigger has made about each subject.
CREATE TABLE trigger_cards (
    name TEXT NOT NULL,
    subject TEXT NOT NULL,
    card_id INTEGER NOT NULL REFERENCES cards,
    PRIMARY KEY (name, subject)
) STRICT, WITHOUT ROWID;

CREATE TABLE channels (
    name TEXT PRIMARY KEY,
    kind TEXT NOT NULL CHECK (kind IN ('webhook', 'slack', 'discord', 'ntfy')),
    url TEXT NOT NULL,
    secret TEXT,
    events TEXT NOT NULL
) STRICT;

CREATE TABLE notifications (
    id TEXT NOT NULL UNIQUE,
    channel TEXT NOT NULL REFERENCES channels ON DELETE CASCADE,
    event TEXT NOT NULL CHECK (event IN ('needs_input', 'in_review', 'failed', 'landed', 'stopped', 'test')),
    card_ref TEXT,
    title TEXT NOT NULL,
    detail TEXT NOT NULL,
    created_at INTEGER NOT NULL,
    state TEXT NOT NULL CHECK (state IN ('waiting', 'delivered', 'given_up')),
    tries INTEGER NOT NULL,
    next_at INTEGER NOT NULL,
    error TEXT
) STRICT;
CREATE INDEX notifications_by_state ON notifications (channel, state);

CREATE TABLE map_parts (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    kind TEXT NOT NULL CHECK (kind IN ('activities', 'steps', 'releases')),
    name TEXT NOT NULL,
    activity_id INTEGER REFERENCES map_parts ON DELETE CASCADE,
    position INTEGER NOT NULL,
    CHECK ((kind = 'steps') = (activity_id IS NOT NULL))
) STRICT;

CREATE TABLE map_places (
    card_id INTEGER PRIMARY KEY REFERENCES cards,
    step_id INTEGER NOT NULL REFERENCES map_parts ON DELETE CASCADE,
    release_id INTEGER REFERENCES map_parts ON DELETE SET NULL,
    position INTEGER NOT NULL
) STRICT;

-- Times are seconds since the epoch. A packed column is JSON in a zstd frame.

CREATE TABLE settings (
    name TEXT PRIMARY KEY,
    value TEXT NOT NULL
) STRICT;

CREATE TABLE workspaces (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    name TEXT NOT NULL UNIQUE,
    -- The name that its fingerprint key is derived from. A rename leaves it alone.
    key_name TEXT NOT NULL,
    repository TEXT,
    archived INTEGER NOT NULL DEFAULT FALSE,
    -- Orders what arrives within one second.
    sequence INTEGER NOT NULL DEFAULT 0,
    -- Counts purges, so that a plan prepared before one does not rely on a blob that is gone.
    purges INTEGER NOT NULL DEFAULT 0,
    classifier INTEGER NOT NULL,
    reports_applies INTEGER NOT NULL DEFAULT FALSE,
    last_run INTEGER,
    last_at INTEGER,
    last_verdict TEXT,
    -- When it will have been silent for much longer than is usual for it.
    silent_after INTEGER
) STRICT;
CREATE INDEX workspaces_by_silence ON workspaces (silent_after);
CREATE INDEX workspaces_by_verdict ON workspaces (last_verdict, last_at);

-- Each distinct piece of a workspace's runs, once, as a zstd frame.
CREATE TABLE blobs (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    workspace_id INTEGER NOT NULL REFERENCES workspaces (id) ON DELETE CASCADE,
    digest BLOB NOT NULL,
    body BLOB NOT NULL,
    UNIQUE (workspace_id, digest)
) STRICT;

CREATE TABLE runs (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    workspace_id INTEGER NOT NULL REFERENCES workspaces (id) ON DELETE CASCADE,
    at INTEGER NOT NULL,
    sequence INTEGER NOT NULL,
    received_at INTEGER NOT NULL,
    speculative INTEGER NOT NULL,
    -- A speculative run joins the history when an apply is reported for it.
    in_history INTEGER NOT NULL,
    mode TEXT NOT NULL,
    mode_given INTEGER NOT NULL,
    commit_id TEXT,
    branch TEXT,
    pull_request INTEGER,
    run_url TEXT,
    config_hash TEXT,
    -- A JSON object of versions by provider.
    providers TEXT NOT NULL,
    terraform_version TEXT,
    idempotency_key TEXT,
    -- Keyed digests of the plan's SHA-256, without and with what was printed around the JSON.
    digest INTEGER NOT NULL,
    printed_digest INTEGER NOT NULL,
    verdict TEXT NOT NULL,
    creates INTEGER NOT NULL,
    updates INTEGER NOT NULL,
    deletes INTEGER NOT NULL,
    replaces INTEGER NOT NULL,
    apply_status TEXT,
    changes_blob INTEGER NOT NULL,
    observation_blob INTEGER NOT NULL,
    roster_blob INTEGER NOT NULL,
    traces_blob INTEGER,
    -- Lists the blobs whose text, end to end, is the redacted plan. Retention clears it.
    manifest_blob INTEGER
) STRICT;
CREATE INDEX runs_in_order ON runs (workspace_id, at, sequence, in_history, verdict);
CREATE INDEX runs_by_time ON runs (at, id);
CREATE INDEX runs_by_digest ON runs (workspace_id, digest);
CREATE UNIQUE INDEX runs_by_idempotency_key ON runs (workspace_id, idempotency_key) WHERE idempotency_key IS NOT NULL;

CREATE TABLE applies (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    workspace_id INTEGER NOT NULL REFERENCES workspaces (id) ON DELETE CASCADE,
    run_id INTEGER NOT NULL REFERENCES runs (id) ON DELETE CASCADE,
    at INTEGER NOT NULL,
    sequence INTEGER NOT NULL,
    status TEXT NOT NULL,
    -- Packed outcomes and errors.
    log BLOB NOT NULL
) STRICT;
CREATE INDEX applies_in_order ON applies (workspace_id, at, sequence);
CREATE INDEX applies_by_run ON applies (run_id);

-- Every address that has changed or drifted, and the runs that changed it.
CREATE TABLE resources (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    workspace_id INTEGER NOT NULL REFERENCES workspaces (id) ON DELETE CASCADE,
    address TEXT NOT NULL,
    UNIQUE (workspace_id, address)
) STRICT;

CREATE TABLE resource_runs (
    resource_id INTEGER NOT NULL REFERENCES resources (id) ON DELETE CASCADE,
    run_id INTEGER NOT NULL,
    PRIMARY KEY (resource_id, run_id)
) STRICT, WITHOUT ROWID;

-- Sums over the runs in the history, which ingest keeps up.
CREATE TABLE verdict_days (
    day INTEGER NOT NULL,
    verdict TEXT NOT NULL,
    plans INTEGER NOT NULL,
    PRIMARY KEY (day, verdict)
) STRICT, WITHOUT ROWID;

CREATE TABLE provider_versions (
    workspace_id INTEGER NOT NULL REFERENCES workspaces (id) ON DELETE CASCADE,
    provider TEXT NOT NULL,
    version TEXT NOT NULL,
    plans INTEGER NOT NULL,
    PRIMARY KEY (workspace_id, provider, version)
) STRICT, WITHOUT ROWID;

-- The classifier's packed memory after some event: the latest, and a few for late arrivals.
CREATE TABLE checkpoints (
    workspace_id INTEGER NOT NULL REFERENCES workspaces (id) ON DELETE CASCADE,
    at INTEGER NOT NULL,
    sequence INTEGER NOT NULL,
    events INTEGER NOT NULL,
    body BLOB NOT NULL,
    PRIMARY KEY (workspace_id, at, sequence)
) STRICT;

CREATE TABLE drifts (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    workspace_id INTEGER NOT NULL REFERENCES workspaces (id) ON DELETE CASCADE,
    address TEXT NOT NULL,
    provider TEXT NOT NULL,
    began_at INTEGER NOT NULL,
    began_sequence INTEGER NOT NULL,
    began_run INTEGER NOT NULL,
    ended_at INTEGER,
    ended_sequence INTEGER,
    ended_run INTEGER,
    ending TEXT,
    body BLOB NOT NULL
) STRICT;
CREATE INDEX drifts_by_resource ON drifts (workspace_id, address, ended_at);
CREATE INDEX drifts_by_beginning ON drifts (workspace_id, began_at);
CREATE INDEX drifts_by_end ON drifts (workspace_id, ended_at);
CREATE INDEX drifts_by_time ON drifts (began_at, id);

-- What a workspace contests, packed, and the digests by which its rivals find it.
CREATE TABLE claims (
    workspace_id INTEGER PRIMARY KEY REFERENCES workspaces (id) ON DELETE CASCADE,
    body BLOB NOT NULL
) STRICT;

CREATE TABLE claim_digests (
    workspace_id INTEGER NOT NULL REFERENCES workspaces (id) ON DELETE CASCADE,
    digest INTEGER NOT NULL,
    is_offer INTEGER NOT NULL,
    PRIMARY KEY (workspace_id, digest, is_offer)
) STRICT, WITHOUT ROWID;
CREATE INDEX claim_digests_by_digest ON claim_digests (digest, is_offer);

CREATE TABLE problems (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    -- What its findings share. Null once it has been merged into another.
    group_key TEXT UNIQUE,
    merged_into INTEGER,
    -- From here to `last_at`: sums over its findings.
    listed INTEGER NOT NULL DEFAULT FALSE,
    title TEXT NOT NULL DEFAULT '',
    provider TEXT NOT NULL DEFAULT '',
    resource_type TEXT NOT NULL DEFAULT '',
    attribute TEXT,
    pattern TEXT NOT NULL DEFAULT 'perpetual',
    cause TEXT NOT NULL DEFAULT 'unexplained',
    confidence TEXT NOT NULL DEFAULT 'suspected',
    harm INTEGER NOT NULL DEFAULT 0,
    findings INTEGER NOT NULL DEFAULT 0,
    active_findings INTEGER NOT NULL DEFAULT 0,
    workspaces INTEGER NOT NULL DEFAULT 0,
    plans INTEGER NOT NULL DEFAULT 0,
    first_at INTEGER NOT NULL DEFAULT 0,
    last_at INTEGER NOT NULL DEFAULT 0,
    status TEXT NOT NULL DEFAULT 'open',
    reason TEXT,
    until INTEGER,
    assignee TEXT,
    -- Where a person resolved it: `last_at` and `plans` at that moment.
    resolved_last_at INTEGER,
    resolved_plans INTEGER,
    -- Rises with every change of status or assignee.
    version INTEGER NOT NULL DEFAULT 1
) STRICT;
CREATE INDEX problems_by_rank ON problems (listed, status, harm, active_findings);

CREATE TABLE findings (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    workspace_id INTEGER NOT NULL REFERENCES workspaces (id) ON DELETE CASCADE,
    problem_id INTEGER NOT NULL REFERENCES problems (id),
    group_key TEXT NOT NULL,
    -- A withdrawn suspicion keeps its row, and so its id, in case it returns.
    listed INTEGER NOT NULL,
    active INTEGER NOT NULL,
    address TEXT NOT NULL,
    provider TEXT NOT NULL,
    cause TEXT NOT NULL,
    harm INTEGER NOT NULL,
    -- The highest of a problem's findings speaks for it.
    rank INTEGER NOT NULL,
    replaces INTEGER NOT NULL,
    plans INTEGER NOT NULL,
    first_at INTEGER NOT NULL,
    last_at INTEGER NOT NULL,
    -- A JSON object: the plans that showed it, by the version of its provider.
    versions TEXT NOT NULL,
    body BLOB NOT NULL
) STRICT;
CREATE INDEX findings_by_workspace ON findings (workspace_id, problem_id);
CREATE INDEX findings_by_problem ON findings (problem_id, listed, workspace_id, active, rank, harm, plans, first_at, last_at);
CREATE INDEX findings_by_cause ON findings (listed, active, cause, provider, workspace_id);

CREATE TABLE problem_days (
    problem_id INTEGER NOT NULL REFERENCES problems (id),
    day INTEGER NOT NULL,
    workspace_id INTEGER NOT NULL REFERENCES workspaces (id) ON DELETE CASCADE,
    plans INTEGER NOT NULL,
    PRIMARY KEY (problem_id, day, workspace_id)
) STRICT, WITHOUT ROWID;
CREATE INDEX problem_days_by_workspace ON problem_days (workspace_id);

CREATE TABLE acceptances (
    problem_id INTEGER NOT NULL REFERENCES problems (id),
    workspace_id INTEGER NOT NULL REFERENCES workspaces (id) ON DELETE CASCADE,
    until INTEGER,
    -- It already replaced the resource when it was accepted.
    replaces INTEGER NOT NULL,
    PRIMARY KEY (problem_id, workspace_id)
) STRICT, WITHOUT ROWID;
CREATE INDEX acceptances_by_workspace ON acceptances (workspace_id);

CREATE TABLE activity (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    problem_id INTEGER NOT NULL REFERENCES problems (id),
    -- When it happened: for what a run brought about, the run's time.
    at INTEGER NOT NULL,
    -- Null for Driftline itself.
    actor TEXT,
    kind TEXT NOT NULL,
    detail TEXT NOT NULL,
    -- What it did to the number of open problems.
    opened INTEGER NOT NULL
) STRICT;
CREATE INDEX activity_by_problem ON activity (problem_id, id);
CREATE INDEX activity_by_time ON activity (at, opened, problem_id);

CREATE TABLE people (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    email TEXT NOT NULL UNIQUE,
    name TEXT NOT NULL,
    role TEXT NOT NULL,
    password_hash TEXT,
    -- The issuer and subject by which single sign-on knows them.
    subject TEXT UNIQUE,
    disabled INTEGER NOT NULL DEFAULT FALSE
) STRICT;

-- Tokens, sessions and links are kept as hashes.
CREATE TABLE tokens (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    digest TEXT NOT NULL UNIQUE,
    name TEXT NOT NULL,
    role TEXT NOT NULL,
    prefix TEXT,
    created_at INTEGER NOT NULL,
    created_by TEXT NOT NULL,
    last_used_at INTEGER
) STRICT;

-- One with neither a person nor a token is the operator's, from a link that the server printed.
CREATE TABLE sessions (
    digest TEXT PRIMARY KEY,
    person_id INTEGER REFERENCES people (id) ON DELETE CASCADE,
    token_id INTEGER REFERENCES tokens (id) ON DELETE CASCADE,
    -- Where it was opened with DRIFTLINE_ADMIN_TOKEN, that token's hash: changing the setting ends it.
    admin_token TEXT,
    expires_at INTEGER NOT NULL
) STRICT;

CREATE TABLE links (
    digest TEXT PRIMARY KEY,
    person_id INTEGER REFERENCES people (id) ON DELETE CASCADE,
    expires_at INTEGER NOT NULL
) STRICT;

CREATE TABLE sign_in_attempts (
    subject TEXT PRIMARY KEY,
    attempts INTEGER NOT NULL,
    since INTEGER NOT NULL
) STRICT;

CREATE TABLE teams (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    name TEXT NOT NULL UNIQUE,
    -- A JSON array of workspace prefixes.
    prefixes TEXT NOT NULL
) STRICT;

CREATE TABLE reviews (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    team TEXT,
    started_by TEXT NOT NULL,
    since INTEGER,
    started_at INTEGER NOT NULL,
    -- The last activity before it began. What people do after that goes into the minutes.
    after_activity INTEGER NOT NULL,
    finished_at INTEGER,
    -- A JSON array of items, which finishing completes with their decisions.
    agenda TEXT NOT NULL
) STRICT;

CREATE TABLE channels (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    name TEXT NOT NULL UNIQUE,
    kind TEXT NOT NULL,
    -- By name, so that deleting a team neither deletes its channel nor widens it to the fleet.
    team TEXT,
    confidence TEXT NOT NULL,
    enabled INTEGER NOT NULL,
    -- Its URL and its signing secret, encrypted.
    sealed BLOB NOT NULL,
    site TEXT NOT NULL,
    -- Until then a server is sending to it, or it has asked for a pause.
    held_until INTEGER NOT NULL DEFAULT 0
) STRICT;

CREATE TABLE notices (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    channel_id INTEGER NOT NULL REFERENCES channels (id) ON DELETE CASCADE,
    run_id INTEGER NOT NULL REFERENCES runs (id) ON DELETE CASCADE,
    -- A channel hears of one subject once a day at most.
    subject TEXT NOT NULL,
    body BLOB NOT NULL,
    state TEXT NOT NULL DEFAULT 'queued',
    queued_at INTEGER NOT NULL,
    due_at INTEGER NOT NULL,
    attempts INTEGER NOT NULL DEFAULT 0,
    error TEXT
) STRICT;
CREATE INDEX notices_by_state ON notices (state, due_at);
CREATE INDEX notices_by_subject ON notices (channel_id, subject, queued_at);
CREATE INDEX notices_by_run ON notices (run_id);

-- The webhooks that have come in.
CREATE TABLE receipts (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    -- The same for every repeat of one webhook.
    identity TEXT UNIQUE,
    sender TEXT NOT NULL,
    their_run TEXT NOT NULL,
    event TEXT NOT NULL,
    workspace TEXT NOT NULL,
    received_at INTEGER NOT NULL,
    -- What is left to do, encrypted.
    sealed BLOB NOT NULL,
    state TEXT NOT NULL,
    due_at INTEGER NOT NULL,
    attempts INTEGER NOT NULL DEFAULT 0,
    run_id INTEGER REFERENCES runs (id) ON DELETE SET NULL,
    outcome TEXT NOT NULL
) STRICT;
CREATE INDEX receipts_by_state ON receipts (state, due_at);
CREATE INDEX receipts_by_their_run ON receipts (their_run);
CREATE INDEX receipts_by_run ON receipts (run_id);

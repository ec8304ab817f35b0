-- Identifies it in the classifier's history. Null until the workspace has been classified again.
ALTER TABLE drifts ADD COLUMN drift_key INTEGER;
-- A finding explains it, or it is routine.
ALTER TABLE drifts ADD COLUMN flaps INTEGER NOT NULL DEFAULT FALSE;
ALTER TABLE drifts ADD COLUMN routine TEXT;
-- Whether the next apply would undo it. Null if no plan has shown that.
ALTER TABLE drifts ADD COLUMN reverts INTEGER;
ALTER TABLE drifts ADD COLUMN last_run_without INTEGER;
ALTER TABLE drifts ADD COLUMN assignee TEXT;
ALTER TABLE drifts ADD COLUMN announced INTEGER NOT NULL DEFAULT FALSE;
-- Set only within a transaction: 'rewound' until a replay finds it again, 'recorded' until `flaps` is worked out.
ALTER TABLE drifts ADD COLUMN pending TEXT;
CREATE UNIQUE INDEX drifts_by_key ON drifts (workspace_id, drift_key);
CREATE INDEX drifts_by_kind ON drifts (flaps, ended_at, began_at);
CREATE INDEX drifts_pending ON drifts (workspace_id) WHERE pending IS NOT NULL;

ALTER TABLE runs ADD COLUMN errored INTEGER NOT NULL DEFAULT FALSE;
-- What it counts as in trends.
ALTER TABLE runs ADD COLUMN category TEXT NOT NULL DEFAULT 'uncategorized';
UPDATE runs SET errored = (verdict = 'errored'), category = CASE verdict WHEN 'noise' THEN 'flaps' ELSE verdict END
    WHERE verdict <> 'changes';
DROP INDEX runs_in_order;
CREATE INDEX runs_in_order ON runs (workspace_id, at, sequence, in_history, verdict, category);

-- Sums over the runs in the history.
CREATE TABLE plan_days (
    day INTEGER NOT NULL,
    verdict TEXT NOT NULL,
    category TEXT NOT NULL,
    plans INTEGER NOT NULL,
    PRIMARY KEY (day, verdict, category)
) STRICT, WITHOUT ROWID;
INSERT INTO plan_days SELECT at / 86400, verdict, category, COUNT(*) FROM runs WHERE in_history GROUP BY 1, 2, 3;
DROP TABLE verdict_days;

-- The time of the first of the failed plans that end its history.
ALTER TABLE workspaces ADD COLUMN failing_since INTEGER;
ALTER TABLE workspaces ADD COLUMN failure_announced INTEGER NOT NULL DEFAULT FALSE;
-- The `last_run` after which its silence was announced.
ALTER TABLE workspaces ADD COLUMN silence_announced INTEGER;
UPDATE workspaces SET failing_since = last_at WHERE last_verdict = 'errored';
UPDATE workspaces SET silence_announced = last_run WHERE silent_after < unixepoch();

-- A JSON array of what needed attention when it began, which finishing completes with the decisions.
ALTER TABLE reviews ADD COLUMN alerts TEXT NOT NULL DEFAULT '[]';

-- A JSON array of the types of notice that it takes.
ALTER TABLE channels ADD COLUMN topics TEXT NOT NULL
    DEFAULT '["run.hazard","problem.regressed","problem.new","problem.spreading"]';
-- `held_until` is the end of a pause, and not of a lease.
ALTER TABLE channels ADD COLUMN is_paused INTEGER NOT NULL DEFAULT TRUE;
ALTER TABLE channels ADD COLUMN digest TEXT NOT NULL DEFAULT 'weekly';
ALTER TABLE channels ADD COLUMN digested_at INTEGER NOT NULL DEFAULT 0;
UPDATE channels SET digested_at = unixepoch();

-- SQLite cannot drop a NOT NULL, so these two tables are made again.
-- An entry is about a problem, a drift or a workspace.
CREATE TABLE new_activity (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    problem_id INTEGER REFERENCES problems (id),
    at INTEGER NOT NULL,
    actor TEXT,
    kind TEXT NOT NULL,
    detail TEXT NOT NULL,
    opened INTEGER NOT NULL,
    drift_id INTEGER REFERENCES drifts (id) ON DELETE CASCADE,
    workspace_id INTEGER REFERENCES workspaces (id) ON DELETE CASCADE
) STRICT;
INSERT INTO new_activity SELECT *, NULL, NULL FROM activity;
DROP TABLE activity;
ALTER TABLE new_activity RENAME TO activity;
CREATE INDEX activity_by_problem ON activity (problem_id, id);
CREATE INDEX activity_by_time ON activity (at, opened, problem_id);

-- A digest has no run.
CREATE TABLE new_notices (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    channel_id INTEGER NOT NULL REFERENCES channels (id) ON DELETE CASCADE,
    run_id INTEGER REFERENCES runs (id) ON DELETE CASCADE,
    subject TEXT NOT NULL,
    body BLOB NOT NULL,
    state TEXT NOT NULL DEFAULT 'queued',
    queued_at INTEGER NOT NULL,
    due_at INTEGER NOT NULL,
    attempts INTEGER NOT NULL DEFAULT 0,
    error TEXT
) STRICT;
INSERT INTO new_notices SELECT * FROM notices;
DROP TABLE notices;
ALTER TABLE new_notices RENAME TO notices;
CREATE INDEX notices_by_state ON notices (state, due_at);
CREATE INDEX notices_by_subject ON notices (channel_id, subject, queued_at);
CREATE INDEX notices_by_run ON notices (run_id);

CREATE INDEX activity_by_drift ON activity (drift_id) WHERE drift_id IS NOT NULL;
CREATE INDEX activity_by_workspace ON activity (workspace_id) WHERE workspace_id IS NOT NULL;

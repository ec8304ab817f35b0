-- Identifies it in the classifier's history. Null until the workspace has been classified again.
ALTER TABLE drifts ADD COLUMN drift_key BIGINT;
-- A finding explains it, or it is routine.
ALTER TABLE drifts ADD COLUMN flaps BOOLEAN NOT NULL DEFAULT FALSE;
ALTER TABLE drifts ADD COLUMN routine TEXT;
-- Whether the next apply would undo it. Null if no plan has shown that.
ALTER TABLE drifts ADD COLUMN reverts BOOLEAN;
ALTER TABLE drifts ADD COLUMN last_run_without BIGINT;
ALTER TABLE drifts ADD COLUMN assignee TEXT;
ALTER TABLE drifts ADD COLUMN announced BOOLEAN NOT NULL DEFAULT FALSE;
-- Set only within a transaction: 'rewound' until a replay finds it again, 'recorded' until `flaps` is worked out.
ALTER TABLE drifts ADD COLUMN pending TEXT;
CREATE UNIQUE INDEX drifts_by_key ON drifts (workspace_id, drift_key);
CREATE INDEX drifts_by_kind ON drifts (flaps, ended_at, began_at);
CREATE INDEX drifts_pending ON drifts (workspace_id) WHERE pending IS NOT NULL;

ALTER TABLE runs ADD COLUMN errored BOOLEAN NOT NULL DEFAULT FALSE;
-- What it counts as in trends.
ALTER TABLE runs ADD COLUMN category TEXT NOT NULL DEFAULT 'uncategorized';
UPDATE runs SET errored = (verdict = 'errored'), category = CASE verdict WHEN 'noise' THEN 'flaps' ELSE verdict END
    WHERE verdict <> 'changes';
DROP INDEX runs_in_order;
CREATE INDEX runs_in_order ON runs (workspace_id, at, sequence, in_history, verdict, category);

-- Sums over the runs in the history.
CREATE TABLE plan_days (
    day BIGINT NOT NULL,
    verdict TEXT NOT NULL,
    category TEXT NOT NULL,
    plans BIGINT NOT NULL,
    PRIMARY KEY (day, verdict, category)
);
INSERT INTO plan_days SELECT at / 86400, verdict, category, COUNT(*) FROM runs WHERE in_history GROUP BY 1, 2, 3;
DROP TABLE verdict_days;

-- The time of the first of the failed plans that end its history.
ALTER TABLE workspaces ADD COLUMN failing_since BIGINT;
ALTER TABLE workspaces ADD COLUMN failure_announced BOOLEAN NOT NULL DEFAULT FALSE;
-- The `last_run` after which its silence was announced.
ALTER TABLE workspaces ADD COLUMN silence_announced BIGINT;
UPDATE workspaces SET failing_since = last_at WHERE last_verdict = 'errored';
UPDATE workspaces SET silence_announced = last_run WHERE silent_after < CAST(EXTRACT(EPOCH FROM now()) AS BIGINT);

-- A JSON array of what needed attention when it began, which finishing completes with the decisions.
ALTER TABLE reviews ADD COLUMN alerts TEXT NOT NULL DEFAULT '[]';

-- A JSON array of the types of notice that it takes.
ALTER TABLE channels ADD COLUMN topics TEXT NOT NULL
    DEFAULT '["run.hazard","problem.regressed","problem.new","problem.spreading"]';
-- `held_until` is the end of a pause, and not of a lease.
ALTER TABLE channels ADD COLUMN is_paused BOOLEAN NOT NULL DEFAULT TRUE;
ALTER TABLE channels ADD COLUMN digest TEXT NOT NULL DEFAULT 'weekly';
ALTER TABLE channels ADD COLUMN digested_at BIGINT NOT NULL DEFAULT 0;
UPDATE channels SET digested_at = CAST(EXTRACT(EPOCH FROM now()) AS BIGINT);

-- An entry is about a problem, a drift or a workspace.
ALTER TABLE activity ALTER COLUMN problem_id DROP NOT NULL;
ALTER TABLE activity ADD COLUMN drift_id BIGINT REFERENCES drifts (id) ON DELETE CASCADE;
ALTER TABLE activity ADD COLUMN workspace_id BIGINT REFERENCES workspaces (id) ON DELETE CASCADE;

-- A digest has no run.
ALTER TABLE notices ALTER COLUMN run_id DROP NOT NULL;

CREATE INDEX activity_by_drift ON activity (drift_id) WHERE drift_id IS NOT NULL;
CREATE INDEX activity_by_workspace ON activity (workspace_id) WHERE workspace_id IS NOT NULL;

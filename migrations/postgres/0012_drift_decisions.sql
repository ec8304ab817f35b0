ALTER TABLE drifts ADD COLUMN decision TEXT;
ALTER TABLE drifts ADD COLUMN reason TEXT;
ALTER TABLE drifts ADD COLUMN decided_by TEXT;
-- The drift that was kept before these attributes changed again.
ALTER TABLE drifts ADD COLUMN follows_kept BIGINT;
-- Who made the change, as somebody has reported it.
ALTER TABLE drifts ADD COLUMN actor TEXT;
ALTER TABLE drifts ADD COLUMN pull_request TEXT;
-- The object's id and its ARN or self link, for search.
ALTER TABLE drifts ADD COLUMN remote_names TEXT NOT NULL DEFAULT '';
-- Equal for alike drifts, and for those of them that have the same remote values.
ALTER TABLE drifts ADD COLUMN group_key BIGINT;
ALTER TABLE drifts ADD COLUMN values_key BIGINT NOT NULL DEFAULT 0;
-- For real drift: the indexes of the attributes that a finding or a rule explains, as JSON.
ALTER TABLE drifts ADD COLUMN explained TEXT NOT NULL DEFAULT '[]';
-- The whole address, if a `moved` block has changed it since the first plan.
ALTER TABLE drifts ADD COLUMN moved_to TEXT;
UPDATE drifts SET group_key = id;
CREATE INDEX drifts_by_group ON drifts (group_key);

-- A drift that is adopted or saved can end again. The ending in `drifts` is the first of these that counts.
CREATE TABLE drift_endings (
    workspace_id BIGINT NOT NULL REFERENCES workspaces (id) ON DELETE CASCADE,
    drift_key BIGINT NOT NULL,
    at BIGINT NOT NULL,
    sequence BIGINT NOT NULL,
    run_id BIGINT NOT NULL,
    ending TEXT NOT NULL,
    PRIMARY KEY (workspace_id, drift_key, ending)
);
CREATE INDEX drift_endings_by_time ON drift_endings (workspace_id, at);
INSERT INTO drift_endings
SELECT workspace_id, drift_key, ended_at, ended_sequence, ended_run, ending FROM drifts
WHERE drift_key IS NOT NULL AND ending IS NOT NULL;

ALTER TABLE resources ADD COLUMN moved_from TEXT;

-- The run whose apply failed, until an apply succeeds or a plan has nothing real left to do.
ALTER TABLE workspaces ADD COLUMN failed_apply_run BIGINT;
ALTER TABLE workspaces ADD COLUMN failed_apply_at BIGINT;
-- The change that has waited longest for an apply, and the time of its first plan.
ALTER TABLE workspaces ADD COLUMN waiting_change TEXT;
ALTER TABLE workspaces ADD COLUMN waiting_since BIGINT;
ALTER TABLE workspaces ADD COLUMN waiting_announced BIGINT;

-- The least severity of the drift that a channel hears of.
ALTER TABLE channels ADD COLUMN severity TEXT NOT NULL DEFAULT 'low';

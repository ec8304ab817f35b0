-- A digest of all the files of the module, and of the local modules that it calls.
ALTER TABLE runs ADD COLUMN files_hash TEXT;
-- The verdict once hazards have been acknowledged. `verdict` stays what CI was told.
ALTER TABLE runs ADD COLUMN current_verdict TEXT;
-- The version of the classifier that last redacted and observed it.
ALTER TABLE runs ADD COLUMN observer INTEGER NOT NULL DEFAULT 1;
CREATE INDEX runs_by_observer ON runs (observer, workspace_id);

-- The packed pairs of values that were accepted. Null until the workspace's findings have such pairs.
ALTER TABLE acceptances ADD COLUMN terms BLOB;
-- It differs from what was accepted of its problem in its workspace.
ALTER TABLE findings ADD COLUMN exceeds_acceptance INTEGER NOT NULL DEFAULT FALSE;
-- Rises whenever accepting it would cover something else.
ALTER TABLE problems ADD COLUMN terms_version INTEGER NOT NULL DEFAULT 1;

CREATE TABLE acknowledgements (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    workspace_id INTEGER NOT NULL REFERENCES workspaces (id) ON DELETE CASCADE,
    run_id INTEGER NOT NULL REFERENCES runs (id) ON DELETE CASCADE,
    address TEXT NOT NULL,
    action TEXT NOT NULL,
    -- Why it was a hazard.
    note TEXT NOT NULL,
    actor TEXT NOT NULL,
    reason TEXT NOT NULL,
    at INTEGER NOT NULL
) STRICT;
CREATE INDEX acknowledgements_by_workspace ON acknowledgements (workspace_id, id);
CREATE INDEX acknowledgements_by_run ON acknowledgements (run_id);

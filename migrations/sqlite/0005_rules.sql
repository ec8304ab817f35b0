-- A deleted rule is kept for the activity log.
CREATE TABLE rules (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    -- JSON.
    definition TEXT NOT NULL,
    -- The file that owns it, if one does.
    source TEXT,
    created_by TEXT NOT NULL,
    created_at INTEGER NOT NULL,
    deleted_at INTEGER
) STRICT;

-- What a rule has folded of one resource.
CREATE TABLE rule_folds (
    rule_id INTEGER NOT NULL REFERENCES rules (id),
    workspace_id INTEGER NOT NULL REFERENCES workspaces (id) ON DELETE CASCADE,
    -- A digest, because Postgres cannot index a very long address.
    address_digest INTEGER NOT NULL,
    address TEXT NOT NULL,
    plans INTEGER NOT NULL,
    last_at INTEGER NOT NULL,
    last_run INTEGER NOT NULL REFERENCES runs (id) ON DELETE CASCADE,
    PRIMARY KEY (rule_id, workspace_id, address_digest)
) STRICT;
CREATE INDEX rule_folds_by_run ON rule_folds (last_run);

-- These have no foreign keys, because a backup copies tables in the order of their creation.
ALTER TABLE activity ADD COLUMN rule_id INTEGER;
CREATE INDEX activity_by_rule ON activity (rule_id, id) WHERE rule_id IS NOT NULL;
ALTER TABLE drifts ADD COLUMN rule_id INTEGER;
CREATE INDEX drifts_by_rule ON drifts (rule_id, began_at) WHERE rule_id IS NOT NULL;
-- It is accepted because this rule names all of it.
ALTER TABLE problem_workspaces ADD COLUMN rule_id INTEGER;

-- The state that was planned against.
ALTER TABLE runs ADD COLUMN serial INTEGER;
ALTER TABLE runs ADD COLUMN lineage TEXT;

-- The state's serial after the apply.
ALTER TABLE applies ADD COLUMN serial INTEGER;
-- The report named neither its run nor its commit.
ALTER TABLE applies ADD COLUMN is_guessed INTEGER NOT NULL DEFAULT FALSE;
-- A keyed digest of the report and its arrival, by which a repeat is recognised.
ALTER TABLE applies ADD COLUMN digest INTEGER;
ALTER TABLE applies ADD COLUMN received_at INTEGER;
CREATE INDEX applies_by_digest ON applies (workspace_id, digest);

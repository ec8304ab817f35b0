-- The state that was planned against.
ALTER TABLE runs ADD COLUMN serial BIGINT;
ALTER TABLE runs ADD COLUMN lineage TEXT;

-- The state's serial after the apply.
ALTER TABLE applies ADD COLUMN serial BIGINT;
-- The report named neither its run nor its commit.
ALTER TABLE applies ADD COLUMN is_guessed BOOLEAN NOT NULL DEFAULT FALSE;
-- A keyed digest of the report and its arrival, by which a repeat is recognised.
ALTER TABLE applies ADD COLUMN digest BIGINT;
ALTER TABLE applies ADD COLUMN received_at BIGINT;
CREATE INDEX applies_by_digest ON applies (workspace_id, digest);

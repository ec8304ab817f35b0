-- The latest whole plan of the history before this one. It may have been deleted since.
ALTER TABLE runs ADD COLUMN base_run BIGINT;
-- A gate has said that this run's pull request was merged.
ALTER TABLE runs ADD COLUMN is_merged BOOLEAN NOT NULL DEFAULT FALSE;

-- A pull request's run, reduced to its distinct changes. A missing row is worked out from the run.
CREATE TABLE distinct_changes (
    run_id BIGINT PRIMARY KEY REFERENCES runs (id) ON DELETE CASCADE,
    body BYTEA NOT NULL
);

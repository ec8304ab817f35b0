-- Counts changes of the history, so that a replay made outside a transaction can tell whether it still holds.
ALTER TABLE workspaces ADD COLUMN replays INTEGER NOT NULL DEFAULT 0;
-- When it last got a run or an apply too far in the past to replay all later ones. Null once that has been done.
ALTER TABLE workspaces ADD COLUMN backfilled_at INTEGER;
CREATE INDEX workspaces_by_backfill ON workspaces (backfilled_at) WHERE backfilled_at IS NOT NULL;
-- Some of its runs were redacted again, and their earlier bytes are still stored.
ALTER TABLE workspaces ADD COLUMN needs_purge INTEGER NOT NULL DEFAULT FALSE;

ALTER TABLE drifts ADD COLUMN severity TEXT NOT NULL DEFAULT 'normal';
-- The severity with its effects and its reason, as JSON.
ALTER TABLE drifts ADD COLUMN rating TEXT NOT NULL DEFAULT '{}';

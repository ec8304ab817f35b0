-- A problem in one workspace: the sums over its findings there, and what has been decided there.
-- The same columns of `problems` are the sums over these rows.
CREATE TABLE problem_workspaces (
    problem_id BIGINT NOT NULL REFERENCES problems (id),
    workspace_id BIGINT NOT NULL REFERENCES workspaces (id) ON DELETE CASCADE,
    rank BIGINT NOT NULL,
    title TEXT NOT NULL,
    provider TEXT NOT NULL,
    resource_type TEXT NOT NULL,
    attribute TEXT,
    pattern TEXT NOT NULL,
    cause TEXT NOT NULL,
    confidence TEXT NOT NULL,
    harm BIGINT NOT NULL,
    findings BIGINT NOT NULL,
    active_findings BIGINT NOT NULL,
    plans BIGINT NOT NULL,
    first_at BIGINT NOT NULL,
    last_at BIGINT NOT NULL,
    status TEXT NOT NULL DEFAULT 'open',
    reason TEXT,
    until BIGINT,
    assignee TEXT,
    -- The team in whose view the status was decided.
    team_id BIGINT REFERENCES teams (id) ON DELETE SET NULL,
    -- Where a person resolved it: `last_at` and `plans` at that moment.
    resolved_last_at BIGINT,
    resolved_plans BIGINT,
    version BIGINT NOT NULL DEFAULT 1,
    terms_version BIGINT NOT NULL DEFAULT 1,
    PRIMARY KEY (problem_id, workspace_id)
);
CREATE INDEX problem_workspaces_by_workspace ON problem_workspaces (workspace_id, problem_id);
CREATE INDEX problem_workspaces_by_status ON problem_workspaces (problem_id, status, findings, workspace_id);
CREATE INDEX problem_workspaces_by_end ON problem_workspaces (until) WHERE until IS NOT NULL;

-- A snooze replaces an acceptance.
DELETE FROM acceptances WHERE problem_id IN (SELECT id FROM problems WHERE status = 'snoozed');

INSERT INTO problem_workspaces
SELECT p.id, f.workspace_id, f.rank, p.title, p.provider, p.resource_type, p.attribute, p.pattern, p.cause, p.confidence,
       f.harm, f.findings, f.active, f.plans, f.first_at, f.last_at,
       CASE WHEN a.problem_id IS NOT NULL THEN 'accepted' WHEN f.active = 0 THEN 'resolved' ELSE p.status END,
       CASE WHEN a.problem_id IS NOT NULL OR p.status IN ('snoozed', 'resolved') THEN p.reason END,
       CASE WHEN p.status = 'snoozed' AND f.active > 0 THEN p.until ELSE a.until END,
       p.assignee, NULL,
       CASE WHEN p.resolved_last_at IS NOT NULL THEN f.last_at END, CASE WHEN p.resolved_last_at IS NOT NULL THEN f.plans END, 1, 1
FROM (SELECT problem_id, workspace_id, MAX(rank) AS rank, MAX(harm) AS harm, COUNT(*) AS findings,
             COUNT(*) FILTER (WHERE active) AS active, MAX(plans) AS plans, MIN(first_at) AS first_at, MAX(last_at) AS last_at
      FROM findings WHERE listed GROUP BY problem_id, workspace_id) AS f
JOIN problems p ON p.id = f.problem_id
LEFT JOIN acceptances a ON a.problem_id = f.problem_id AND a.workspace_id = f.workspace_id;

ALTER TABLE problems DROP COLUMN resolved_last_at;
ALTER TABLE problems DROP COLUMN resolved_plans;
-- It reaches only archived workspaces.
ALTER TABLE problems ADD COLUMN archived BOOLEAN NOT NULL DEFAULT FALSE;
-- What was decided for the whole fleet, and so holds in a workspace that it reaches later.
ALTER TABLE problems ADD COLUMN fleet_snoozed_until BIGINT;
ALTER TABLE problems ADD COLUMN fleet_assignee TEXT;
UPDATE problems SET fleet_assignee = assignee, fleet_snoozed_until = CASE status WHEN 'snoozed' THEN until END;

-- For trends. `from_status` is null where the problem first showed in the workspace.
CREATE TABLE status_changes (
    problem_id BIGINT NOT NULL,
    workspace_id BIGINT NOT NULL,
    at BIGINT NOT NULL,
    from_status TEXT,
    to_status TEXT NOT NULL,
    FOREIGN KEY (problem_id, workspace_id) REFERENCES problem_workspaces (problem_id, workspace_id) ON DELETE CASCADE
);
CREATE INDEX status_changes_by_time ON status_changes (at);
CREATE INDEX status_changes_by_problem ON status_changes (problem_id, workspace_id);
INSERT INTO status_changes
SELECT a.problem_id, w.workspace_id, a.at,
       CASE WHEN a.kind = 'found' THEN NULL WHEN a.opened < 0 THEN 'open' WHEN a.kind = 'regressed' THEN 'resolved' ELSE 'accepted' END,
       CASE WHEN a.opened > 0 THEN 'open' ELSE a.kind END
FROM activity a JOIN problem_workspaces w ON w.problem_id = a.problem_id
WHERE a.opened > 0 OR (a.opened < 0 AND a.kind IN ('accepted', 'snoozed', 'resolved'));

DROP INDEX activity_by_time;
ALTER TABLE activity DROP COLUMN opened;
-- Words for the workspaces that it is about, unless it is about all.
ALTER TABLE activity ADD COLUMN place TEXT;
ALTER TABLE activity ADD COLUMN is_for_fleet BOOLEAN NOT NULL DEFAULT TRUE;
-- A team sees a problem's entry if it is about one of the team's workspaces.
CREATE TABLE activity_workspaces (
    activity_id BIGINT NOT NULL REFERENCES activity (id) ON DELETE CASCADE,
    workspace_id BIGINT NOT NULL REFERENCES workspaces (id) ON DELETE CASCADE,
    PRIMARY KEY (activity_id, workspace_id)
);
CREATE INDEX activity_workspaces_by_workspace ON activity_workspaces (workspace_id);
-- Older entries that name a workspace are left to the fleet's view.
INSERT INTO activity_workspaces
SELECT a.id, w.workspace_id FROM activity a JOIN problem_workspaces w ON w.problem_id = a.problem_id
WHERE a.kind NOT IN ('spread', 'acknowledged', 'regrouped') AND a.detail NOT LIKE 'Only for %';

CREATE TABLE team_members (
    team_id BIGINT NOT NULL REFERENCES teams (id) ON DELETE CASCADE,
    person_id BIGINT NOT NULL REFERENCES people (id) ON DELETE CASCADE,
    PRIMARY KEY (team_id, person_id)
);
-- They see only the workspaces of their teams.
ALTER TABLE people ADD COLUMN limited BOOLEAN NOT NULL DEFAULT FALSE;
-- The team that it is limited to. With no foreign key, a deleted team leaves it nothing to see.
ALTER TABLE tokens ADD COLUMN team_id BIGINT;
-- The person who made it.
ALTER TABLE tokens ADD COLUMN person_id BIGINT;

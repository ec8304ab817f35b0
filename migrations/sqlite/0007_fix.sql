-- JSON: the directory and the arguments with which the plan can be made again.
ALTER TABLE runs ADD COLUMN location TEXT;

-- The latest pull request that `fix --open-pr` opened for a problem in a workspace.
CREATE TABLE fix_pull_requests (
    problem_id INTEGER NOT NULL REFERENCES problems (id) ON DELETE CASCADE,
    workspace_id INTEGER NOT NULL REFERENCES workspaces (id) ON DELETE CASCADE,
    url TEXT NOT NULL,
    state TEXT NOT NULL,
    PRIMARY KEY (problem_id, workspace_id)
) STRICT;

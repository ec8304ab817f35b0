CREATE INDEX runs_by_pull_request ON runs (pull_request, workspace_id) WHERE pull_request IS NOT NULL;

# The server-side repository configuration. Atlantis's image needs the driftline command, and its
# environment DRIFTLINE_URL and DRIFTLINE_TOKEN.
repos:
  - id: /.*/
    workflow: driftline

workflows:
  driftline:
    plan:
      steps:
        - init
        - plan
        - show
        # What this prints goes into Atlantis's comment.
        - run: |
            # A project's name is unique only within its repository. The webhook looks for this name too.
            name="${PROJECT_NAME:-$REPO_REL_DIR}"
            [ "$name" != . ] || name="$BASE_REPO_NAME"
            [ -n "$PROJECT_NAME" ] || [ "$WORKSPACE" = default ] || name="$name@$WORKSPACE"
            # Atlantis writes no JSON of a plan that ran on a remote backend.
            [ ! -s "$SHOWFILE" ] || driftline push "$SHOWFILE" --workspace "$BASE_REPO_OWNER/$BASE_REPO_NAME/$name"

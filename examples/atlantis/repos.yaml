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
        # The workspace is named after the project. What this prints goes into Atlantis's comment.
        - run: driftline push "$SHOWFILE"

# The server's configuration. No step runs after an apply that failed, so applies are reported by
# webhook. Give its token in the environment:
#   ATLANTIS_WEBHOOK_HTTP_HEADERS='{"Authorization":"Bearer TOKEN"}'
webhooks:
  - event: apply
    kind: http
    url: https://driftline.example.com/api/v1/hooks/atlantis

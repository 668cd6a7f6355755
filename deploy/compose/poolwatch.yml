listen: ":9470"
data: /data
external_url: http://127.0.0.1:9470
targets:
  - http://sale:9481/poolwatch/feed
databases:
  - postgres://postgres@postgres/postgres
alertmanagers:
  - http://alertmanager:9093

# A sale, the dashboard, Prometheus, Alertmanager and Grafana on one machine, for a trial.
# Only the dashboard has a password, so every port is published on loopback alone.
# `docker compose exec dashboard poolwatch password --data /data` prints it.
name: poolwatch

x-poolwatch: &poolwatch
  build: {context: .., dockerfile: deploy/Dockerfile}
  read_only: true
  restart: unless-stopped

services:
  postgres:
    image: postgres:17
    environment: {POSTGRES_HOST_AUTH_METHOD: trust}
    volumes: [orders:/var/lib/postgresql/data]
    healthcheck: {test: [CMD, pg_isready, --host=127.0.0.1], interval: 1s, retries: 60}

  redis:
    image: redis:7
    command: [redis-server, --appendonly, "yes", --maxmemory-policy, noeviction]
    volumes: [queue:/data]
    healthcheck: {test: [CMD, redis-cli, ping], interval: 1s, retries: 60}

  sale:
    <<: *poolwatch
    # A real shop has a gateway that authenticates buyers, and gives --user-header instead.
    command: [seckill, serve, "--listen=:9480", "--admin-listen=:9481", --trust-user-id]
    environment:
      POOLWATCH_DATABASE: postgres://postgres@postgres/postgres?pool_max_conns=20
      POOLWATCH_REDIS: redis://redis
    ports: ["127.0.0.1:9480:9480"]
    depends_on:
      postgres: {condition: service_healthy}
      redis: {condition: service_healthy}

  dashboard:
    <<: *poolwatch
    command: [serve, --config=/etc/poolwatch/poolwatch.yml]
    ports: ["127.0.0.1:9470:9470"]
    volumes:
      - ./compose/poolwatch.yml:/etc/poolwatch/poolwatch.yml:ro
      - history:/data

  alertmanager:
    image: prom/alertmanager:v0.25.0
    ports: ["127.0.0.1:9093:9093"]
    volumes:
      - ../alerts/alertmanager.yml:/etc/alertmanager/alertmanager.yml:ro

  prometheus:
    image: prom/prometheus:v2.42.0
    ports: ["127.0.0.1:9090:9090"]
    volumes:
      - ./compose/prometheus.yml:/etc/prometheus/prometheus.yml:ro

  grafana:
    image: grafana/grafana:12.0.0
    environment: {GF_AUTH_ANONYMOUS_ENABLED: "true"}
    ports: ["127.0.0.1:3000:3000"]
    volumes:
      - ./compose/datasource.yml:/etc/grafana/provisioning/datasources/prometheus.yml:ro
      - ../grafana/provisioning.yml:/etc/grafana/provisioning/dashboards/poolwatch.yml:ro
      - ../grafana:/var/lib/grafana/dashboards/poolwatch:ro

volumes:
  history:
  orders:
  queue:

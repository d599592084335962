# docker compose up                    NATS, a Heart on SQLite and a worker. Dashboard: http://127.0.0.1:8080
# docker compose up worker-postgres    NATS, PostgreSQL, two Hearts and a worker. Dashboards: ports 8081 and 8082
#
# The default secrets are only safe on your own machine. Anywhere else, set the variables in the environment or .env.
# docs/operations.md has the rest.
name: heart

x-nats: &nats
  image: nats:2.11-alpine
  command: [nats-server, --config, /etc/nats/heart.conf, --addr, 0.0.0.0, --http_port, "8222"]
  user: nobody
  environment:
    NATS_HEART_PASSWORD: ${NATS_HEART_PASSWORD:-local-heart}
    NATS_OPERATOR_PASSWORD: ${NATS_OPERATOR_PASSWORD:-local-operator}
    NATS_WORKER_PASSWORD: ${NATS_WORKER_PASSWORD:-local-worker}
    NATS_LISTENER_PASSWORD: ${NATS_LISTENER_PASSWORD:-local-listener}
  volumes:
    - ./nats.conf:/etc/nats/heart.conf:ro
  healthcheck:
    test: [CMD, wget, -q, -O, /dev/null, "http://127.0.0.1:8222/healthz"]
    interval: 5s
  restart: unless-stopped

x-heart: &heart
  build: .
  command: [serve, --http, "0.0.0.0:8080"]
  healthcheck:
    test: [CMD, node, -e, "fetch('http://127.0.0.1:8080/readyz').then(({ ok }) => process.exit(ok ? 0 : 1))"]
    interval: 5s
    timeout: 5s
    start_period: 30s
  restart: unless-stopped

x-worker: &worker
  build: .
  command: [worker, examples/jobs.js, --app, examples]
  # Longer than the 30 s that a stopping worker gives its runs.
  stop_grace_period: 45s
  restart: unless-stopped

services:
  nats:
    <<: *nats
    ports: ["127.0.0.1:4222:4222"]

  heart:
    <<: *heart
    environment:
      HEART_NATS: nats://heart:${NATS_HEART_PASSWORD:-local-heart}@nats:4222
      HEART_STORE: /data/heart.db
      HEART_TOKEN: ${HEART_TOKEN:-local-token}
    volumes:
      - heart-data:/data
    ports: ["127.0.0.1:8080:8080"]
    depends_on:
      nats: { condition: service_healthy }

  worker:
    <<: *worker
    environment:
      HEART_NATS: nats://worker:${NATS_WORKER_PASSWORD:-local-worker}@nats:4222
    depends_on:
      heart: { condition: service_healthy }

  # NATS spreads requests over all the Hearts connected to it, so those Hearts must share one store.
  # The PostgreSQL Hearts therefore get their own NATS, apart from the SQLite Heart.
  nats-postgres:
    <<: *nats
    profiles: [postgres]
    ports: ["127.0.0.1:4223:4222"]

  postgres:
    profiles: [postgres]
    image: postgres:17-alpine
    user: postgres
    environment:
      POSTGRES_USER: heart
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:-local-postgres}
    volumes:
      - postgres-data:/var/lib/postgresql/data
    healthcheck:
      # Check over TCP: the temporary server that initializes the database would pass a check on the Unix socket.
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, heart]
      interval: 5s
      start_period: 30s
    restart: unless-stopped

  heart-1: &heart-on-postgres
    <<: *heart
    profiles: [postgres]
    environment:
      HEART_NATS: nats://heart:${NATS_HEART_PASSWORD:-local-heart}@nats-postgres:4222
      HEART_STORE: postgres://heart:${POSTGRES_PASSWORD:-local-postgres}@postgres:5432/heart
      HEART_TOKEN: ${HEART_TOKEN:-local-token}
    ports: ["127.0.0.1:8081:8080"]
    depends_on:
      nats-postgres: { condition: service_healthy }
      postgres: { condition: service_healthy }

  heart-2:
    <<: *heart-on-postgres
    ports: ["127.0.0.1:8082:8080"]

  worker-postgres:
    <<: *worker
    profiles: [postgres]
    environment:
      HEART_NATS: nats://worker:${NATS_WORKER_PASSWORD:-local-worker}@nats-postgres:4222
    depends_on:
      heart-1: { condition: service_healthy }
      heart-2: { condition: service_healthy }

volumes:
  heart-data:
  postgres-data:

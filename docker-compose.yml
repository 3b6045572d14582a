# The API, workers, PostgreSQL and Redis. docs/deployment.md shows how to make the password and the first key.

x-briareus: &briareus
  build: .
  init: true
  environment:
    BRIAREUS_DATABASE_URL: postgresql://briareus@postgres:5432/briareus
    # Apart from the URL, so that it needs no escaping.
    PGPASSWORD: ${POSTGRES_PASSWORD:?Put a POSTGRES_PASSWORD in .env, as docs/deployment.md shows}
    BRIAREUS_BROKER_URL: redis://redis:6379/0
    BRIAREUS_HOST: 0.0.0.0
    BRIAREUS_PORT: "8000"

x-after-migration: &after-migration
  restart: unless-stopped
  depends_on:
    migrate:
      condition: service_completed_successfully
    redis:
      condition: service_healthy

services:
  api:
    <<: [*briareus, *after-migration]
    command: [serve]
    ports:
      - 127.0.0.1:8000:8000
    healthcheck:
      test:
        - CMD
        - python
        - -c
        - import os, urllib.request as r; r.urlopen('http://127.0.0.1:%s/readyz' % os.environ['BRIAREUS_PORT'])
      interval: 10s
      timeout: 5s
      start_period: 30s

  worker:
    <<: [*briareus, *after-migration]
    command: [worker]
    healthcheck:
      test: [CMD, briareus, ping-worker]
      interval: 60s
      timeout: 20s
      start_period: 30s

  migrate:
    <<: *briareus
    command: [migrate]
    restart: "no"
    depends_on:
      postgres:
        condition: service_healthy

  postgres:
    image: postgres:17
    restart: unless-stopped
    # Results arrive in bulk, and the default would force a checkpoint every few large jobs.
    command: [postgres, -c, max_wal_size=4GB]
    environment:
      POSTGRES_USER: briareus
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?Put a POSTGRES_PASSWORD in .env, as docs/deployment.md shows}
    volumes:
      - database:/var/lib/postgresql/data
    healthcheck:
      # Over TCP, which the server does not open while it is still setting itself up.
      test: [CMD, pg_isready, --host=127.0.0.1, --username=briareus]
      interval: 2s
      retries: 30

  redis:
    image: redis:7
    restart: unless-stopped
    # Its messages only wake workers, so there is nothing to save.
    command: [redis-server, --save, ""]
    healthcheck:
      test: [CMD, redis-cli, ping]
      interval: 2s
      retries: 30

volumes:
  database:

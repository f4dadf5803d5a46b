# Needs POSTGRES_PASSWORD and REDIS_PASSWORD in .env. See docs/deployment.md.

x-linkclerk: &linkclerk
  build: .
  init: true
  restart: unless-stopped
  environment:
    DATABASE_URL: postgres://linkclerk:${POSTGRES_PASSWORD:?set it in .env}@postgres/linkclerk
    CELERY_BROKER_URL: redis://:${REDIS_PASSWORD:?set it in .env}@redis/0
    LINKCLERK_HOSTS: ${LINKCLERK_HOSTS:-}
    LINKCLERK_HTTPS: ${LINKCLERK_HTTPS:-}
  volumes:
    - data:/data

services:
  web:
    <<: *linkclerk
    command: [linkclerk, serve, --no-workers, --host, 0.0.0.0]
    ports:
      - 127.0.0.1:8000:8000
    depends_on:
      postgres: { condition: service_healthy }
      redis: { condition: service_healthy }
    healthcheck:
      test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://127.0.0.1:8000/healthz')"]
      interval: 10s
      start_period: 60s

  worker:
    <<: *linkclerk
    command: [linkclerk, worker, --heartbeat-file, /tmp/linkclerk-worker]
    depends_on:
      web: { condition: service_healthy }
    healthcheck:
      test: [CMD-SHELL, "find /tmp/linkclerk-worker -mmin -1 | grep -q ."]
      interval: 30s
      start_period: 60s

  postgres:
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_USER: linkclerk
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set it in .env}
    volumes:
      - postgres:/var/lib/postgresql/data
    healthcheck:
      test: [CMD, pg_isready, -h, 127.0.0.1, -U, linkclerk]
      interval: 5s
      start_period: 30s

  redis:
    image: redis:7
    restart: unless-stopped
    command: [redis-server, --requirepass, "${REDIS_PASSWORD:?set it in .env}"]
    environment:
      REDISCLI_AUTH: ${REDIS_PASSWORD:?set it in .env}
    volumes:
      - redis:/data
    healthcheck:
      test: [CMD-SHELL, "redis-cli ping | grep -q PONG"]
      interval: 5s

volumes:
  data:
  postgres:
  redis:

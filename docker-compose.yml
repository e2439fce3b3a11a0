# Handrail in production mode. Copy .env.example to .env and fill it in first: see docs/deployment.md.

x-handrail: &handrail
  build:
    context: .
    args:
      EXTRAS: ${HANDRAIL_EXTRAS:-}
  init: true
  restart: unless-stopped
  # A worker lets writes in flight finish for up to 20 seconds.
  stop_grace_period: 30s
  environment:
    DATABASE_URL: postgresql://handrail:${POSTGRES_PASSWORD:?set it in .env}@postgres:5432/handrail
    REDIS_URL: redis://redis:6379/0
    HANDRAIL_SECRET_KEY: ${HANDRAIL_SECRET_KEY:?set it in .env}
    HANDRAIL_URL: ${HANDRAIL_URL:-http://localhost:8000}
    HANDRAIL_CONCURRENCY: ${HANDRAIL_CONCURRENCY:-}
    HANDRAIL_OLD_SECRET_KEY: ${HANDRAIL_OLD_SECRET_KEY:-}
    HANDRAIL_CA_FILE: ${HANDRAIL_CA_FILE:-}
    HANDRAIL_PRIVATE_TARGETS: ${HANDRAIL_PRIVATE_TARGETS:-}
    HANDRAIL_METRICS_TOKEN: ${HANDRAIL_METRICS_TOKEN:-}
    HANDRAIL_LOG_FORMAT: ${HANDRAIL_LOG_FORMAT:-}
    HANDRAIL_LOG_LEVEL: ${HANDRAIL_LOG_LEVEL:-}
    FORWARDED_ALLOW_IPS: ${FORWARDED_ALLOW_IPS:-}
    OPENAI_BASE_URL: ${OPENAI_BASE_URL:-}
    OPENAI_API_KEY: ${OPENAI_API_KEY:-}
    OPENAI_MODEL: ${OPENAI_MODEL:-}
  volumes:
    - data:/data
  depends_on:
    postgres:
      condition: service_healthy
    redis:
      condition: service_healthy

services:
  web:
    <<: *handrail
    command: ["handrail", "serve", "--host", "0.0.0.0", "--port", "8000"]
    ports:
      - "127.0.0.1:8000:8000"
    healthcheck:
      test: ["CMD", "python", "-c", "from urllib.request import urlopen; urlopen('http://127.0.0.1:8000/healthz')"]
      interval: 10s
      timeout: 5s
      start_period: 60s

  worker:
    <<: *handrail
    command: ["handrail", "worker"]
    healthcheck:
      test: ["CMD", "handrail", "worker", "--check"]
      interval: 30s
      timeout: 20s
      start_period: 60s

  postgres:
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_USER: handrail
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set it in .env}
    volumes:
      - postgres:/var/lib/postgresql/data
    healthcheck:
      # Over TCP, because the image's first-start server listens only on a socket and then restarts.
      test: ["CMD", "pg_isready", "--host", "127.0.0.1", "--port", "5432", "--username", "handrail"]
      interval: 5s
      timeout: 5s
      start_period: 30s

  redis:
    image: redis:7
    restart: unless-stopped
    command: ["redis-server", "--port", "6379"]
    volumes:
      - redis:/data
    healthcheck:
      test: ["CMD", "redis-cli", "-e", "-p", "6379", "ping"]
      interval: 5s
      timeout: 5s

volumes:
  data:
  postgres:
  redis:

# Put DRIFTLINE_SECRET_KEY and POSTGRES_PASSWORD in a .env file beside this one, each from `openssl rand -hex 32`.
name: driftline

services:
  driftline:
    build:
      context: ..
      dockerfile: deploy/Dockerfile
    environment:
      DRIFTLINE_DATABASE: postgres://driftline:${POSTGRES_PASSWORD:?}@postgres/driftline
      DRIFTLINE_SECRET_KEY: ${DRIFTLINE_SECRET_KEY:?}
      DRIFTLINE_PUBLIC_URL: ${DRIFTLINE_PUBLIC_URL:-http://127.0.0.1:7878}
    ports:
      - 127.0.0.1:7878:7878
    depends_on:
      postgres:
        condition: service_healthy
    stop_grace_period: 35s
    restart: unless-stopped

  postgres:
    image: postgres:17
    environment:
      POSTGRES_USER: driftline
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?}
    volumes:
      - database:/var/lib/postgresql/data
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, driftline]
      interval: 5s
    restart: unless-stopped

volumes:
  database:

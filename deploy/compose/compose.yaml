# Thymus with PostgreSQL and Valkey. docs/install.md says how to make the .env file that it needs.
name: thymus

services:
  thymus:
    build: { context: ../.., dockerfile: Containerfile }
    environment:
      THYMUS_CLIENT_KEY: ${THYMUS_CLIENT_KEY:?set it in .env}
      THYMUS_UPSTREAM: ${THYMUS_UPSTREAM:-}
      THYMUS_UPSTREAM_KEY: ${THYMUS_UPSTREAM_KEY:-}
      THYMUS_SECRETS: ${THYMUS_SECRETS:-}
      THYMUS_DB: postgres://thymus@postgres/thymus?sslmode=disable
      PGPASSWORD: ${POSTGRES_PASSWORD:?set it in .env}
      THYMUS_REDIS: redis://:${VALKEY_PASSWORD:?set it in .env}@valkey:6379
    ports:
      - 8787:8787
      - 127.0.0.1:8788:8788
    depends_on:
      postgres: { condition: service_healthy }
      valkey: { condition: service_started }
    read_only: true
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    # Replies may run on for 5 minutes.
    stop_grace_period: 5m30s
    restart: unless-stopped

  postgres:
    image: postgres:17
    environment:
      POSTGRES_USER: thymus
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set it in .env}
    volumes:
      - postgres:/var/lib/postgresql/data
    healthcheck:
      # Over TCP, since the server that sets a new database up listens only on a socket.
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, thymus]
      interval: 2s
      retries: 30
    restart: unless-stopped

  # It holds only what expires within minutes, so it keeps nothing on disk.
  valkey:
    image: valkey/valkey:8
    command: [valkey-server, --save, "", --requirepass, "${VALKEY_PASSWORD:?set it in .env}"]
    restart: unless-stopped

volumes:
  postgres:

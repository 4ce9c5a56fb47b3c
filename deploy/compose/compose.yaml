# Hookwell on PostgreSQL. Set the three variables, then: docker compose up --build
name: hookwell

services:
  hookwell:
    build: ../..
    restart: unless-stopped
    init: true  # reaps the orphaned child processes of commands
    stop_grace_period: 45s
    depends_on:
      postgres: {condition: service_healthy}
    environment:
      PGPASSWORD: ${POSTGRES_PASSWORD:?set a database password}
      WEBHOOK_SECRET: ${WEBHOOK_SECRET:?set the provider's signing secret}
      ADMIN_TOKEN: ${ADMIN_TOKEN:?set a long random token for the dashboard}
    ports:
      - 127.0.0.1:8080:8080
      - 127.0.0.1:8081:8081
    volumes:
      # Mount the directory: a bind mount of the file would keep the old inode when an editor replaces it.
      - .:/etc/hookwell:ro
    healthcheck:
      test: [CMD, wget, -q, -O, /dev/null, "http://127.0.0.1:8080/readyz"]

  postgres:
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_USER: hookwell
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set a database password}
    volumes:
      - postgres:/var/lib/postgresql/data
    healthcheck:
      test: [CMD, pg_isready, -h, 127.0.0.1, -U, hookwell]
      interval: 2s

volumes:
  postgres:

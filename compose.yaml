# The gateway on Postgres. Secrets come from the environment or from .env; see docs/examples/gateway/deploy.md.
services:
  gateway:
    build: .
    command: ["--workers", "2"]
    env_file:
      - path: .env
        required: false
    environment:
      TURNOUT_STORE_URL: postgresql://turnout@postgres/turnout
      # Apart from the URL, so that it may hold any character.
      PGPASSWORD: ${POSTGRES_PASSWORD:?set it to a random password}
      GATEWAY_API_KEYS: ${GATEWAY_API_KEYS:?set it to KEY=tenant,tenant}
      DEBT_SECRET_KEY: ${DEBT_SECRET_KEY:?set it to 32 random characters or more}
      # Passed on if they are set. Without them, the scripted model and the sandboxes answer.
      ASSISTANT_MODEL:
      ASSISTANT_MODEL_URL:
      ASSISTANT_MODEL_KEY:
      DEBT_TICKET_WEBHOOK_URL:
      DEBT_TICKET_WEBHOOK_TOKEN:
      ASAAS_API_KEY:
      ASAAS_WEBHOOK_URL:
      ASAAS_WEBHOOK_TOKEN:
      WHATSAPP_ACCESS_TOKEN:
      WHATSAPP_APP_SECRET:
      WHATSAPP_VERIFY_TOKEN:
      WHATSAPP_NUMBERS:
    ports:
      - "127.0.0.1:8000:8000"
    depends_on:
      postgres:
        condition: service_healthy
    # The health check is the image's own: GET /health, which probes the store.
    init: true
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    stop_grace_period: 90s
    restart: unless-stopped

  postgres:
    image: postgres:17
    command: ["postgres", "-c", "max_connections=200"]
    environment:
      POSTGRES_USER: turnout
      POSTGRES_DB: turnout
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set it to a random password}
    volumes:
      - postgres:/var/lib/postgresql/data
    healthcheck:
      # Over TCP: the server that first creates the database listens on its socket only.
      test: ["CMD", "pg_isready", "-h", "127.0.0.1", "-U", "turnout", "-d", "turnout"]
      interval: 5s
      timeout: 5s
      retries: 12
    restart: unless-stopped

volumes:
  postgres:

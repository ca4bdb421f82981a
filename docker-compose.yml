# A cluster on one machine. See docs/operations.md.
name: muster

x-muster: &muster
  build: .
  restart: unless-stopped
  # Longer than MUSTER_DRAIN_MS and the 4 s that a stop may take beyond it.
  stop_grace_period: 15s
  cap_drop: [ALL]

x-cluster: &cluster
  MUSTER_TOKEN: ${MUSTER_TOKEN:?Set MUSTER_TOKEN to a long random string}
  MUSTER_DATABASE_URL: postgres://muster:${POSTGRES_PASSWORD:?Set POSTGRES_PASSWORD to random letters and digits}@postgres/muster
  MUSTER_REDIS_URL: redis://redis
  MUSTER_LOG_LEVEL:
  MUSTER_RETENTION_DAYS:
  # A path in the containers, so mount the file in each. See docs/acp.md.
  MUSTER_ACP_AGENTS:
  MUSTER_PROVIDER:
  MUSTER_CONTEXT_WINDOW:
  MUSTER_ANTHROPIC_VERSION:
  ANTHROPIC_BASE_URL:
  ANTHROPIC_MODEL:
  ANTHROPIC_SMALL_FAST_MODEL:
  OPENAI_BASE_URL:
  ANTHROPIC_BEDROCK_BASE_URL:
  AWS_REGION:
  ANTHROPIC_VERTEX_BASE_URL:
  ANTHROPIC_VERTEX_PROJECT_ID:
  CLOUD_ML_REGION:

x-checks: &checks
  interval: 5s
  timeout: 5s
  retries: 5
  start_period: 30s

services:
  postgres:
    image: postgres:17
    restart: unless-stopped
    # Each Muster process opens up to 11 connections.
    command: [postgres, -c, max_connections=300]
    environment:
      POSTGRES_USER: muster
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD}
    volumes:
      - postgres:/var/lib/postgresql/data
    healthcheck:
      <<: *checks
      # Over TCP, since the server that sets a new database up listens only on its socket.
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, muster]

  redis:
    image: redis:7
    restart: unless-stopped
    # It carries only wake-ups and live text, so it saves nothing.
    command: [redis-server, --save, "", --maxmemory-policy, noeviction]
    healthcheck:
      <<: *checks
      test: [CMD, redis-cli, ping]

  server:
    <<: *muster
    command: [serve, --no-worker]
    environment:
      <<: *cluster
      MUSTER_FORGES:
      MUSTER_FORGE_POLL_MS:
      MUSTER_FORGE_BOTS:
      GITHUB_TOKEN:
      GH_TOKEN:
      GITEA_TOKEN:
    ports:
      - 127.0.0.1:${MUSTER_PORT:-7420}:7420
    volumes:
      - hubs:/var/lib/muster
    security_opt:
      - no-new-privileges:true
    depends_on:
      postgres: { condition: service_healthy }
      redis: { condition: service_healthy }
    healthcheck:
      <<: *checks
      test: [CMD, node, -e, "fetch('http://127.0.0.1:7420/readyz').then((answer) => process.exit(answer.ok ? 0 : 1))"]

  worker:
    <<: *muster
    command: [worker]
    environment:
      <<: *cluster
      MUSTER_URL: http://server:7420
      # A name with no value is passed on only if it is set.
      MUSTER_CONCURRENCY:
      MUSTER_CORES:
      ANTHROPIC_API_KEY:
      ANTHROPIC_AUTH_TOKEN:
      OPENAI_API_KEY:
      CODEX_API_KEY:
      GEMINI_API_KEY:
      AWS_BEARER_TOKEN_BEDROCK:
      AWS_ACCESS_KEY_ID:
      AWS_SECRET_ACCESS_KEY:
      AWS_SESSION_TOKEN:
      CLOUDSDK_AUTH_ACCESS_TOKEN:
      MUSTER_MODEL_SILENCE_MS:
    deploy:
      replicas: 2
    # Each worker has a volume of its own, which is only a cache.
    volumes:
      - /var/lib/muster
    # bubblewrap needs no capability, but it makes user namespaces (seccomp), mounts in them (AppArmor), and mounts
    # a new /proc, which the kernel refuses while parts of the old one are masked (systempaths).
    security_opt:
      - no-new-privileges:true
      - seccomp=unconfined
      - apparmor=unconfined
      - systempaths=unconfined
    depends_on:
      server: { condition: service_healthy }
    healthcheck:
      <<: *checks
      # A worker serves no API. It is healthy while it holds a lease.
      test:
        - CMD
        - node
        - -e
        - >-
          fetch(process.env.MUSTER_URL + '/v1/workers?limit=1000', { headers: { authorization: 'Bearer ' + process.env.MUSTER_TOKEN } })
          .then((answer) => answer.json())
          .then(({ data }) => process.exit(data.some(({ host }) => host === os.hostname()) ? 0 : 1))

volumes:
  postgres:
  hubs:

# docs/deploying.md says how to use this. There are no default passwords: deploy/write-env makes them.
name: reelguard

x-reelguard: &reelguard
  image: reelguard:cpu
  pull_policy: never
  restart: unless-stopped
  init: true
  environment:
    REELGUARD_DATABASE_URL: postgresql://reelguard:${POSTGRES_PASSWORD:?run deploy/write-env}@postgres:5432/reelguard
    REELGUARD_BROKER_URL: redis://:${REDIS_PASSWORD:?run deploy/write-env}@redis:6379/0
    REELGUARD_STORAGE_URL: s3://reelguard
    REELGUARD_ADMIN_KEY: ${REELGUARD_ADMIN_KEY:?run deploy/write-env}
    REELGUARD_ALLOWED_HOSTS: ${REELGUARD_ALLOWED_HOSTS:-}
    REELGUARD_LOG_FORMAT: json
    AWS_ENDPOINT: http://s3-proxy:8333
    AWS_ALLOW_HTTP: "true"
    AWS_ACCESS_KEY_ID: reelguard
    AWS_SECRET_ACCESS_KEY: ${S3_SECRET:?run deploy/write-env}
  depends_on:
    migrate: { condition: service_completed_successfully }
    redis: { condition: service_started }
    s3-proxy: { condition: service_started }

services:
  migrate:
    <<: *reelguard
    # For the other services too: two that build one tag at once fail.
    build: { context: ., target: cpu }
    command: [migrate]
    restart: "no"
    depends_on:
      postgres: { condition: service_healthy }

  api:
    <<: *reelguard
    command: [serve]
    ports: ["127.0.0.1:8000:8000"]

  worker:
    <<: *reelguard
    command: [worker, --device, cpu]
    stop_grace_period: 30m

  gpu-worker:
    <<: *reelguard
    profiles: [gpu]
    image: reelguard:cuda
    build: { context: ., target: cuda }
    command: [worker, --device, cuda]
    stop_grace_period: 30m
    deploy:
      resources:
        reservations:
          devices: [{ driver: nvidia, count: 1, capabilities: [gpu] }]

  # BUNDLE=path docker compose run --rm register
  register:
    <<: *reelguard
    profiles: [tools]
    command: [models, activate, /bundle]
    restart: "no"
    volumes: ["${BUNDLE:-./bundle}:/bundle:ro"]

  postgres:
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_USER: reelguard
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?run deploy/write-env}
    volumes: ["postgres:/var/lib/postgresql/data"]
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, reelguard]
      interval: 2s
      retries: 30

  redis:
    image: redis:7
    restart: unless-stopped
    command: [redis-server, --save, "", --requirepass, "${REDIS_PASSWORD:?run deploy/write-env}"]

  s3:
    image: chrislusf/seaweedfs:4.18
    restart: unless-stopped
    # Only S3 asks for a password, and its port can't be opened without a gRPC port beside it.
    # So SeaweedFS has no network, and s3-proxy forwards to its S3 socket.
    network_mode: none
    command:
      - server
      - -s3
      - -s3.localSocket=/data/s3.sock
      - -s3.port.iceberg=0
      - -ip=127.0.0.1
      - -ip.bind=127.0.0.1
      - -master.telemetry=false
    environment:
      AWS_ACCESS_KEY_ID: reelguard
      AWS_SECRET_ACCESS_KEY: ${S3_SECRET:?run deploy/write-env}
    volumes: ["s3:/data"]
    healthcheck:
      test: [CMD, wget, -qO-, "http://127.0.0.1:8333/healthz"]
      interval: 2s
      retries: 30

  s3-proxy:
    image: alpine/socat:1.8.0.3
    restart: unless-stopped
    command: ["TCP-LISTEN:8333,fork,reuseaddr,nodelay,backlog=512", "UNIX-CONNECT:/data/s3.sock"]
    volumes: ["s3:/data:ro"]
    depends_on:
      s3: { condition: service_healthy }

volumes:
  postgres:
  s3:

# ARBITER_RELAY=commons docker compose -f ops/deploy/compose.yml up -d
name: commons-arbiter

x-arbiter: &arbiter
  build: { context: ../.., dockerfile: ops/deploy/Dockerfile }
  depends_on:
    redis: { condition: service_healthy }
  init: true
  restart: unless-stopped

services:
  redis:
    image: redis:7.2
    # It needs no persistence. It loads this log so that the arbiter can convert a store from before 2.0.
    command: [redis-server, --appendonly, "yes", --save, ""]
    healthcheck:
      # While it loads its data, Redis answers with an error and redis-cli still exits with 0.
      test: redis-cli ping | grep -q PONG
      interval: 2s
      start_period: 10m
    mem_limit: ${REDIS_MEMORY:-512m}
    restart: unless-stopped
    volumes: [store:/data]

  arbiter:
    <<: *arbiter
    command: [serve]
    environment:
      ARBITER_DATABASE: &database sqlite:////record/arbiter.db
      ARBITER_REDIS: &redis redis://redis
      ARBITER_RELAY: ${ARBITER_RELAY:?set it to commons, or to relay URLs with spaces between}
      ARBITER_MAX_STORE:
      ARBITER_NAME:
      ARBITER_PUBLIC_URL:
      ARBITER_PROXY_HOPS:
    healthcheck:
      test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://127.0.0.1:8080/readyz')"]
      start_period: 10m
    ports: ["127.0.0.1:8080:8080"]
    stop_grace_period: 20s
    volumes: [key:/data, record:/record]

  # More workers, which never see the key: add --scale worker=N.
  worker:
    <<: *arbiter
    command: [worker]
    environment: { ARBITER_DATABASE: *database, ARBITER_REDIS: *redis }
    deploy: { replicas: 0 }
    volumes: [record:/record]

volumes:
  key:
  record:
  store:

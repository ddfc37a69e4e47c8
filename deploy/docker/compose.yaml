# Three NATS servers and two Allot servers. First make the passwords, in this folder:
#   for login in SERVE SYSTEM ROUTE; do echo "NATS_${login}_PASSWORD=p$(openssl rand -hex 16)"; done > .env
name: allot

x-confined: &confined
  restart: unless-stopped
  read_only: true
  tmpfs: [/tmp]
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  stop_grace_period: 1m

x-nats: &nats
  <<: *confined
  build: {context: ../.., dockerfile: deploy/docker/Dockerfile, target: nats}

x-nats-environment: &nats-environment
  NATS_LISTEN: 0.0.0.0:4222
  NATS_ROUTE_LISTEN: 0.0.0.0:6222
  NATS_MONITOR: 127.0.0.1:8222
  NATS_STORE: /data
  NATS_MAX_STORE: 20GB
  NATS_SERVE_PASSWORD: ${NATS_SERVE_PASSWORD:?see the top of compose.yaml}
  NATS_SYSTEM_PASSWORD: ${NATS_SYSTEM_PASSWORD:?see the top of compose.yaml}
  NATS_ROUTE_PASSWORD: ${NATS_ROUTE_PASSWORD:?see the top of compose.yaml}
  NATS_ROUTES: >-
    ["nats://route:${NATS_ROUTE_PASSWORD}@n1:6222",
    "nats://route:${NATS_ROUTE_PASSWORD}@n2:6222",
    "nats://route:${NATS_ROUTE_PASSWORD}@n3:6222"]

x-allot: &allot
  <<: *confined
  build: {context: ../.., dockerfile: deploy/docker/Dockerfile, target: allot}
  depends_on: [n1, n2, n3]
  environment:
    NATS_USER: serve
    NATS_PASSWORD: ${NATS_SERVE_PASSWORD}
  # HTTP has no logins, so it is published only on the host's loopback, and answers only to these names.
  command: >-
    serve --server nats://n1:4222,nats://n2:4222,nats://n3:4222 --replicas 3
    --data /data --retain 30d,5GiB --http 0.0.0.0:8080 --insecure-http
    --http-host allot1,allot2

services:
  n1:
    <<: *nats
    environment: {<<: *nats-environment, NATS_NAME: n1}
    ports: ["127.0.0.1:4222:4222"]
    volumes: ["n1:/data"]
  n2:
    <<: *nats
    environment: {<<: *nats-environment, NATS_NAME: n2}
    ports: ["127.0.0.1:4223:4222"]
    volumes: ["n2:/data"]
  n3:
    <<: *nats
    environment: {<<: *nats-environment, NATS_NAME: n3}
    ports: ["127.0.0.1:4224:4222"]
    volumes: ["n3:/data"]
  allot1:
    <<: *allot
    hostname: allot1
    ports: ["127.0.0.1:8080:8080"]
    volumes: ["allot1:/data"]
  allot2:
    <<: *allot
    hostname: allot2
    ports: ["127.0.0.1:8081:8080"]
    volumes: ["allot2:/data"]

volumes:
  n1:
  n2:
  n3:
  allot1:
  allot2:

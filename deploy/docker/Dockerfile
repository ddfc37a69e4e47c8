# From the repository's root: docker build -f deploy/docker/Dockerfile -t allot .
FROM golang:1.26 AS build
ENV CGO_ENABLED=0
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
RUN go build -trimpath -o /out/allot ./cmd/allot \
 && go build -trimpath -o /out/nats-server github.com/nats-io/nats-server/v2 \
 && mkdir -p /folders/data /folders/tmp \
 && echo 'allot:x:65532:65532::/data:/sbin/nologin' > /out/passwd

FROM scratch AS base
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
# The user needs a name, because allot's commands act under it by default.
COPY --from=build /out/passwd /etc/
COPY --from=build --chown=65532:65532 /folders/ /
USER 65532:65532
VOLUME /data

# The version of NATS that Allot is tested with.
FROM base AS nats
COPY --from=build /out/nats-server /usr/bin/
COPY deploy/nats/nats.conf /etc/allot/
EXPOSE 4222 6222
ENTRYPOINT ["/usr/bin/nats-server", "--config", "/etc/allot/nats.conf"]

FROM base AS allot
COPY --from=build /out/allot /usr/bin/
EXPOSE 4222 8080
ENTRYPOINT ["/usr/bin/allot"]
# This listens on the container's own loopback, for 'docker exec NAME allot status'. To reach it from outside, add --listen and --nats-config.
CMD ["serve", "--data", "/data"]

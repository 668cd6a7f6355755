# Build from the repository's root: docker build -f deploy/Dockerfile -t poolwatch .
FROM golang:1.26 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
RUN CGO_ENABLED=0 go build -trimpath -ldflags '-s -w' -o /out/poolwatch ./cmd/poolwatch && mkdir /out/data

FROM gcr.io/distroless/static-debian12:nonroot
COPY --from=build /out/poolwatch /usr/local/bin/poolwatch
COPY --from=build --chown=65532:65532 /out/data /data
USER 65532:65532
# A command line with no --data then keeps its history on the volume too.
ENV XDG_STATE_HOME=/data
EXPOSE 9470
ENTRYPOINT ["/usr/local/bin/poolwatch"]
CMD ["serve", "--listen=:9470", "--data=/data"]

FROM golang:1.26 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG VERSION=devel
RUN CGO_ENABLED=0 go build -trimpath -ldflags "-s -w -X $(go list -m)/internal/base/version.stamped=${VERSION}" -o /out/usr/local/bin/baton ./cmd/baton \
    && mkdir /data

# WebAssembly agents need nothing else. For a worker with native services, copy the program into an image that has them.
FROM scratch
COPY --from=build /out /
COPY --from=build --chown=65532:65532 /data /data
USER 65532:65532
WORKDIR /data
ENV PATH=/usr/local/bin BATON_CREDS=/data/admin.creds
VOLUME /data
EXPOSE 7400
ENTRYPOINT ["baton"]
CMD ["serve", "--data", "/data", "--listen", "0.0.0.0:7400"]

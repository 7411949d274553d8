FROM golang:1.26.8 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG VERSION
RUN CGO_ENABLED=0 go build -trimpath -o /image/usr/bin/thymus \
      -ldflags "-s -w -X $(go list -m)/internal/cli.releaseVersion=$VERSION" ./cmd/thymus \
 && install -D -m 0644 -t /image/usr/share/doc/thymus LICENSE NOTICE \
 && tools/release/licenses.sh /image/usr/share/doc/thymus/THIRD_PARTY_LICENSES \
 && install -D -m 0644 -t /image/etc/ssl/certs /etc/ssl/certs/ca-certificates.crt \
 && install -d -m 1777 /image/tmp \
 && install -d -m 0700 -o 65532 -g 65532 /image/var/lib/thymus

FROM scratch
COPY --from=build /image /
USER 65532:65532
ENV XDG_DATA_HOME=/var/lib THYMUS_LISTEN=0.0.0.0:8787 THYMUS_ADMIN_LISTEN=0.0.0.0:8788
VOLUME /var/lib/thymus
EXPOSE 8787 8788
ENTRYPOINT ["/usr/bin/thymus"]
CMD ["serve"]

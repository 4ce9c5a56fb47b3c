FROM golang:1.27 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
RUN CGO_ENABLED=0 go build -trimpath -ldflags="-s -w" -o /hookwell ./cmd/hookwell

FROM alpine:3
RUN adduser -D -u 10001 -h /var/lib/hookwell hookwell
COPY --from=build /hookwell /usr/local/bin/hookwell
USER 10001
WORKDIR /var/lib/hookwell
VOLUME /var/lib/hookwell
EXPOSE 8080
# Naming the file makes a forgotten mount an error, where no file would start a demo.
ENTRYPOINT ["hookwell", "serve", "--config", "/etc/hookwell/hookwell.yaml"]

# Read by scripts/release, which sets the variables.
name: hookwell
version: ${VERSION}
arch: ${GOARCH}
section: net
priority: optional
maintainer: The Hookwell Authors
license: MIT
description: |
  Durable webhook receiver
  Verifies each webhook, stores it once, responds, and delivers it with retries.
depends: [ca-certificates, passwd, procps]
contents:
  - {src: "${STAGE}/hookwell", dst: /usr/bin/hookwell, expand: true}
  - {src: deploy/hookwell.service, dst: /usr/lib/systemd/system/hookwell.service}
  - {src: deploy/debian/hookwell.yaml, dst: /etc/hookwell/hookwell.yaml, type: config|noreplace}
  - {src: LICENSE, dst: /usr/share/doc/hookwell/copyright}
  - {src: "*.md", dst: /usr/share/doc/hookwell/}
  - {src: "docs/*.{md,png,svg}", dst: /usr/share/doc/hookwell/docs/}
  - {src: deploy/nginx.conf, dst: /usr/share/doc/hookwell/deploy/nginx.conf}
scripts:
  postinstall: deploy/debian/postinst
  preremove: deploy/debian/prerm

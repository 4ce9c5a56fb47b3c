package forward

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/net/http/httpguts"

	"github.com/go-hookwell/hookwell"
	"github.com/go-hookwell/hookwell/inbox"
	"github.com/go-hookwell/hookwell/internal/placeholder"
)

const (
	headerEvent          = "Hookwell-Event"
	headerAttempt        = "Hookwell-Attempt"
	headerIdempotencyKey = "Idempotency-Key"
	headerForwardedProto = "X-Forwarded-Proto"
	headerForwardedHost  = "X-Forwarded-Host"
)

func (f *forwarder) setHeader(c Config) error {
	f.header, f.host = http.Header{}, f.target.Host
	if user := f.target.User; user != nil {
		password, _ := user.Password()
		(&http.Request{Header: f.header}).SetBasicAuth(user.Username(), password)
	}
	for name, values := range c.Header {
		name = http.CanonicalHeaderKey(name)
		switch field := "Header[" + name + "]"; {
		case !httpguts.ValidHeaderFieldName(name):
			return &hookwell.ConfigError{Field: "Header", Err: errors.New("a header name may contain only letters, digits and hyphens, with no colon or space")}
		case slices.ContainsFunc(values, func(v string) bool { return !httpguts.ValidHeaderFieldValue(v) }):
			return &hookwell.ConfigError{Field: field, Err: fmt.Errorf("the value of header %s contains a line break or another control character", name)}
		case slices.ContainsFunc(values, placeholder.IsInHeader):
			return &hookwell.ConfigError{Field: field, Err: fmt.Errorf("the value of header %s contains a placeholder, which would be sent literally: give the whole value, "+
				"which a configuration file can take from env:NAME or file:PATH; values cannot come from the event", name)}
		case isHopByHopHeader(name) || name == headerEvent || name == headerAttempt || name == headerIdempotencyKey:
			return &hookwell.ConfigError{Field: field, Err: fmt.Errorf("header %s is written for each request, and cannot be set", name)}
		case name != "Host":
			f.header[name] = slices.Clone(values)
		case len(values) != 1 || values[0] == "" || !httpguts.ValidHostHeader(values[0]):
			return &hookwell.ConfigError{Field: field, Err: errors.New("header Host takes one host name, with or without a port")}
		default:
			f.host = values[0]
		}
	}
	return nil
}

// buildHeader returns the headers to sign: the sender's forwardable headers,
// overridden by generated and configured ones.
func (f *forwarder) buildHeader(ctx context.Context, e inbox.Event) http.Header {
	h := make(http.Header, len(e.Header)+len(f.header)+4)
	connection := e.Header["Connection"]
	for name, values := range e.Header {
		if f.shouldForwardHeader(name) && !httpguts.HeaderValuesContainsToken(connection, name) {
			h[name] = values
		}
	}
	generated := []string{e.InboxID, strconv.Itoa(e.Attempt), e.IdempotencyKey}
	h[headerEvent], h[headerAttempt], h[headerIdempotencyKey] = generated[0:1:1], generated[1:2:2], generated[2:3:3]
	maps.Copy(h, f.forwardedHeader)
	if f.propagate != nil {
		f.propagate(ctx, h)
	}
	maps.Copy(h, f.header)
	return h
}

// shouldForwardHeader reports whether a sender's header is forwarded to the application.
func (f *forwarder) shouldForwardHeader(name string) bool {
	// CGI-style servers read X_Forwarded_For as X-Forwarded-For.
	normalized := http.CanonicalHeaderKey(strings.ReplaceAll(name, "_", "-"))
	if _, configured := f.header[normalized]; configured || isHopByHopHeader(normalized) || isTrustedHeader(normalized) {
		return false
	}
	return !f.hasDestinationSecret || !f.isProviderSignature(normalized)
}

// isHopByHopHeader reports whether a header describes one connection rather than the message.
func isHopByHopHeader(name string) bool {
	switch name {
	case "Connection", "Keep-Alive", "Te", "Trailer", "Transfer-Encoding", "Upgrade", "Http2-Settings",
		"Content-Length", "Expect", "Accept-Encoding":
		return true
	}
	return false
}

// isTrustedHeader reports whether applications trust a header because they assume that
// their own proxy, an authenticated user or Hookwell set it.
func isTrustedHeader(name string) bool {
	switch name {
	case headerIdempotencyKey, "Host", "Authorization", "Cookie", "Proxy", "Via", "Forwarded", "Forwarded-For", "Front-End-Https",
		"Client-Ip", "X-Client-Ip", "X-Real-Ip", "X-Cluster-Client-Ip", "True-Client-Ip", "Fastly-Client-Ip",
		"X-Originating-Ip", "X-Remote-Ip", "X-Remote-Addr", "X-Remote-User", "Remote-User", "X-Webauth-User",
		"X-Host", "X-Scheme", "X-Url-Scheme", "X-Script-Name", "Script-Name", "X-Rewrite-Url",
		"X-Http-Method", "X-Http-Method-Override", "X-Method-Override", "X-Sendfile-Type", "X-Accel-Mapping",
		"Cf-Connecting-Ip", "Cf-Connecting-Ipv6", "Cf-Visitor", "Traceparent", "Tracestate", "Baggage":
		return true
	}
	for _, prefix := range [...]string{
		"Hookwell-", "X-Forwarded", "Proxy-", "X-Original-", "X-Auth-Request-", "X-Envoy-", "X-Middleware-",
		"X-Ssl-", "Ssl-Client-", "Cf-Access-", "Fly-", "Tailscale-", "X-Amzn-Oidc-", "X-Goog-Authenticated-", "X-Ms-Client-Principal",
	} {
		if strings.HasPrefix(name, prefix) {
			return true
		}
	}
	return false
}

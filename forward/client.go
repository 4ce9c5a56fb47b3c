package forward

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/http/httptrace"
	"net/url"

	"golang.org/x/net/http/httpguts"
	"golang.org/x/net/http/httpproxy"

	"github.com/go-hookwell/hookwell"
	"github.com/go-hookwell/hookwell/internal/descriptor"
)

// errResendBlocked ends a round trip in which the transport tried to send the request again.
var errResendBlocked = errors.New("the connection was closed, or the stream refused, before a response")

// client sends a request once, and once more if its connection was stale.
//
// It uses transports directly, since an http.Client follows redirects and quotes URLs in errors.
type client struct {
	group *transportGroup
	// proxyTargetHost, if set, is the host in the request line sent to an HTTP proxy.
	proxyTargetHost string

	// group.mu guards these.
	transport    *http.Transport
	requestCount int

	// The lock of idleConnections guards these. idle holds the connections that this client used last.
	idle     map[*connection]struct{}
	isClosed bool
}

// response is the part of an HTTP response that an attempt uses.
type response struct {
	status int
	header http.Header
	// body is truncated.
	body []byte
}

func (f *forwarder) setClient(c Config) error {
	proxy, err := httpproxy.FromEnvironment().ProxyFunc()(f.target)
	if err != nil {
		return fmt.Errorf("select a proxy: %w", err)
	}
	serverName, serverNameErr := httpguts.PunycodeHostPort((&url.URL{Host: f.host}).Hostname())
	urlHost, urlHostErr := httpguts.PunycodeHostPort(f.target.Hostname())
	if serverNameErr != nil || urlHostErr != nil {
		return &hookwell.ConfigError{Field: "URL", Err: errors.New("the host in the URL or in header Host is not a valid domain name")}
	}
	settings := transportSettings{rootCAs: c.RootCAs}
	if proxy != nil {
		settings.proxy = *proxy
	}
	if f.target.Scheme == "https" {
		settings.serverName, settings.urlHost, settings.port = serverName, urlHost, f.target.Port()
	}
	f.client = &client{group: getTransportGroup(settings)}
	if proxy != nil && (proxy.Scheme == "http" || proxy.Scheme == "https") && f.target.Scheme == "http" && f.host != f.target.Host {
		if f.client.proxyTargetHost, err = httpguts.PunycodeHostPort(f.target.Host); err != nil {
			return &hookwell.ConfigError{Field: "URL", Err: errors.New("the host in the URL is not a valid domain name")}
		}
		// RFC 9112 requires a proxy to replace Host with the host in the request line.
		if f.forwardedHeader.Get(headerForwardedHost) == "" {
			f.forwardedHeader.Set(headerForwardedHost, f.host)
		}
	}
	return nil
}

// Close closes the idle connections that c used last, and makes each later request close its own.
func (c *client) Close() error {
	idleConnections.Lock()
	defer idleConnections.Unlock()
	c.isClosed = true
	for idle := range c.idle {
		idle.evictLocked()
	}
	return nil
}

// send sends r, whose GetBody must be set.
func (c *client) send(ctx context.Context, r *http.Request) (response, error) {
	if c.proxyTargetHost != "" {
		// Without Opaque, net/http puts r.Host in the request line, and the proxy connects to that host.
		r.URL.Opaque = "//" + c.proxyTargetHost + (&url.URL{Path: r.URL.Path, RawPath: r.URL.RawPath}).RequestURI()
	}
	transport := c.group.acquireTransport(c)
	defer c.group.releaseTransport(c)
	for isRetry := false; ; {
		resp, err := c.sendOnce(ctx, transport, r)
		switch {
		case errors.Is(err, errResendBlocked) && !isRetry:
			// If one idle connection is stale, the others probably are too.
			isRetry, transport = true, newTransport(c.group.settings)
			transport.DisableKeepAlives = true
		case isOutOfDescriptors(err):
			// Nothing was sent and the destination is not at fault, so the attempt waits instead of failing.
			evictAllIdle()
			if !descriptor.WaitBeforeRetry(ctx) {
				return resp, err
			}
		default:
			return resp, err
		}
		retry := *r
		if retry.Body, err = r.GetBody(); err != nil {
			return response{}, err
		}
		r = &retry
	}
}

// isOutOfDescriptors reports whether err is from a dial that found no free file descriptor.
func isOutOfDescriptors(err error) bool {
	_, isLookupError := errors.AsType[*net.DNSError](err) // It does not wrap its cause.
	return descriptor.IsExhaustionError(err) || isLookupError && descriptor.IsExhausted()
}

// sendOnce writes r at most once. It returns errResendBlocked where transport would have retried.
func (c *client) sendOnce(ctx context.Context, transport *http.Transport, r *http.Request) (response, error) {
	trip := &roundTrip{client: c}
	defer trip.releaseConnections()
	ctx, cancel := context.WithCancelCause(context.WithValue(ctx, roundTripKey{}, trip))
	defer cancel(nil)
	resp, err := transport.RoundTrip(r.WithContext(httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{
		WroteHeaders: func() { trip.isSent.Store(true) },
		// HTTP/2 has a retry loop of its own, which does not call Proxy.
		GotConn: func(info httptrace.GotConnInfo) {
			if !trip.acquireConnection(info.Conn) || trip.isSent.Load() {
				cancel(errResendBlocked)
			}
		},
	})))
	if err != nil {
		if errors.Is(context.Cause(ctx), errResendBlocked) {
			err = errResendBlocked
		}
		return response{}, err
	}
	defer resp.Body.Close()
	return response{status: resp.StatusCode, header: resp.Header, body: readBodyPrefix(resp)}, nil
}

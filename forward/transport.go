package forward

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"net"
	"net/http"
	"net/url"
	"sync"
	"time"

	"github.com/go-hookwell/hookwell/internal/weakcache"
)

// dialTimeout limits a dial and a TLS handshake, which continue after the attempt that started them ends.
const dialTimeout = 10 * time.Second

// transportSettings is everything that distinguishes the transports of two clients.
type transportSettings struct {
	// proxy is the zero value for a direct connection.
	proxy   url.URL
	rootCAs *x509.CertPool
	// These are empty for an http URL.
	serverName, urlHost, port string
}

// transportGroup holds the transports of all clients with equal settings. It creates them on first use.
//
// For http URLs there is one. For https URLs, a client has exclusive use of one while it has requests in
// flight: HTTP/2 streams share a flow control window, which a destination that reads slowly would exhaust.
type transportGroup struct {
	settings transportSettings

	mu        sync.Mutex
	available []*http.Transport
}

// transportGroups is weak because a handler from New is never closed.
var transportGroups weakcache.Cache[transportSettings, transportGroup]

func getTransportGroup(settings transportSettings) *transportGroup {
	group, _ := transportGroups.GetOrCreate(settings, func() (*transportGroup, error) { return &transportGroup{settings: settings}, nil })
	return group
}

// acquireTransport returns the transport for one request of c. The caller must call releaseTransport.
func (g *transportGroup) acquireTransport(c *client) *http.Transport {
	g.mu.Lock()
	defer g.mu.Unlock()
	if c.requestCount++; c.transport == nil {
		if len(g.available) == 0 {
			g.available = append(g.available, newTransport(g.settings))
		}
		last := len(g.available) - 1
		c.transport = g.available[last]
		if g.settings.usesTLS() {
			g.available = g.available[:last]
		}
	}
	return c.transport
}

func (g *transportGroup) releaseTransport(c *client) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if c.requestCount--; c.requestCount == 0 && g.settings.usesTLS() {
		g.available, c.transport = append(g.available, c.transport), nil
	}
}

func (s transportSettings) usesTLS() bool { return s.urlHost != "" }

func newTransport(s transportSettings) *http.Transport {
	var proxy *url.URL
	if s.proxy.Host != "" {
		proxy = &s.proxy
	}
	transport := &http.Transport{
		// The transport calls Proxy before each of its retries. It would otherwise send a request
		// with an Idempotency-Key again on every idle connection, even one that has no body.
		Proxy: func(r *http.Request) (*url.URL, error) {
			if getRoundTrip(r.Context()).isSent.Load() {
				return nil, errResendBlocked
			}
			return proxy, nil
		},
		DialContext:         dialConnection,
		TLSClientConfig:     newTLSConfig(s.serverName, s.urlHost, s.rootCAs),
		TLSHandshakeTimeout: dialTimeout,
		ForceAttemptHTTP2:   true,
		// Without pings, every attempt on a dead HTTP/2 connection would time out.
		HTTP2: &http.HTTP2Config{SendPingTimeout: 15 * time.Second},
		// MaxConnsPerHost is not set, since a slow destination would then block the others on its host.
		MaxIdleConnsPerHost:    maxIdleConnections,
		IdleConnTimeout:        50 * time.Second,
		DisableCompression:     true,
		MaxResponseHeaderBytes: 256 << 10,
		// The headers and a typical body fit in one write.
		WriteBufferSize: 16 << 10,
	}
	if s.proxy.Scheme == "https" {
		// The transport would verify the proxy's certificate against serverName.
		transport.DialTLSContext = func(ctx context.Context, network, address string) (net.Conn, error) {
			socket, err := dialConnection(ctx, network, address)
			if err != nil {
				return nil, err
			}
			host, _, _ := net.SplitHostPort(address) // The dial has validated address.
			tlsSocket := tls.Client(socket, newTLSConfig(host, host, s.rootCAs))
			ctx, cancel := context.WithTimeout(ctx, dialTimeout)
			defer cancel()
			if err := tlsSocket.HandshakeContext(ctx); err != nil {
				_ = socket.Close()
				return nil, err
			}
			return tlsSocket, nil
		}
	}
	return transport
}

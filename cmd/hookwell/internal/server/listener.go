package server

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log"
	"log/slog"
	"net"
	"net/http"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/go-hookwell/hookwell/internal/lograte"
)

const (
	headerTimeout = 10 * time.Second
	// readTimeout covers headers and body. With a longer one, each source would set its own deadline too.
	readTimeout = 45 * time.Second
	// writeTimeout starts after the headers, so it covers an upload and its commit.
	writeTimeout = 75 * time.Second
	// defaultIdleTimeout is above the 60 s of most load balancers. One that reused a
	// connection just as the server closed it would respond with 502, and not every sender retries.
	defaultIdleTimeout = 2 * time.Minute
	maxHeaderBytes     = 64 << 10
	// shutdownTimeout is how long a shutdown waits for requests in flight: twice the commit timeout.
	shutdownTimeout = 10 * time.Second

	// An HTTP/2 connection's flow control window is the sum of its streams' windows. With
	// less, uploads that wait for memory would exhaust it and block those that have memory.
	maxStreams        = 128
	streamWindowBytes = 256 << 10
	maxFrameBytes     = 16 << 10 // Each connection keeps a buffer for its largest frame.
)

type listener struct {
	socket net.Listener
	http   *http.Server
}

func (s *Server) listListeners() []*listener {
	return slices.DeleteFunc([]*listener{s.public, s.admin}, func(l *listener) bool { return l == nil })
}

func (s *Server) openListeners() (err error) {
	cfg := s.Setup().Config
	s.connections = newConnectionLimiter(s.log)
	s.public, err = s.newListener(cfg.Address(), "--listen", s.servePublic, func() *tls.Certificate {
		return s.activeRoutes.Load().setup.Certificate
	})
	if err != nil || cfg.Admin == nil {
		return err
	}
	s.admin, err = s.newListener(cfg.AdminAddress(), "--admin-listen", s.serveAdmin, func() *tls.Certificate {
		return s.activeRoutes.Load().setup.AdminCertificate
	})
	if s.admin != nil {
		s.admin.http.WriteTimeout = 0 // A bulk replay reports its progress for as long as it takes.
	}
	return err
}

func (s *Server) newListener(address, flag string, handler http.HandlerFunc, getCertificate func() *tls.Certificate) (*listener, error) {
	socket, err := net.Listen("tcp", address)
	switch isInUse := errors.Is(err, syscall.EADDRINUSE); {
	case isInUse && s.options.Role == RoleWork:
		// A worker needs no port, and may share its configuration and host with a receiver.
		s.log.Warn("the address is in use, so this worker runs without it; set another with "+flag, "address", address)
		return nil, nil
	case isInUse:
		return nil, fmt.Errorf("%s is in use: stop the process that listens on it, or choose another port with %s", address, flag)
	case err != nil:
		return nil, err
	}
	limited := &limitedListener{Listener: socket, limiter: s.connections, baseBytes: plainConnectionBytes}
	l := &listener{socket: limited, http: newHTTPServer(handler, time.Duration(s.Setup().Config.IdleTimeout), s.log)}
	if getCertificate() != nil {
		limited.baseBytes = tlsConnectionBytes
		l.http.TLSConfig = &tls.Config{GetCertificate: func(*tls.ClientHelloInfo) (*tls.Certificate, error) { return getCertificate(), nil }}
	}
	return l, nil
}

// newHTTPServer returns a server for a limitedListener.
func newHTTPServer(handler http.Handler, idleTimeout time.Duration, logger *slog.Logger) *http.Server {
	return &http.Server{
		Handler:     trackRequests(handler),
		ConnContext: newConnectionContext,
		HTTP2: &http.HTTP2Config{
			MaxConcurrentStreams: maxStreams, MaxReadFrameSize: maxFrameBytes,
			MaxReceiveBufferPerStream: streamWindowBytes, MaxReceiveBufferPerConnection: maxStreams * streamWindowBytes,
		},
		ReadHeaderTimeout: headerTimeout,
		ReadTimeout:       readTimeout,
		WriteTimeout:      writeTimeout,
		IdleTimeout:       cmp.Or(idleTimeout, defaultIdleTimeout),
		MaxHeaderBytes:    maxHeaderBytes,
		ErrorLog:          log.New(&connectionErrorWriter{log: logger, limit: lograte.Limiter{Burst: 3}}, "", 0),
	}
}

func (l *listener) address() string {
	if l == nil {
		return ""
	}
	return l.socket.Addr().String()
}

func (l *listener) serve() error {
	if l.http.TLSConfig != nil {
		return l.http.ServeTLS(l.socket, "", "")
	}
	return l.http.Serve(l.socket)
}

func (l *listener) shutDown() {
	ctx, cancel := context.WithTimeout(context.Background(), shutdownTimeout)
	defer cancel()
	if l.http.Shutdown(ctx) != nil {
		_ = l.http.Close() // The remaining requests have had no response, so no acknowledged event is lost.
	}
}

// connectionErrorWriter logs net/http's errors at a bounded rate, since unauthenticated clients cause most of them.
type connectionErrorWriter struct {
	log   *slog.Logger
	limit lograte.Limiter
}

func (c *connectionErrorWriter) Write(line []byte) (int, error) {
	if c.limit.Allow() {
		c.log.Warn("a connection failed", "error", strings.TrimSpace(string(line)))
	}
	return len(line), nil
}

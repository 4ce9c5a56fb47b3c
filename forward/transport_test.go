package forward_test

import (
	"context"
	"crypto/x509"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/go-hookwell/hookwell"
	"github.com/go-hookwell/hookwell/forward"
	"github.com/go-hookwell/hookwell/inbox"
)

// countingServer counts its connections.
type countingServer struct {
	url                      string
	roots                    *x509.CertPool
	openedCount, closedCount atomic.Int32
}

func startCountingServer(t *testing.T, useHTTP2 bool, h http.HandlerFunc) *countingServer {
	s, server := &countingServer{}, httptest.NewUnstartedServer(h)
	server.Config.ConnState = func(_ net.Conn, state http.ConnState) {
		switch state {
		case http.StateNew:
			s.openedCount.Add(1)
		case http.StateClosed:
			s.closedCount.Add(1)
		}
	}
	if server.EnableHTTP2 = useHTTP2; useHTTP2 {
		server.StartTLS()
		s.roots = x509.NewCertPool()
		s.roots.AddCert(server.Certificate())
	} else {
		server.Start()
	}
	t.Cleanup(server.Close)
	s.url = server.URL
	return s
}

func (s *countingServer) newHandler(t *testing.T, path string) inbox.Handler {
	return newHandler(t, forward.Config{URL: s.url + path, RootCAs: s.roots, Source: newStripeSource(t)})
}

func runForEachProtocol(t *testing.T, test func(t *testing.T, useHTTP2 bool)) {
	t.Run("HTTP1", func(t *testing.T) { test(t, false) })
	t.Run("HTTP2", func(t *testing.T) { test(t, true) })
}

func mustSend(t *testing.T, send inbox.Handler) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), 20*time.Second)
	defer cancel()
	if err := send(ctx, inbox.Event{Event: hookwell.Event{Body: make([]byte, 16<<10)}}); err != nil {
		t.Error(err)
	}
}

func TestDestinationsShareConnections(t *testing.T) {
	runForEachProtocol(t, func(t *testing.T, useHTTP2 bool) {
		server := startCountingServer(t, useHTTP2, func(http.ResponseWriter, *http.Request) {})
		var handlers []inbox.Handler
		for i := range 50 {
			handlers = append(handlers, server.newHandler(t, fmt.Sprint("/", i)))
		}
		for _, send := range handlers {
			mustSend(t, send)
		}
		// net/http may dial again while it returns a connection to its pool.
		if count := server.openedCount.Load(); count > 5 {
			t.Errorf("50 destinations opened %d connections", count)
		}
	})
}

func TestIdleConnectionsAreBounded(t *testing.T) {
	runForEachProtocol(t, func(t *testing.T, useHTTP2 bool) {
		forward.SetMaxIdleConnections(t, 1)
		first := startCountingServer(t, useHTTP2, func(http.ResponseWriter, *http.Request) {})
		second := startCountingServer(t, useHTTP2, func(http.ResponseWriter, *http.Request) {})
		send := first.newHandler(t, "")
		mustSend(t, send)
		mustSend(t, second.newHandler(t, ""))
		for deadline := time.Now().Add(20 * time.Second); first.closedCount.Load() == 0; time.Sleep(time.Millisecond) {
			if time.Now().After(deadline) {
				t.Fatal("the least recently used connection is still open")
			}
		}
		mustSend(t, send)
	})
}

func TestSlowDestinationDoesNotBlockItsHost(t *testing.T) {
	runForEachProtocol(t, func(t *testing.T, useHTTP2 bool) {
		started, finish := make(chan struct{}), make(chan struct{})
		server := startCountingServer(t, useHTTP2, func(_ http.ResponseWriter, r *http.Request) {
			if r.URL.Path == "/slow" {
				started <- struct{}{}
				<-finish
			} else {
				_ = r.Write(io.Discard)
			}
		})
		slow, fast := server.newHandler(t, "/slow"), server.newHandler(t, "/fast")
		mustSend(t, fast)
		var attempts sync.WaitGroup
		for range 8 { // The unread bodies exceed the server's flow control window.
			attempts.Go(func() { _ = slow(t.Context(), inbox.Event{Event: hookwell.Event{Body: make([]byte, 2<<20)}}) })
			<-started
		}
		mustSend(t, fast)
		close(finish)
		attempts.Wait()
	})
}

package server

import (
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/go-hookwell/hookwell"
	"github.com/go-hookwell/hookwell/hookwelltest"
)

func newLimitedServer(t *testing.T, handler http.HandlerFunc) (*httptest.Server, *connectionLimiter) {
	log := slog.New(slog.DiscardHandler)
	server, limiter := httptest.NewUnstartedServer(nil), newConnectionLimiter(log)
	server.Config = newHTTPServer(handler, 0, log)
	server.Listener = &limitedListener{Listener: server.Listener, limiter: limiter, baseBytes: plainConnectionBytes}
	t.Cleanup(server.Close)
	return server, limiter
}

func dialAndWrite(t *testing.T, server *httptest.Server, text string) net.Conn {
	conn, err := net.Dial("tcp", server.Listener.Addr().String())
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { conn.Close() })
	_ = conn.SetDeadline(time.Now().Add(8 * time.Second)) // below headerTimeout
	_, _ = io.WriteString(conn, text)                     // This fails if conn is already evicted.
	return conn
}

func assertResponseStatus(t *testing.T, server *httptest.Server, r *http.Request, expected int) {
	r.RequestURI = ""
	response, err := server.Client().Do(r)
	if err != nil {
		t.Error(err)
		return
	}
	defer response.Body.Close()
	if response.StatusCode != expected {
		t.Errorf("status %d, expected %d", response.StatusCode, expected)
	}
}

func TestEvictsIdleAndSlowConnections(t *testing.T) {
	const head = "POST / HTTP/1.1\r\nHost: h\r\nContent-Length: 100000\r\n"
	padding := strings.Repeat("a", 60<<10)
	for name, test := range map[string]struct {
		text     string
		maxCount int
	}{
		"no request":     {"", 8},
		"keep-alive":     {"GET / HTTP/1.1\r\nHost: h\r\n\r\n", 8},
		"slow body":      {head + "\r\n{", 8},
		"header memory":  {head + "X-Long: " + padding, 100},
		"request memory": {head + "X-Long: " + padding + "\r\n\r\n", 100},
		"body memory":    {head + "\r\n" + padding, 100},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			started, finish := make(chan struct{}), make(chan struct{})
			server, limiter := newLimitedServer(t, func(_ http.ResponseWriter, r *http.Request) {
				_, _ = io.Copy(io.Discard, r.Body)
				if r.URL.Path == "/commit" {
					close(started)
					<-finish
				}
			})
			limiter.maxCount, limiter.maxBytes = test.maxCount, 1<<20
			server.Start()
			var commit sync.WaitGroup
			commit.Go(func() {
				assertResponseStatus(t, server, httptest.NewRequest(http.MethodPost, server.URL+"/commit", strings.NewReader("{}")), http.StatusOK)
			})
			<-started

			const connectionCount = 20
			evicted := make(chan bool, connectionCount)
			for range connectionCount {
				conn := dialAndWrite(t, server, test.text)
				go func() {
					_, err := io.Copy(io.Discard, conn)
					evicted <- !errors.Is(err, os.ErrDeadlineExceeded)
				}()
			}
			for range connectionCount - 12 { // At most 12 are within either limit.
				if !<-evicted {
					t.Error("a connection above the limit stayed open")
				}
			}
			assertResponseStatus(t, server, httptest.NewRequest(http.MethodPost, server.URL, strings.NewReader("{}")), http.StatusOK)
			close(finish)
			commit.Wait()
		})
	}
}

func TestHTTP2UploadsWaitForMemoryIndependently(t *testing.T) {
	source, budget := hookwelltest.NewSource(t, hookwell.SourceConfig{Scheme: "github"}), hookwell.NewBudget(1<<20)
	var addresses sync.Map
	server, _ := newLimitedServer(t, func(w http.ResponseWriter, r *http.Request) {
		addresses.Store(fmt.Sprint(r.Proto, r.RemoteAddr), true)
		if e, err := source.Read(w, r, budget); err == nil {
			source.Acknowledge(w, e)
		}
	})
	server.EnableHTTP2 = true
	server.StartTLS()
	upload := func(size int) {
		assertResponseStatus(t, server, hookwelltest.Request(t, source, server.URL, hookwell.Event{Body: make([]byte, size)}), http.StatusNoContent)
	}
	upload(1)
	var uploads sync.WaitGroup
	for range 8 {
		uploads.Go(func() { upload(2 << 20) })
	}
	uploads.Wait()
	connectionCount := 0
	for address := range addresses.Range {
		if connectionCount++; connectionCount > 1 || !strings.HasPrefix(address.(string), "HTTP/2") {
			t.Errorf("connection %d is %s, expected one HTTP/2 connection", connectionCount, address)
		}
	}
}

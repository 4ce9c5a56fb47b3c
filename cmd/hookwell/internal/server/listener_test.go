package server

import (
	"bufio"
	"io"
	"log/slog"
	"net"
	"net/http"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/go-hookwell/hookwell"
	"github.com/go-hookwell/hookwell/hookwelltest"
)

// pipeListener is an in-memory listener, so that its deadlines follow the test's clock.
type pipeListener struct {
	conns chan net.Conn
	once  sync.Once
}

func (p *pipeListener) Accept() (net.Conn, error) {
	if conn, ok := <-p.conns; ok {
		return conn, nil
	}
	return nil, net.ErrClosed
}
func (p *pipeListener) Close() error   { p.once.Do(func() { close(p.conns) }); return nil }
func (p *pipeListener) Addr() net.Addr { return &net.TCPAddr{} }

func dialTestServer(t *testing.T, idleTimeout time.Duration) net.Conn {
	mux := http.NewServeMux()
	mux.Handle("/in", hookwelltest.NewSource(t, hookwell.SourceConfig{Scheme: "github"}).Middleware(http.NotFoundHandler()))
	server := newHTTPServer(mux, idleTimeout, slog.New(slog.DiscardHandler))
	socket := &pipeListener{conns: make(chan net.Conn)}
	go func() {
		_ = server.Serve(&limitedListener{Listener: socket, limiter: newConnectionLimiter(slog.New(slog.DiscardHandler))})
	}()
	client, serverConn := net.Pipe()
	socket.conns <- serverConn
	t.Cleanup(func() {
		client.Close()
		server.Close()
		time.Sleep(time.Second) // net/http lingers before it closes a connection.
	})
	return client
}

func TestSlowRequestsTimeOut(t *testing.T) {
	const requestHead = " HTTP/1.1\r\nHost: h\r\nContent-Length: 1000\r\n"
	for name, start := range map[string]string{
		"headers": "POST /in" + requestHead + "X-Slow: ", "body": "POST /in" + requestHead + "\r\n", "body for no source": "POST /other" + requestHead + "\r\n",
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				conn, startTime := dialTestServer(t, 0), time.Now()
				go func() {
					for _, err := io.WriteString(conn, start); err == nil; _, err = io.WriteString(conn, "x") {
						time.Sleep(time.Second)
					}
				}()
				_, _ = io.Copy(io.Discard, conn)
				if elapsed := time.Since(startTime); elapsed < 5*time.Second || elapsed >= time.Minute {
					t.Errorf("the connection lasted %s", elapsed)
				}
			})
		})
	}
}

func TestIdleTimeout(t *testing.T) {
	for setting, expected := range map[time.Duration]time.Duration{0: 2 * time.Minute, 11 * time.Minute: 11 * time.Minute} {
		synctest.Test(t, func(t *testing.T) {
			conn, startTime := dialTestServer(t, setting), time.Now()
			_, _ = io.WriteString(conn, "POST /in HTTP/1.1\r\nHost: h\r\nContent-Length: 2\r\n\r\n{}")
			_, _ = io.Copy(io.Discard, conn)
			if elapsed := time.Since(startTime); elapsed != expected {
				t.Errorf("closed after %s, expected %s", elapsed, expected)
			}
		})
	}
}

func TestHeaderSizeLimit(t *testing.T) {
	for size, expected := range map[int]string{60 << 10: "401", 80 << 10: "431"} {
		synctest.Test(t, func(t *testing.T) {
			conn := dialTestServer(t, 0)
			go func() {
				_, _ = io.WriteString(conn, "POST /in HTTP/1.1\r\nHost: h\r\nX-Long: "+strings.Repeat("a", size)+"\r\n\r\n")
			}()
			if status, _ := bufio.NewReader(conn).ReadString('\n'); !strings.Contains(status, expected) {
				t.Errorf("%d bytes of headers: %q, expected %s", size, status, expected)
			}
		})
	}
}

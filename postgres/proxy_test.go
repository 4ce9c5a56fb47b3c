package postgres_test

import (
	"net"
	"net/url"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/go-hookwell/hookwell/internal/testutil/inboxtest"
)

// tcpProxy is a proxy to the server, which counts round trips and can stall.
type tcpProxy struct {
	url     string
	stalled sync.RWMutex
	// onTraffic, if set, is called with the size of each chunk before it is forwarded.
	onTraffic       atomic.Pointer[func(bytes int)]
	mu              sync.Mutex
	roundTripCounts []*atomic.Int64 // by connection
}

func newTCPProxy(t *testing.T, target string) *tcpProxy {
	u, err := url.Parse(target)
	inboxtest.RequireNoError(t, err)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	inboxtest.RequireNoError(t, err)
	t.Cleanup(func() { listener.Close() })
	server := u.Host
	u.Host = listener.Addr().String()
	proxy := &tcpProxy{url: u.String()}
	go func() {
		for {
			clientConn, err := listener.Accept()
			if err != nil {
				return
			}
			serverConn, err := net.Dial("tcp", server)
			if err != nil {
				clientConn.Close()
				continue
			}
			var (
				trips   atomic.Int64
				waiting atomic.Bool
			)
			proxy.mu.Lock()
			proxy.roundTripCounts = append(proxy.roundTripCounts, &trips)
			proxy.mu.Unlock()
			go proxy.copyTraffic(clientConn, serverConn, func() {
				if !waiting.Swap(true) {
					trips.Add(1)
				}
			})
			go proxy.copyTraffic(serverConn, clientConn, func() { waiting.Store(false) })
		}
	}()
	return proxy
}

func (proxy *tcpProxy) copyTraffic(from, to net.Conn, onData func()) {
	defer to.Close()
	for buf := make([]byte, 64<<10); ; {
		n, err := from.Read(buf)
		if onTraffic := proxy.onTraffic.Load(); onTraffic != nil {
			(*onTraffic)(n)
		}
		proxy.stalled.RLock()
		onData()
		proxy.stalled.RUnlock()
		if _, writeErr := to.Write(buf[:n]); err != nil || writeErr != nil {
			return
		}
	}
}

// stall blocks all traffic, as a pause of the process would, until resume is called.
func (proxy *tcpProxy) stall() (resume func()) {
	proxy.stalled.Lock()
	return sync.OnceFunc(proxy.stalled.Unlock)
}

// countRoundTrips returns the round trips that fn makes on the most recent connection.
func (proxy *tcpProxy) countRoundTrips(fn func()) int64 {
	proxy.mu.Lock()
	trips := proxy.roundTripCounts[len(proxy.roundTripCounts)-1]
	proxy.mu.Unlock()
	before := trips.Load()
	fn()
	return trips.Load() - before
}

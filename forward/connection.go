package forward

import (
	"container/list"
	"context"
	"crypto/tls"
	"net"
	"sync"
	"sync/atomic"

	"github.com/go-hookwell/hookwell/internal/descriptor"
)

// maxIdleConnections bounds the memory of idle connections, which is about 50 KiB each.
const maxIdleConnections = 1024

// idleConnections bounds the idle connections of all transports. Transport.MaxIdleConns
// applies to one transport only, and closes no HTTP/2 connection.
var idleConnections = struct {
	sync.Mutex
	order    list.List // of *connection, least recently used first
	maxCount int
}{maxCount: min(maxIdleConnections, descriptor.GetIdleOutboundLimit())}

// connection is an outbound connection. The lock of idleConnections guards its fields.
type connection struct {
	net.Conn
	useCount int
	// lastClient and element are set while the connection is idle.
	lastClient          *client
	element             *list.Element
	isEvicted, isClosed bool
}

func (c *connection) Close() error {
	idleConnections.Lock()
	c.isClosed = true
	c.clearIdleLocked()
	idleConnections.Unlock()
	return c.Conn.Close()
}

func (c *connection) clearIdleLocked() {
	if c.element != nil {
		idleConnections.order.Remove(c.element)
		delete(c.lastClient.idle, c)
		c.element, c.lastClient = nil, nil
	}
}

// evictLocked closes the socket. The transport's next read fails, and it then discards the connection.
func (c *connection) evictLocked() {
	c.isEvicted = true
	c.clearIdleLocked()
	_ = c.Conn.Close()
}

// releaseLocked ends one use of c by user.
func (c *connection) releaseLocked(user *client) {
	switch c.useCount--; {
	case c.useCount > 0 || c.isClosed || c.isEvicted:
	case user.isClosed:
		c.evictLocked()
	default:
		if user.idle == nil {
			user.idle = map[*connection]struct{}{}
		}
		c.lastClient, c.element, user.idle[c] = user, idleConnections.order.PushBack(c), struct{}{}
		evictIdleLocked(idleConnections.maxCount)
	}
}

func evictIdleLocked(maxCount int) {
	for idleConnections.order.Len() > maxCount {
		idleConnections.order.Front().Value.(*connection).evictLocked()
	}
}

// evictAllIdle closes the idle connections of every client.
func evictAllIdle() {
	idleConnections.Lock()
	defer idleConnections.Unlock()
	evictIdleLocked(0)
}

// roundTrip is the state of one call of a transport.
type roundTrip struct {
	client *client
	// isSent is true once the request's headers are written.
	isSent atomic.Bool
	// The lock of idleConnections guards these.
	connections []*connection
	hasEnded    bool
}

// roundTripKey is the context key of a *roundTrip.
type roundTripKey struct{}

func getRoundTrip(ctx context.Context) *roundTrip { return ctx.Value(roundTripKey{}).(*roundTrip) }

// dialConnection is the DialContext of every transport. The round trip that started
// the dial uses the connection, so it is not evicted during its TLS handshake.
func dialConnection(ctx context.Context, network, address string) (net.Conn, error) {
	socket, err := (&net.Dialer{Timeout: dialTimeout}).DialContext(ctx, network, address)
	if err != nil {
		return nil, err
	}
	c := &connection{Conn: socket}
	getRoundTrip(ctx).acquireConnection(c)
	return c, nil
}

// acquireConnection protects socket from eviction until t ends. It returns false if socket is already evicted.
func (t *roundTrip) acquireConnection(socket net.Conn) bool {
	for tlsSocket, ok := socket.(*tls.Conn); ok; tlsSocket, ok = socket.(*tls.Conn) { // twice with an HTTPS proxy
		socket = tlsSocket.NetConn()
	}
	c, ok := socket.(*connection)
	if !ok {
		return true
	}
	idleConnections.Lock()
	defer idleConnections.Unlock()
	c.useCount++
	c.clearIdleLocked()
	if t.hasEnded { // A dial may complete after its round trip ends.
		c.releaseLocked(t.client)
	} else {
		t.connections = append(t.connections, c)
	}
	return !c.isEvicted
}

func (t *roundTrip) releaseConnections() {
	idleConnections.Lock()
	defer idleConnections.Unlock()
	for _, c := range t.connections {
		c.releaseLocked(t.client)
	}
	t.connections, t.hasEnded = nil, true
}

package server

import (
	"container/list"
	"context"
	"log/slog"
	"net"
	"sync"
	"sync/atomic"
	"time"

	"github.com/go-hookwell/hookwell/internal/descriptor"
	"github.com/go-hookwell/hookwell/internal/lograte"
)

const (
	// maxConnectionBytes limits the estimated memory of all connections and their requests,
	// except for the part of each body that hookwell.Budget counts.
	maxConnectionBytes = 128 << 20
	// evictionGracePeriod lets a burst of senders wait in the listen backlog instead of evicting each other.
	evictionGracePeriod = 250 * time.Millisecond
	// acceptRetryInterval is the delay between checks while no connection can be evicted.
	acceptRetryInterval = 5 * time.Millisecond
)

// connectionLimiter bounds the number and memory of the connections on all listeners. At a
// limit it evicts the connection that has gone longest without progress: an idle or slow one.
type connectionLimiter struct {
	maxCount, maxBytes int
	log                *slog.Logger
	logLimit           lograte.Limiter
	// blockedAcceptCount is the number of listeners that wait for a connection to close.
	blockedAcceptCount atomic.Int32

	mu          sync.Mutex
	connections list.List // of *connection; the front is evicted first
	usedBytes   int
}

func newConnectionLimiter(log *slog.Logger) *connectionLimiter {
	return &connectionLimiter{
		maxCount: descriptor.GetInboundLimit(), maxBytes: maxConnectionBytes,
		log: log, logLimit: lograte.Limiter{Interval: time.Minute},
	}
}

// tryAdd adds c if it is within the limits. A quarter of maxBytes is left for requests on open connections.
func (l *connectionLimiter) tryAdd(c *connection, baseBytes int) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.connections.Len() >= l.maxCount || l.usedBytes+baseBytes > l.maxBytes/4*3 {
		return false
	}
	c.element, c.progressAt, c.usedBytes = l.connections.PushBack(c), time.Now(), baseBytes
	l.usedBytes += baseBytes
	return true
}

// updateUsage adds deltaBytes to the memory of c, and then evicts connections until the total is within maxBytes.
func (l *connectionLimiter) updateUsage(c *connection, deltaBytes int, hasProgressed bool) {
	l.mu.Lock()
	if c.element != nil {
		c.usedBytes += deltaBytes
		l.usedBytes += deltaBytes
		if hasProgressed {
			c.progressAt = time.Now()
			l.connections.MoveToBack(c.element)
		}
	}
	for deltaBytes > 0 && l.usedBytes > l.maxBytes {
		l.mu.Unlock()
		if !l.evictOldest(0) {
			return
		}
		l.mu.Lock()
	}
	l.mu.Unlock()
}

// removeLocked stops counting c. The caller holds l.mu.
func (l *connectionLimiter) removeLocked(c *connection) {
	if c.element != nil {
		l.connections.Remove(c.element)
		c.element = nil
		l.usedBytes -= c.usedBytes
	}
}

// evictOldest closes one connection that has made no progress for gracePeriod, and reports whether there was one.
func (l *connectionLimiter) evictOldest(gracePeriod time.Duration) bool {
	c := l.removeOldest(gracePeriod)
	if c == nil {
		return false
	}
	_ = c.Close()
	if l.logLimit.Allow() {
		l.log.Warn("the limit on connections or their memory is reached, so the idlest and slowest are closed",
			"max_connections", l.maxCount, "max_bytes", l.maxBytes)
	}
	return true
}

func (l *connectionLimiter) removeOldest(gracePeriod time.Duration) *connection {
	l.mu.Lock()
	defer l.mu.Unlock()
	now := time.Now()
	for element := l.connections.Front(); element != nil; element = element.Next() {
		switch c := element.Value.(*connection); {
		case now.Sub(c.progressAt) < gracePeriod:
			return nil
		// A complete request gets its response, unless the client does not read it.
		case c.completeRequestCount.Load() == 0 || now.Sub(c.progressAt) > shutdownTimeout:
			l.removeLocked(c)
			return c
		}
	}
	return nil
}

// limitedListener is a listener whose connections count against limiter.
type limitedListener struct {
	net.Listener
	limiter *connectionLimiter
	// baseBytes is the estimated memory of an idle connection.
	baseBytes int
	isClosed  atomic.Bool
}

func (l *limitedListener) Accept() (net.Conn, error) {
	socket, err := l.Listener.Accept()
	for descriptor.IsExhaustionError(err) && l.limiter.evictOldest(evictionGracePeriod) {
		socket, err = l.Listener.Accept()
	}
	if err != nil {
		return nil, err
	}
	c := &connection{Conn: socket, limiter: l.limiter}
	c.closed, c.markClosed = context.WithCancel(context.Background())
	for !l.limiter.tryAdd(c, l.baseBytes) {
		if l.isClosed.Load() {
			_ = c.Close()
			return nil, net.ErrClosed
		}
		if !l.limiter.evictOldest(evictionGracePeriod) {
			l.limiter.blockedAcceptCount.Add(1)
			time.Sleep(acceptRetryInterval)
			l.limiter.blockedAcceptCount.Add(-1)
		}
	}
	return c, nil
}

func (l *limitedListener) Close() error {
	l.isClosed.Store(true)
	return l.Listener.Close()
}

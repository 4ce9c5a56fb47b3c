package server

import (
	"container/list"
	"context"
	"crypto/tls"
	"errors"
	"io"
	"net"
	"net/http"
	"sync/atomic"
	"time"
)

// Estimates of the memory that net/http and hookwell.Source.Read hold.
const (
	plainConnectionBytes = 24 << 10 // a goroutine's stack, and the read and write buffers
	tlsConnectionBytes   = 64 << 10 // also the record buffers, and the state of HTTP/2
	requestBaseBytes     = 8 << 10
	headerLineBytes      = 96 // a map entry and a slice, besides the text
	initialBodyBytes     = 16 << 10
	// unbudgetedBodyBytes is the part of each body that hookwell.Budget does not count.
	unbudgetedBodyBytes = 64 << 10
)

// progressBytes is the transfer that counts as progress, so that a byte at a time does not prevent eviction.
const progressBytes = 16 << 10

// connection is an accepted connection that reports its memory and progress to limiter.
type connection struct {
	net.Conn
	limiter    *connectionLimiter
	closed     context.Context
	markClosed context.CancelFunc

	transferredBytes atomic.Int64
	// pendingBytes is the part of usedBytes that belongs to no running handler, such as incomplete headers.
	pendingBytes atomic.Int64
	// requestCount is the number of running handlers, and completeRequestCount of those that have read their body.
	requestCount, completeRequestCount atomic.Int32

	// limiter.mu guards these. element is nil once the connection is closed.
	element    *list.Element
	usedBytes  int
	progressAt time.Time
}

func (c *connection) Read(p []byte) (int, error) {
	n, err := c.Conn.Read(p)
	deltaBytes := 0
	if c.requestCount.Load() == 0 && c.pendingBytes.Load() < 2*maxHeaderBytes {
		deltaBytes = 2 * n // A buffer that grows has up to twice the capacity.
		c.pendingBytes.Add(int64(deltaBytes))
	}
	c.recordTransfer(n, deltaBytes)
	return n, err
}

func (c *connection) Write(p []byte) (int, error) {
	n, err := c.Conn.Write(p)
	c.recordTransfer(n, 0)
	return n, err
}

func (c *connection) recordTransfer(byteCount, deltaBytes int) {
	hasProgressed := c.transferredBytes.Add(int64(byteCount))%progressBytes < int64(byteCount)
	if hasProgressed || deltaBytes > 0 {
		c.limiter.updateUsage(c, deltaBytes, hasProgressed)
	}
}

func (c *connection) Close() error {
	err := c.Conn.Close()
	c.markClosed()
	c.limiter.mu.Lock()
	defer c.limiter.mu.Unlock()
	c.limiter.removeLocked(c)
	return err
}

// CloseWrite lets net/http deliver a response before it closes a connection with unread data.
func (c *connection) CloseWrite() error {
	if socket, ok := c.Conn.(*net.TCPConn); ok {
		return socket.CloseWrite()
	}
	return errors.ErrUnsupported
}

type connectionKey struct{}

// newConnectionContext is the server's ConnContext. Eviction cancels the result, which
// ends a handler that waits for memory and so is not reading from the connection.
func newConnectionContext(ctx context.Context, socket net.Conn) context.Context {
	if tlsSocket, ok := socket.(*tls.Conn); ok {
		socket = tlsSocket.NetConn()
	}
	c := socket.(*connection)
	ctx, cancel := context.WithCancel(context.WithValue(ctx, connectionKey{}, c))
	context.AfterFunc(c.closed, cancel)
	return ctx
}

// trackRequests counts the memory of each request to next against its connection.
func trackRequests(next http.Handler) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		c := r.Context().Value(connectionKey{}).(*connection)
		if c.limiter.blockedAcceptCount.Load() > 0 {
			w.Header().Set("Connection", "close") // Otherwise busy connections would keep new senders waiting.
		}
		// The request is a copy, since net/http inspects the type of the original's Body.
		body := &trackedBody{ReadCloser: r.Body, request: *r, connection: c}
		body.request.Body = body
		c.requestCount.Add(1)
		if r.ContentLength == 0 {
			body.markComplete()
		}
		body.bufferBytes = estimateBodyBytes(r, initialBodyBytes)
		fixedBytes := estimateRequestBytes(r)
		c.limiter.updateUsage(c, fixedBytes+body.bufferBytes-int(c.pendingBytes.Swap(0)), true)
		defer func() {
			releasedBytes := fixedBytes + body.bufferBytes
			if body.isComplete {
				c.completeRequestCount.Add(-1)
			} else if r.ProtoMajor == 1 { // net/http keeps the headers while it discards the body.
				c.pendingBytes.Add(int64(fixedBytes))
				releasedBytes -= fixedBytes
			}
			c.requestCount.Add(-1)
			c.limiter.updateUsage(c, -releasedBytes, true)
		}()
		next.ServeHTTP(w, &body.request)
	}
}

// estimateRequestBytes returns the memory of r, without the handler's copy of the body.
func estimateRequestBytes(r *http.Request) int {
	total := requestBaseBytes + 2*len(r.RequestURI) + len(r.Host)
	for name, values := range r.Header {
		for _, value := range values {
			total += headerLineBytes + len(name) + len(value)
		}
	}
	if r.ProtoMajor == 2 { // A stream has its own goroutine, and buffers data that the handler has not read.
		total += requestBaseBytes + estimateBodyBytes(r, streamWindowBytes)
	}
	return total
}

// estimateBodyBytes returns maxBytes, or the declared length of the body if that is less.
func estimateBodyBytes(r *http.Request, maxBytes int) int {
	if r.ContentLength < 0 {
		return maxBytes
	}
	return int(min(r.ContentLength, int64(maxBytes)))
}

// trackedBody is a request body that reports the growth of the handler's buffer, and its end.
type trackedBody struct {
	io.ReadCloser
	request                http.Request
	connection             *connection
	readBytes, bufferBytes int
	isComplete             bool
}

func (b *trackedBody) Read(p []byte) (int, error) {
	n, err := b.ReadCloser.Read(p)
	if errors.Is(err, io.EOF) {
		b.markComplete()
	}
	b.readBytes = min(b.readBytes+n, unbudgetedBodyBytes)
	if size := estimateBodyBytes(&b.request, min(2*b.readBytes, unbudgetedBodyBytes)); size > b.bufferBytes {
		b.connection.limiter.updateUsage(b.connection, size-b.bufferBytes, false)
		b.bufferBytes = size
	}
	return n, err
}

func (b *trackedBody) markComplete() {
	if !b.isComplete {
		b.isComplete = true
		b.connection.completeRequestCount.Add(1)
	}
}

package hookwell

import (
	"context"
	"net/http"
	"sync"
	"sync/atomic"
	"time"
)

// DefaultBudget is the size in bytes of each source's own Budget.
const DefaultBudget = 64 << 20

const (
	initialBufferSize = 16 << 10
	// exemptBytes of each body do not count against the budget, so that large uploads cannot block small events.
	exemptBytes = 64 << 10
)

// Budget limits the memory used by bodies that are not yet verified. Sources may share one.
//
// Memory is reserved as bytes arrive, except for the first 64 KiB of each body. When
// none is available, one upload at a time may exceed the limit, newest first, so that
// some body always completes. The others wait up to five seconds and then get 503.
// While they wait, any upload that is idle for two seconds, or has taken ten, is aborted.
//
// An HTTP/2 upload that waits blocks the others on its connection, unless the server's
// [http.HTTP2Config] has a receive buffer per connection that covers all of its streams.
// Without that, the uploads of one connection exceed the limit together, up to three
// times the limit, and any that need more get 503 immediately.
type Budget struct {
	waitTimeout, idleTimeout, readTimeout time.Duration

	mu              sync.Mutex
	limitBytes      int64
	availableBytes  int64
	uploads         map[*upload]bool // uploads in the budget; true while reading from the client
	overLimitUpload *upload
	released        chan struct{} // closed and replaced when memory is released
	lastStallCheck  time.Time
}

// NewBudget returns a Budget whose limit is bytes.
func NewBudget(bytes int64) *Budget {
	return &Budget{
		waitTimeout: 5 * time.Second, idleTimeout: 2 * time.Second, readTimeout: 10 * time.Second,
		limitBytes: bytes, availableBytes: bytes, uploads: map[*upload]bool{}, released: make(chan struct{}),
	}
}

// sharedWindowFactor times the limit is how far the uploads of one HTTP/2 connection may exceed it.
const sharedWindowFactor = 2

// upload is a request body that exceeds exemptBytes.
type upload struct {
	writer         http.ResponseWriter
	sharedWindow   string // the result of getSharedWindow
	reservedBytes  int64
	startedAt      time.Time
	waitDuration   time.Duration
	isWaiting      bool         // true while waiting for memory
	lastReadOffset atomic.Int64 // the time of the last read, relative to startedAt
}

func (u *upload) recordProgress() { u.lastReadOffset.Store(int64(time.Since(u.startedAt))) }

// reserve increases u.reservedBytes to total. It returns false if the wait times out or ctx ends.
func (b *Budget) reserve(ctx context.Context, u *upload, total int64) bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	for total-u.reservedBytes > b.availableBytes && b.overLimitUpload != u {
		if b.overLimitUpload == nil {
			b.overLimitUpload = u
			if u.sharedWindow != "" {
				b.wakeWaiters()
			}
			break
		}
		if u.sharedWindow != "" && u.sharedWindow == b.overLimitUpload.sharedWindow {
			if (total-u.reservedBytes-b.availableBytes)/sharedWindowFactor > b.limitBytes {
				return false
			}
			break
		}
		if u.waitDuration >= b.waitTimeout || ctx.Err() != nil {
			return false
		}
		b.uploads[u], u.isWaiting = false, true
		b.abortStalledUploads()
		released, waitStart := b.released, time.Now()
		b.mu.Unlock()
		select {
		case <-released:
		case <-ctx.Done():
		case <-time.After(b.idleTimeout / 8):
		}
		b.mu.Lock()
		u.waitDuration, u.isWaiting = u.waitDuration+time.Since(waitStart), false
	}
	b.availableBytes -= total - u.reservedBytes
	u.reservedBytes, b.uploads[u] = total, true
	u.recordProgress()
	return true
}

// abortStalledUploads aborts the uploads that exceed idleTimeout or readTimeout.
func (b *Budget) abortStalledUploads() {
	if time.Since(b.lastStallCheck) < b.idleTimeout/16 {
		return
	}
	b.lastStallCheck = time.Now()
	blockedWindows := map[string]bool{}
	for u := range b.uploads {
		if u.isWaiting && u.sharedWindow != "" {
			blockedWindows[u.sharedWindow] = true
		}
	}
	for u, reading := range b.uploads {
		if blockedWindows[u.sharedWindow] {
			u.recordProgress() // its client cannot send, so it is not idle
		}
		if age := time.Since(u.startedAt); reading && (age-time.Duration(u.lastReadOffset.Load()) > b.idleTimeout || age-u.waitDuration > b.readTimeout) {
			b.uploads[u] = false
			_ = http.NewResponseController(u.writer).SetReadDeadline(b.lastStallCheck)
		}
	}
}

// markBodyRead exempts u from abortStalledUploads while its body is verified.
func (b *Budget) markBodyRead(u *upload) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.uploads[u] = false
}

func (b *Budget) release(u *upload) {
	if u == nil {
		return
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	b.availableBytes += u.reservedBytes
	delete(b.uploads, u)
	if b.overLimitUpload == u {
		// Select the newest, which would otherwise wait for each older stalled upload to time out.
		b.overLimitUpload = nil
		for next := range b.uploads {
			if next.isWaiting && (b.overLimitUpload == nil || next.startedAt.After(b.overLimitUpload.startedAt)) {
				b.overLimitUpload = next
			}
		}
	}
	b.wakeWaiters()
}

func (b *Budget) wakeWaiters() {
	close(b.released)
	b.released = make(chan struct{})
}

package inbox

import (
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"sync"
	"sync/atomic"
	"time"

	"github.com/go-hookwell/hookwell/inbox/driver"
)

// A batch takes no more requests once it has this many records or bytes.
const (
	maxBatchRecords = 1024
	maxBatchBytes   = 8 << 20
)

// maxRequestRecords bounds the records that one request adds to a commit.
const maxRequestRecords = 500

// lightLoadRecords in flight do not delay a further commit on a remote store.
const lightLoadRecords = 8

// recordOverhead estimates the memory of a queued record, excluding its payload.
const recordOverhead = 1024

var errCommitTimeout = errors.New("the database did not commit in time (Config.CommitTimeout)")

// committer implements group commit: requests that arrive while a commit is in flight share the
// next one. There is no timer, so a single request waits for one fsync. A remote store
// gets several commits at once, since each mostly waits for the network.
type committer struct {
	inbox *Inbox
	// failedAt is the time of the latest commit if it failed, and otherwise nil.
	failedAt atomic.Pointer[time.Time]

	mu                             sync.Mutex
	queue                          []*batch
	pendingBytes                   int64 // bytes in the queue and in flight
	inFlightCount, inFlightRecords int
}

type batch struct {
	ctx       context.Context
	cancel    context.CancelFunc
	createdAt time.Time

	records    []driver.Record
	endIndexes []int // the end index in records of each request
	bytes      int64

	done    chan struct{}
	results []driver.AppendResult
	errs    []error // by request
	// panicValue is set if the store panicked.
	panicValue any
}

// commit returns once the records are durable, all in one commit. bodySize is the size
// of the request body, which stays in memory meanwhile.
//
// A store cannot always be interrupted, so it is called on another goroutine, and
// Config.CommitTimeout is enforced here too.
func (c *committer) commit(ctx context.Context, records []driver.Record, bodySize int) ([]driver.AppendResult, error) {
	if len(records) == 0 {
		return nil, nil
	}
	b, requestIndex, err := c.addToBatch(records, estimateBytes(records, bodySize))
	if err != nil {
		return nil, err
	}
	if err := c.waitForBatch(ctx, b); err != nil {
		return nil, err
	}
	if b.panicValue != nil {
		panic(b.panicValue)
	}
	if err := b.errs[requestIndex]; err != nil {
		return nil, err
	}
	return b.results[b.endIndexes[requestIndex]-len(records) : b.endIndexes[requestIndex]], nil
}

func (c *committer) waitForBatch(ctx context.Context, b *batch) error {
	select {
	case <-b.done:
	case <-ctx.Done():
		return ctx.Err()
	case <-b.ctx.Done():
		select {
		case <-b.done:
		default:
			c.recordFailure()
			return errCommitTimeout
		}
	}
	return nil
}

// estimateBytes uses bodySize if that is larger, since a payload may compress to almost nothing.
func estimateBytes(records []driver.Record, bodySize int) int64 {
	payloadSize := 0
	for _, r := range records {
		if r.Event != nil {
			payloadSize += len(r.Event.Payload)
		}
	}
	return int64(max(payloadSize, bodySize) + len(records)*recordOverhead)
}

// addToBatch adds a request to the last queued batch, and starts a commit if one may start.
func (c *committer) addToBatch(records []driver.Record, bytes int64) (b *batch, requestIndex int, err error) {
	cfg := &c.inbox.cfg
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.pendingBytes > 0 && c.pendingBytes+bytes > cfg.MaxWaiting {
		return nil, 0, fmt.Errorf("commit queue is full: %d bytes pending, Config.MaxWaiting is %d", c.pendingBytes, cfg.MaxWaiting)
	}
	c.pendingBytes += bytes
	if len(c.queue) > 0 {
		b = c.queue[len(c.queue)-1]
	}
	// Requests share their batch's deadline, so an old batch would shorten their timeout.
	if b == nil || len(b.records) >= maxBatchRecords || b.bytes >= maxBatchBytes || time.Since(b.createdAt) > cfg.CommitTimeout/8 {
		b = &batch{createdAt: time.Now(), done: make(chan struct{})}
		b.ctx, b.cancel = context.WithTimeout(context.Background(), cfg.CommitTimeout)
		c.queue = append(c.queue, b)
	}
	b.records = append(b.records, records...)
	b.endIndexes = append(b.endIndexes, len(b.records))
	b.bytes += bytes
	if next := c.takeNextBatch(); next != nil {
		go c.writeBatches(next)
	}
	return b, len(b.endIndexes) - 1, nil
}

// takeNextBatch returns the oldest queued batch if its commit may start, or nil. It requires c.mu.
func (c *committer) takeNextBatch() *batch {
	if len(c.queue) == 0 {
		return nil
	}
	b := c.queue[0]
	if c.inFlightCount > 0 {
		// Under load the cost of a commit matters more than its latency, so batches must stay large.
		isLargeEnough := len(c.queue) > 1 || c.inFlightRecords <= lightLoadRecords+len(b.records)
		if !c.inbox.isStoreRemote || c.inFlightCount == driver.MaxConcurrentAppends || !isLargeEnough {
			return nil
		}
	}
	c.queue[0], c.queue = nil, c.queue[1:]
	c.inFlightCount++
	c.inFlightRecords += len(b.records)
	return b
}

// writeBatches writes b, and then each queued batch that may start.
func (c *committer) writeBatches(b *batch) {
	for b != nil {
		c.writeBatch(b)
		b.cancel()
		c.mu.Lock()
		c.pendingBytes -= b.bytes
		c.inFlightCount--
		c.inFlightRecords -= len(b.records)
		b = c.takeNextBatch()
		c.mu.Unlock()
	}
}

func (c *committer) writeBatch(b *batch) {
	b.results, b.errs = make([]driver.AppendResult, len(b.records)), make([]error, len(b.endIndexes))
	defer close(b.done)
	defer func() {
		// A panic on this goroutine would end the process, so each request raises it instead.
		if b.panicValue = recover(); b.panicValue != nil {
			c.inbox.log.Error("Store.Append panicked", "panic", b.panicValue, "stack", string(debug.Stack()))
		}
	}()
	c.writeRequests(b, 0, len(b.endIndexes))
}

// writeRequests commits the requests of b with indexes in [first, last).
func (c *committer) writeRequests(b *batch, first, last int) {
	start, end := 0, b.endIndexes[last-1]
	if first > 0 {
		start = b.endIndexes[first-1]
	}
	var stored []driver.AppendResult
	err := errCommitTimeout
	if b.ctx.Err() == nil {
		stored, err = c.inbox.cfg.Store.Append(b.ctx, c.inbox.storeNow(), b.records[start:end])
	}
	switch {
	case err == nil:
		copy(b.results[start:end], stored)
		clear(b.errs[first:last])
		c.failedAt.Store(nil)
	case last-first > 1:
		// One bad event must not fail the others, and bisection isolates it well within their deadline. If
		// the failed commit did succeed, records with keys are reported as duplicates.
		middle := (first + last) / 2
		c.writeRequests(b, first, middle)
		c.writeRequests(b, middle, last)
	case len(b.endIndexes) == 1 && b.errs[0] == nil:
		// A single request is retried once too: a connection may have broken, and some senders never
		// resend.
		b.errs[0] = err
		c.writeRequests(b, 0, 1)
	default:
		b.errs[first] = err
		c.recordFailure()
	}
}

func (c *committer) recordFailure() { c.failedAt.Store(new(time.Now())) }

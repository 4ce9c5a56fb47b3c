package inbox

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"sync"

	"golang.org/x/sync/semaphore"

	"github.com/go-hookwell/hookwell/inbox/driver"
	"github.com/go-hookwell/hookwell/internal/encryption"
	"github.com/go-hookwell/hookwell/internal/payload"
)

const (
	// A payload or a decoded body is large above this size. Each large one is
	// loaded alone, and only when the budgets below allow.
	largePayload = 256 << 10
	// maxLoadedBytes bounds the large payloads in memory, and maxDecodedBytes the
	// large bodies that attempts have decoded from them.
	maxLoadedBytes  = 64 << 20
	maxDecodedBytes = 96 << 20
	// maxRecentBytes bounds each of the two generations of recent small events.
	maxRecentBytes = 4 << 20
)

// eventCache lets an event be read from the store once for all its destinations or,
// if this process has just stored it, not at all.
type eventCache struct {
	store                     driver.Queue
	loadedBytes, decodedBytes *byteBudget

	mu               sync.Mutex
	recent, previous map[driver.EventID]*driver.Event
	recentBytes      int
	large            map[driver.EventID]*largeEvent
}

func newEventCache(store driver.Queue) *eventCache {
	return &eventCache{
		store: store, loadedBytes: newByteBudget(maxLoadedBytes), decodedBytes: newByteBudget(maxDecodedBytes),
		recent: map[driver.EventID]*driver.Event{}, large: map[driver.EventID]*largeEvent{},
	}
}

// checkDecrypted fails if the store returned e encrypted, because it lacks the key.
func checkDecrypted(e *driver.Event) error {
	if keyID, isEncrypted := encryption.ParseKeyID(e.Payload); isEncrypted {
		return encryption.MissingKeyError{ID: keyID}
	}
	return nil
}

// add caches a small event, unless its key is missing, which a reload may add.
func (c *eventCache) add(id driver.EventID, e *driver.Event) {
	// The payload of a body that compressed well may have the capacity of that body.
	size := cap(e.Payload)
	if size > largePayload || checkDecrypted(e) != nil {
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.recentBytes += size + recordOverhead/4; c.recentBytes > maxRecentBytes {
		c.recent, c.previous, c.recentBytes = make(map[driver.EventID]*driver.Event, len(c.recent)), c.recent, size
	}
	c.recent[id] = e
}

// attach gives each task its small event if that is cached, or a reference to its large one.
func (c *eventCache) attach(tasks []*task) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, t := range tasks {
		id := t.claim.Lease.Event
		if t.claim.PayloadSize > largePayload {
			if c.large[id] == nil {
				c.large[id] = &largeEvent{cache: c, id: id, size: t.claim.PayloadSize, lock: make(chan struct{}, 1)}
			}
			t.large = c.large[id]
			t.large.referenceCount++
		} else if t.stored = c.recent[id]; t.stored == nil {
			t.stored = c.previous[id]
		}
	}
}

// loadSmall gives its event to each task that has none. An event that is not stored has no payload.
func (c *eventCache) loadSmall(ctx context.Context, tasks []*task) error {
	tasks = slices.DeleteFunc(slices.Clone(tasks), (*task).hasEvent)
	ids := make([]driver.EventID, len(tasks))
	for i, t := range tasks {
		ids[i] = t.claim.Lease.Event
	}
	slices.Sort(ids)
	events, err := c.store.LoadEvents(ctx, slices.Compact(ids))
	if err != nil {
		return err
	}
	for id, e := range events {
		c.add(id, e)
	}
	for _, t := range tasks {
		if t.stored = events[t.claim.Lease.Event]; t.stored == nil {
			t.stored = new(driver.Event)
		}
	}
	return nil
}

// largeEvent is shared by the tasks that have claimed it. The first to run loads it.
type largeEvent struct {
	cache          *eventCache
	id             driver.EventID
	size           int64
	referenceCount int // guarded by cache.mu

	lock        chan struct{} // guards the fields below, and can be waited for with a context
	event       *driver.Event
	releaseSize func()
}

func (e *largeEvent) load(ctx context.Context) (*driver.Event, error) {
	select {
	case e.lock <- struct{}{}:
		defer func() { <-e.lock }()
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	if e.event != nil {
		return e.event, nil
	}
	release, err := e.cache.loadedBytes.acquire(ctx, e.size)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, loadTimeout)
	defer cancel()
	events, err := e.cache.store.LoadEvents(ctx, []driver.EventID{e.id})
	if err != nil {
		release()
		return nil, err
	}
	if e.event, e.releaseSize = events[e.id], release; e.event == nil {
		e.event = new(driver.Event)
	}
	return e.event, nil
}

func (e *largeEvent) release() {
	c := e.cache
	c.mu.Lock()
	defer c.mu.Unlock()
	if e.referenceCount--; e.referenceCount > 0 {
		return
	}
	if delete(c.large, e.id); e.releaseSize != nil {
		e.releaseSize()
	}
}

// byteBudget is a semaphore that admits an oversized request alone.
type byteBudget struct {
	semaphore *semaphore.Weighted
	capacity  int64
}

func newByteBudget(capacity int64) *byteBudget {
	return &byteBudget{semaphore.NewWeighted(capacity), capacity}
}

func (b *byteBudget) acquire(ctx context.Context, size int64) (release func(), err error) {
	size = min(size, b.capacity)
	if err := b.semaphore.Acquire(ctx, size); err != nil {
		return nil, err
	}
	return func() { b.semaphore.Release(size) }, nil
}

func (t *task) hasEvent() bool { return t.stored != nil || t.large != nil }

// releasePayload may be called again.
func (t *task) releasePayload() {
	if t.large != nil {
		t.large.release()
	}
	t.stored, t.large = nil, nil
}

// loadEvent waits until the budgets have room for the task's event, and decodes it.
// Unless it fails, the caller calls release once the body is no longer used.
func (t *task) loadEvent() (e Event, trace string, release func(), err error) {
	defer t.releasePayload()
	stored, release := t.stored, func() {}
	if t.large != nil {
		stored, err = t.large.load(t.ctx)
	}
	if err == nil {
		err = checkDecrypted(stored)
	}
	if err == nil {
		if size := int64(payload.GetBodySize(stored.Payload)); size > largePayload {
			release, err = t.reserveDecodedBytes(size)
		}
	}
	if err != nil && t.ctx.Err() == nil {
		return e, "", nil, fmt.Errorf("%w: %w", errNotLoaded, err)
	}
	if t.ctx.Err() != nil {
		if err == nil {
			release()
		}
		return e, "", nil, errNotStarted
	}
	if err := t.checkNotErased(); err != nil {
		release()
		return e, "", nil, err
	}
	if e.Event, trace, err = t.inbox.unpackEvent(*stored); err != nil {
		release()
		return e, "", nil, Permanent(err)
	}
	id := t.claim.Lease.Event
	e.InboxID, e.ReceivedAt = id.String(), id.Time()
	e.Destination, e.Attempt, e.task = t.destination.Name, t.claim.Attempt, t
	e.IdempotencyKey = e.InboxID + "_" + strconv.FormatInt(t.claim.Nonce, 36)
	return e, trace, release, nil
}

func (t *task) reserveDecodedBytes(size int64) (release func(), err error) {
	releaseOwn, err := t.state.decodedBytes.acquire(t.ctx, size)
	if err != nil {
		return nil, err
	}
	releaseShared, err := t.inbox.events.decodedBytes.acquire(t.ctx, size)
	if err != nil {
		releaseOwn()
		return nil, err
	}
	return sync.OnceFunc(func() { releaseShared(); releaseOwn() }), nil
}

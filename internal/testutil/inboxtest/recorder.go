package inboxtest

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/go-hookwell/hookwell/inbox"
)

// Call is one invocation of a handler.
type Call struct {
	inbox.Event
	StartedAt time.Time
}

// Recorder records the calls of handlers. It is safe for concurrent use, and the zero value is empty.
type Recorder struct {
	mu    sync.Mutex
	calls []Call
}

// Wrap returns a handler that records each call and then calls next. A nil next succeeds.
func (r *Recorder) Wrap(next inbox.Handler) inbox.Handler {
	return func(ctx context.Context, event inbox.Event) error {
		r.mu.Lock()
		r.calls = append(r.calls, Call{event, time.Now()})
		r.mu.Unlock()
		if next == nil {
			return nil
		}
		return next(ctx, event)
	}
}

// Calls returns the recorded calls, oldest first.
func (r *Recorder) Calls() []Call {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Clone(r.calls)
}

// TakeIDs returns the provider's event ID of each recorded call, and clears the calls.
func (r *Recorder) TakeIDs() (ids []string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, call := range r.calls {
		ids = append(ids, call.ID)
	}
	r.calls = nil
	return ids
}

// NewHandler returns a handler that always returns err, which may be nil.
func NewHandler(err error) inbox.Handler {
	return func(context.Context, inbox.Event) error { return err }
}

// Package ops implements an operator's actions: find events, replay or discard
// them, pause destinations, export and import. The dashboard, the API and the
// command line are all built on it.
//
// It needs only a store, so it works whether or not an inbox is running. IDs,
// types, headers, bodies and responses are untrusted and may contain any bytes:
// escape them before display.
//
// Every change, and every read of senders' content, is first written to the audit
// log. [ContextWithActor] says on whose behalf.
package ops

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/go-hookwell/hookwell"
	"github.com/go-hookwell/hookwell/inbox/driver"
)

var (
	// ErrNotFound is wrapped by errors about an event, destination or token that does not exist.
	ErrNotFound = errors.New("not found")
	// ErrInvalid is wrapped by errors about an invalid argument.
	ErrInvalid = errors.New("invalid argument")
	// ErrExists is wrapped by errors about a name that is in use.
	ErrExists = errors.New("already exists")
	// ErrForbidden is wrapped by errors about content that the [Actor]'s role may not read.
	ErrForbidden = errors.New("forbidden")
)

// Ops operates on one store. It is safe for concurrent use.
type Ops struct {
	store  driver.Archive
	clock  hookwell.Clock
	routes func() Routes

	tokenCache          tokenCache
	recentReads         recentReads
	reportUnauditedRead func(error)
}

// Option changes a default of [New].
type Option func(*Ops)

// WithClock replaces the system clock. Pass the inbox's Config.Clock, if that is set.
func WithClock(clock hookwell.Clock) Option { return func(o *Ops) { o.clock = clock } }

// WithRoutes supplies the current configuration. [Ops.Status] then lists sources and
// destinations that have had no event yet, and marks those that were removed.
func WithRoutes(routes func() Routes) Option { return func(o *Ops) { o.routes = routes } }

// Routes lists the configured sources and destinations.
type Routes struct {
	// Sources maps each source to its [hookwell.Source.SecretIDs], or to nil if those are unknown.
	Sources map[string][]string
	// Destinations maps each destination to its source.
	Destinations map[string]string
	// NewMatcher, if set, returns a destination's filter. A replay then counts the
	// deliveries that destinations added since will get, and offers them no other event.
	NewMatcher func(destination string) (Matcher, error)
}

// Matcher reports whether a destination's filter matches an event of its source.
type Matcher func(hookwell.Event) (bool, error)

// New returns the operations on a store from package sqlite or postgres.
func New(store driver.Archive, options ...Option) *Ops {
	o := &Ops{store: store}
	for _, option := range options {
		option(o)
	}
	return o
}

// Now returns the current time of the configured clock.
func (o *Ops) Now() time.Time {
	if o.clock == nil {
		return time.Now()
	}
	return o.clock.Now()
}

// getStoreTime returns the injected clock's time, or zero to select the store's own clock.
func (o *Ops) getStoreTime() time.Time {
	if o.clock == nil {
		return time.Time{}
	}
	return o.clock.Now()
}

// ListMetadata returns the key-value entries that all instances share. Package alert stores its incidents in them.
func (o *Ops) ListMetadata(ctx context.Context) (map[string]string, error) {
	return o.store.ListMetadata(ctx)
}

// CompareAndSwapMetadata sets the entry name to value if it equals old. An empty string means absent.
func (o *Ops) CompareAndSwapMetadata(ctx context.Context, name, old, value string) (swapped bool, err error) {
	return o.store.CompareAndSwapMetadata(ctx, name, old, value)
}

// kindError wraps a sentinel error without including its text in the message.
type kindError struct {
	kind error
	text string
}

func (e kindError) Error() string { return e.text }
func (e kindError) Unwrap() error { return e.kind }

func newErrorf(kind error, format string, args ...any) error {
	return kindError{kind, fmt.Sprintf(format, args...)}
}

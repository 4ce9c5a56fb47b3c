package hookwelltest

import (
	"log/slog"
	"net/http/httptest"
	"slices"
	"testing"
	"time"

	"github.com/go-hookwell/hookwell"
	"github.com/go-hookwell/hookwell/inbox"
	"github.com/go-hookwell/hookwell/inbox/driver"
	"github.com/go-hookwell/hookwell/ops"
	"github.com/go-hookwell/hookwell/sqlite"
)

// NewStore returns an empty in-memory store, which is closed when the test ends.
// It gives transactional handlers a minute, so that they do not time out on a busy machine.
func NewStore(t testing.TB) *sqlite.Store {
	t.Helper()
	store, err := sqlite.OpenMemory(t.Context(), sqlite.TxLimit(time.Minute))
	requireNoError(t, err)
	t.Cleanup(func() { requireNoError(t, store.Close()) })
	return store
}

// Inbox is a real inbox whose handlers run only during Drain and Advance, and whose
// clock is otherwise stopped. Any error in one of its helpers fails the test.
type Inbox struct {
	*inbox.Inbox
	// Clock determines when deliveries are due. Sources keep their own, unless they are given this one.
	Clock *Clock
	// Ops lists, replays, discards and pauses, as an operator would.
	Ops *ops.Ops

	t     testing.TB
	store inbox.Store
}

// NewInbox returns an inbox, with defaults for unset fields of c: a store from [NewStore], a
// clock from [NewClock], and a logger that writes to the test's output.
func NewInbox(t testing.TB, c inbox.Config) *Inbox {
	t.Helper()
	if c.Store == nil {
		c.Store = NewStore(t)
	}
	if c.Clock == nil {
		c.Clock = NewClock()
	}
	clock, ok := c.Clock.(*Clock)
	if !ok {
		t.Fatalf("hookwelltest: a test inbox cannot advance a %T: leave Config.Clock nil, or use NewClock", c.Clock)
	}
	if c.Logger == nil {
		c.Logger = slog.New(slog.NewTextHandler(t.Output(), nil))
	}
	box, err := inbox.New(c)
	requireNoError(t, err)
	return &Inbox{Inbox: box, Clock: clock, Ops: ops.New(c.Store, ops.WithClock(clock)), t: t, store: c.Store}
}

// Post sends e as [Request] signs it, and fails the test unless it is accepted.
// To test a rejection, pass a request to the inbox's ServeHTTP.
func (b *Inbox) Post(source *hookwell.Source, e hookwell.Event) {
	b.t.Helper()
	w := httptest.NewRecorder()
	b.ServeHTTP(w, Request(b.t, source, "/webhooks/"+source.Name(), e))
	if w.Code/100 != 2 {
		b.t.Fatalf("hookwelltest: the inbox responded with %d %s", w.Code, w.Body)
	}
}

// Drain runs all deliveries that are due, and waits for them to finish.
func (b *Inbox) Drain() {
	b.t.Helper()
	requireNoError(b.t, b.Inbox.Drain(b.t.Context()))
}

// Advance advances the clock by d, and runs each retry, debounced burst and rate-limited attempt
// at the time that it is due.
func (b *Inbox) Advance(d time.Duration) {
	b.t.Helper()
	end := b.Clock.Now().Add(d)
	for b.Drain(); b.Clock.Now().Before(end); b.Drain() {
		b.Clock.Set(b.findNextDueTime(end))
	}
}

// findNextDueTime returns the earliest future time at which a delivery can run, or end if that is earlier.
func (b *Inbox) findNextDueTime(end time.Time) time.Time {
	b.t.Helper()
	backlogs, err := b.store.ListBacklogs(b.t.Context(), 1)
	requireNoError(b.t, err)
	request := driver.WorkRequest{Now: b.Clock.Now(), Token: 1}
	for _, backlog := range backlogs {
		if backlog.FirstDue.IsZero() {
			continue
		}
		// This claims nothing. It only reads when the destination's rate limit allows an attempt.
		request.ClaimRequests = append(request.ClaimRequests, driver.ClaimRequest{Destination: backlog.Destination, ClaimLimit: func(f *driver.DestinationState, _ []driver.Claim) int {
			due := slices.MaxFunc([]time.Time{backlog.FirstDue, f.NextAttemptAt}, time.Time.Compare)
			if due.After(request.Now) && due.Before(end) {
				end = due
			}
			return 0
		}})
	}
	for request.ClaimRequests = range slices.Chunk(request.ClaimRequests, driver.MaxClaimRequests) {
		_, err = b.store.Work(b.t.Context(), request)
		requireNoError(b.t, err)
	}
	return end
}

// Event returns the event with the given provider ID or inbox ID, including its deliveries and attempts.
func (b *Inbox) Event(id string) *ops.Detail {
	b.t.Helper()
	event, err := b.Ops.Get(b.t.Context(), id)
	requireNoError(b.t, err)
	return event
}

// Events returns all stored events, oldest first.
func (b *Inbox) Events() (events []ops.Summary) {
	b.t.Helper()
	for paging := (ops.Paging{Limit: ops.MaxLimit, OldestFirst: true}); ; {
		page, err := b.Ops.List(b.t.Context(), ops.Filter{}, paging)
		requireNoError(b.t, err)
		if events, paging.Cursor = append(events, page.Events...), page.Next; page.Next == "" {
			return events
		}
	}
}

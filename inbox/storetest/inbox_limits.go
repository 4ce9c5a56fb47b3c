package storetest

import (
	"context"
	"slices"
	"time"

	"github.com/go-hookwell/hookwell/inbox"
	"github.com/go-hookwell/hookwell/ops"
)

// newBlockingHandler returns a handler that sends the event's ID to started, then blocks until
// release is closed.
func newBlockingHandler(started chan<- string, release <-chan struct{}) inbox.Handler {
	return func(ctx context.Context, e inbox.Event) error {
		started <- e.ID
		select {
		case <-release:
			return nil
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

func (s *suite) InboxIsolatesDestinations() {
	const events = 40
	hung, mailed, release := make(chan string, events), make(chan string, events), make(chan struct{})
	defer close(release)
	failing := &recordingHandler{err: inbox.Unavailable(errHandler)}
	f := s.newCluster(
		inbox.Destination{Handler: newBlockingHandler(hung, release), Timeout: time.Hour},
		inbox.Destination{Name: "failing", Handler: failing.handle},
		inbox.Destination{Name: mailer, Handler: func(_ context.Context, e inbox.Event) error {
			mailed <- e.ID
			return nil
		}},
	)
	f.startInstances(f.instances[0])
	f.postEvents("order", newNumericIDs(events)...)
	waitForValues(s, "deliveries to the destination that hangs", hung, inbox.DefaultConcurrency)
	waitForValues(s, "deliveries to the healthy destination", mailed, events)
	assertEqual(s, "further deliveries", len(hung)+len(mailed), 0)
}

func (s *suite) InboxLimitsConcurrencyAcrossInstances() {
	const events, limit = 20, 4
	started, release := make(chan string, events), make(chan struct{})
	f := s.newCluster(inbox.Destination{Handler: newBlockingHandler(started, release), Concurrency: limit, Timeout: time.Hour})
	f.postEvents("order", newNumericIDs(events)...)
	stop := f.startInstances(f.instances[1:]...)
	waitForValues(s, "attempts", started, limit)
	ctx, cancel := context.WithTimeout(s.t.Context(), time.Minute)
	defer cancel()
	s.requireNoError(f.drainInstance(ctx, 0)) // Drain would block in the handler if it claimed a delivery.
	assertEqual(s, "attempts over the limit", len(started), 0)
	close(release)
	waitForValues(s, "the other attempts", started, events-limit)
	stop()
	f.assertStates(slices.Repeat([]ops.State{ops.Done}, events)...)
}

func (s *suite) InboxLimitsRateAcrossInstances() {
	var handler recordingHandler
	f := s.newCluster(inbox.Destination{Handler: handler.handle, Rate: inbox.Rate{N: 10, Per: time.Second}})
	f.postEvents("order", newNumericIDs(8)...)
	for _, step := range []struct {
		after time.Duration
		ids   []string
	}{
		{0, []string{"0"}},
		{99 * time.Millisecond, nil},
		{time.Millisecond, []string{"1"}},
		{time.Hour, []string{"2"}}, // Unused rate does not accumulate.
		{100 * time.Millisecond, []string{"3"}},
		{-24 * time.Hour, nil},
		{100 * time.Millisecond, []string{"4"}},
	} {
		f.Clock.Advance(step.after)
		f.drainAll()
		assertEqual(s, "attempts after "+step.after.String(), handler.takeIDs(), step.ids)
	}
}

func (s *suite) InboxDebouncesBurst() {
	handler := recordingHandler{err: inbox.RetryAfter(time.Hour, nil)}
	f := s.newCluster(inbox.Destination{Handler: handler.handle, OrderBy: orderByType, Debounce: debounce})
	f.postEvents("main", "a", "b")
	f.Advance(debounce - time.Millisecond)
	assertEqual(s, "calls during the burst", handler.takeIDs(), nil)
	f.Advance(time.Millisecond)
	assertEqual(s, "calls", handler.takeIDs(), []string{"b"})

	handler.err = nil
	for _, id := range newNumericIDs(7) { // The burst continues until the limit of six Debounce periods.
		f.postEvents("main", id)
		f.Advance(debounce - time.Second)
	}
	assertEqual(s, "calls", handler.takeIDs(), []string{"6"})
	f.Advance(2 * time.Hour)
	f.assertStates(append(slices.Repeat([]ops.State{ops.Superseded}, 8), ops.Done)...)
}

func (s *suite) InboxSharesCircuitBreakerAcrossInstances() {
	const events = 24
	handler := recordingHandler{err: inbox.Unavailable(errHandler)}
	f := s.newCluster(inbox.Destination{Handler: handler.handle, Concurrency: 2, Retry: inbox.Retry{Max: time.Second}})
	f.postEvents("order", newNumericIDs(events)...)
	f.Drain()
	if n := len(handler.takeIDs()); n < 8 || n > 9 {
		s.t.Fatalf("the circuit breaker opened after %d attempts, expected 8 or 9", n)
	}
	for range 20 {
		f.Clock.Advance(time.Second)
		f.drainAll()
	}
	probes := handler.takeIDs()
	assertEqual(s, "probes", len(probes), 20)
	assertEqual(s, "distinct events probed", len(slices.Compact(sortIDs(probes))), 20)

	handler.err = nil
	f.Clock.Advance(2 * time.Second)
	s.requireNoError(f.drainInstance(s.t.Context(), 1))
	f.Advance(time.Second) // The rate ramps up.
	f.assertStates(slices.Repeat([]ops.State{ops.Done}, events)...)
}

func (s *suite) InboxDeliversWhileOtherEventsFail() {
	var good recordingHandler
	f := s.newCluster(inbox.Destination{Retry: inbox.Retry{Attempts: 100, Max: time.Second}, Handler: func(ctx context.Context, e inbox.Event) error {
		if e.Type == "bad" {
			return inbox.Unavailable(errHandler)
		}
		return good.handle(ctx, e)
	}})
	f.postEvents("bad", "x", "y", "z")
	f.drainEachSecond(4)
	f.postEvents("good", "a", "b")
	f.Drain()
	assertEqual(s, "calls while a few events fail", sortIDs(good.takeIDs()), []string{"a", "b"})

	f.postEvents("bad", newNumericIDs(7)...)
	f.drainEachSecond(4)
	assertEqual(s, "circuit breaker is open after retries", s.readDestinationState(billing).CircuitOpen, false)

	f.postEvents("bad", newNumericIDs(70)[10:]...)
	f.drainEachSecond(4)
	assertEqual(s, "circuit breaker is open", s.readDestinationState(billing).CircuitOpen, true)
	f.postEvents("good", "c")
	f.drainEachSecond(2)
	assertEqual(s, "calls within two probes", good.takeIDs(), []string{"c"})
}

func (s *suite) InboxSkipsPausedDestination() {
	var paused, other recordingHandler
	f := s.newCluster(inbox.Destination{Handler: paused.handle, OrderBy: orderByType}, inbox.Destination{Name: mailer, Handler: other.handle})
	f.Drain()
	s.requireNoError(f.Ops.Pause(s.t.Context(), billing))
	f.postEvents("order", "a", "b")
	f.drainAll()
	assertEqual(s, "calls", []int{len(paused.takeIDs()), len(other.takeIDs())}, []int{0, 2})
	s.requireNoError(f.Ops.Resume(s.t.Context(), billing))
	f.drainAll()
	assertEqual(s, "calls", paused.takeIDs(), []string{"a", "b"})
}

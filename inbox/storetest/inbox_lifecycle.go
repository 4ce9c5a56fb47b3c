package storetest

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"time"

	"github.com/go-hookwell/hookwell"
	"github.com/go-hookwell/hookwell/inbox"
	"github.com/go-hookwell/hookwell/ops"
)

func (s *suite) InboxDeduplicatesConcurrentRequests() {
	var bills, mails recordingHandler
	f := s.newCluster(inbox.Destination{Handler: bills.handle, OrderBy: orderByType}, inbox.Destination{Name: mailer, Handler: mails.handle})
	requests := make([]*http.Request, 50)
	for i := range requests {
		requests[i] = f.NewRequest(hookwell.Event{ID: "a"})
	}
	s.runConcurrently(len(requests), func(i int) error {
		w := httptest.NewRecorder()
		if f.instances[i%len(f.instances)].ServeHTTP(w, requests[i]); w.Code != http.StatusNoContent {
			return fmt.Errorf("status is %d, expected 204", w.Code)
		}
		return nil
	})
	f.drainAll()
	f.assertStates(ops.Done)
	assertEqual(s, "calls", append(bills.takeIDs(), mails.takeIDs()...), []string{"a", "a"})
}

func (s *suite) InboxPreservesSpecialBytes() {
	f := s.newCluster(
		inbox.Destination{OrderBy: orderByType, Handler: func(_ context.Context, e inbox.Event) error {
			e.Report(502, e.Body)
			return inbox.Permanent(errors.New(e.Header.Get("X-Odd")))
		}},
		inbox.Destination{Name: mailer, Handler: new(recordingHandler).handle, When: func(e inbox.Event) (bool, error) { return false, errors.New(e.ID) }},
	)
	_, err := f.Receive(s.t.Context(), f.Source, hookwell.Event{
		ID: specialBytes, Type: specialBytes, Query: specialBytes, Body: []byte(specialBytes), Header: http.Header{"X-Odd": {specialBytes}},
	})
	s.requireNoError(err)
	f.Drain()
	f.assertStates(ops.Dead)
	e := f.Event(specialBytes)
	attempt := e.Deliveries[0].Attempts[0]
	for i, got := range []string{e.EventID, e.Type, e.Query, string(e.Body), attempt.Error, attempt.Output, e.Deliveries[1].RoutingError[len("when: "):]} {
		assertEqual(s, fmt.Sprint("value ", i), got, specialBytes)
	}
}

func (s *suite) InboxReplayResetsAttemptsAndBackoff() {
	bills, mails := recordingHandler{err: errHandler}, recordingHandler{}
	f := s.newCluster(
		inbox.Destination{Handler: bills.handle, Retry: inbox.Retry{Attempts: 3, Initial: time.Minute}},
		inbox.Destination{Name: mailer, Handler: mails.handle},
	)
	f.postEvents("order", "a")
	f.Advance(7 * 24 * time.Hour)
	f.assertStates(ops.Dead)
	f.postEvents("order", "a") // A resend is a duplicate.
	f.Drain()
	assertEqual(s, "attempts", len(bills.calls), 3)

	f.replay(ops.Action{}, "a")
	f.Advance(70 * time.Second)
	assertEqual(s, "attempts after the first delay", len(bills.calls), 5)
	bills.err = nil
	f.Advance(time.Hour)
	f.assertStates(ops.Done)
	assertEqual(s, "history", len(f.Event("a").Deliveries[0].Attempts), 6)
	assertEqual(s, "the last attempt", []any{bills.calls[5].Attempt, bills.calls[5].IdempotencyKey}, []any{6, bills.calls[0].IdempotencyKey})
	assertEqual(s, "calls to the destination that had succeeded", len(mails.calls), 1)

	f.replay(ops.Action{IncludeDone: true}, "a")
	f.Drain()
	keys := map[string]bool{}
	for _, e := range append(bills.calls, mails.calls...) {
		keys[e.IdempotencyKey] = true
	}
	assertEqual(s, "idempotency keys", len(keys), 4)
}

func (s *suite) InboxReplayUsesCurrentDestinationsInOrder() {
	var (
		old, added recordingHandler
		fixed      atomic.Bool
	)
	faulty := inbox.Destination{Handler: old.handle, Types: []string{"faulty"}, When: func(inbox.Event) (bool, error) {
		if !fixed.Load() {
			return false, errHandler
		}
		return true, nil
	}}
	f := s.newCluster(faulty)
	ids := newNumericIDs(70) // More than one batch of the router.
	f.postEvents("order", ids...)
	f.postEvents("faulty", "fault")
	f.postEvents("unmatched", "unmatched")
	f.Drain()
	assertEqual(s, "states", []ops.State{f.Event("0").State, f.Event("fault").State}, []ops.State{ops.Unrouted, ops.Dead})

	fixed.Store(true)
	current := setDestinationDefaults(faulty, inbox.Destination{Name: mailer, Handler: added.handle, Types: []string{"order"}, OrderBy: orderByType})
	for _, instance := range f.instances {
		s.requireNoError(instance.Reconfigure([]*hookwell.Source{f.Source}, current, inbox.Retention{}))
	}
	f.replay(ops.Action{All: true})
	f.drainAll()
	assertEqual(s, "calls to the new destination", added.takeIDs(), ids)
	assertEqual(s, "calls to the fixed destination", old.takeIDs(), []string{"fault"})
	assertEqual(s, "states", []ops.State{f.Event("69").State, f.Event("fault").State, f.Event("unmatched").State},
		[]ops.State{ops.Done, ops.Done, ops.Unrouted})
}

func (s *suite) InboxAppliesRetention() {
	const day = 24 * time.Hour
	var handler recordingHandler
	destinations := []inbox.Destination{{Types: []string{"order"}, Handler: func(ctx context.Context, e inbox.Event) error {
		return map[string]error{"dead": inbox.Permanent(nil), "pending": errHandler, "done": handler.handle(ctx, e)}[e.ID]
	}}}
	f := s.newCluster(destinations...)
	f.postEvents("order", "done", "dead", "pending")
	f.postEvents("other", "unrouted")
	f.Drain()
	advanceAndDrain := func(d time.Duration) {
		f.Clock.Advance(d)
		f.Drain()
	}
	advanceAndDrain(30*day - time.Second)
	f.assertStates(ops.Done, ops.Dead, ops.Pending, ops.Unrouted)
	advanceAndDrain(2 * time.Second)
	f.assertStates(ops.Dead, ops.Pending, ops.Unrouted)
	advanceAndDrain(1000 * day)
	f.postEvents("order", "done")
	f.assertStates(ops.Dead, ops.Pending, ops.Unrouted)

	s.requireNoError(f.Reconfigure([]*hookwell.Source{f.Source}, destinations, inbox.Retention{Done: inbox.Forever, Dead: day, Unrouted: day, Keys: day}))
	f.Drain()
	f.postEvents("order", "pending", "done")
	advanceAndDrain(1000 * day)
	f.assertStates(ops.Pending, ops.Done)
}

package ops_test

import (
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/go-hookwell/hookwell"
	"github.com/go-hookwell/hookwell/inbox"
	"github.com/go-hookwell/hookwell/inbox/driver"
	"github.com/go-hookwell/hookwell/internal/testutil/inboxtest"
	"github.com/go-hookwell/hookwell/ops"
)

func TestStateSelectsDeliveries(t *testing.T) {
	runOnBothStores(t, func(t *testing.T, f *workerFixture) {
		f.configureDestinations(inbox.Destination{Name: "analytics"}, inbox.Destination{Name: "app"})
		inboxtest.RequireNoError(t, f.Ops.Pause(t.Context(), "app"))
		f.outcomes["analytics"] = errPermanent
		f.receiveEvents("order", "a", "b")
		f.Drain()
		inboxtest.RequireEqual(t, "pending events", f.countEvents(ops.Filter{State: ops.Pending}), 2)
		inboxtest.RequireEqual(t, "pending for analytics", f.countEvents(ops.Filter{State: ops.Pending, Destination: "analytics"}), 0)
		inboxtest.RequireEqual(t, "dead for analytics", f.countEvents(ops.Filter{State: ops.Dead, Destination: "analytics"}), 2)

		result := inboxtest.Must(f.Ops.Discard(t.Context(), ops.Filter{State: ops.Dead}, ops.Action{}))
		inboxtest.RequireEqual(t, "result", result, ops.Result{Matched: 2, Changed: 2, Deliveries: map[string]int{"analytics": 2}})
		f.expectStates("a", map[string]ops.State{"analytics": ops.Discarded, "app": ops.Pending})
		inboxtest.RequireNoError(t, f.Ops.Resume(t.Context(), "app"))
		f.expectCalls(map[string][]string{"app": {"a", "b"}})
	})
}

func TestReplayKeepsAnotherDestinationsRetryAfter(t *testing.T) {
	runOnBothStores(t, func(t *testing.T, f *workerFixture) {
		f.configureDestinations(inbox.Destination{Name: "analytics"}, inbox.Destination{Name: "app"})
		for id, filter := range map[string]ops.Filter{"a": {State: ops.Dead}, "b": {Destination: "analytics"}, "c": {IDs: []string{"c"}}} {
			f.outcomes["analytics"], f.outcomes["app"] = errPermanent, errRetryAfter
			f.receiveEvents("order", id)
			f.Drain()
			inboxtest.RequireEqual(t, "replayed deliveries", f.replayEvents(filter).Deliveries, map[string]int{"analytics": 1})
			f.expectCalls(map[string][]string{"analytics": {id}})
		}
		inboxtest.RequireEqual(t, "replayed deliveries", f.replayEvents(ops.Filter{Destination: "app"}).Deliveries, map[string]int{"app": 3})
		f.expectCalls(map[string][]string{"app": {"a", "b", "c"}})
	})
}

func TestReplayAppliesCurrentFilters(t *testing.T) {
	runOnBothStores(t, func(t *testing.T, f *workerFixture) {
		f.configureDestinations(inbox.Destination{Name: "app"})
		f.receiveEvents("ping", "done")
		f.Drain()
		f.outcomes["app"] = errPermanent
		f.receiveEvents("ping", "by type")
		f.receiveEvents("order", "by when", "fault", "kept")
		f.Drain()
		f.configureDestinations(inbox.Destination{Name: "app", Types: []string{"order"}, When: func(e inbox.Event) (bool, error) {
			if e.ID == "fault" {
				return false, errors.New("no such field")
			}
			return e.ID != "by when", nil
		}})
		inboxtest.Must(f.Ops.Replay(t.Context(), ops.Filter{}, ops.Action{All: true, IncludeDone: true}))
		f.expectCalls(map[string][]string{"app": {"kept"}})
		for id, state := range map[string]ops.State{"done": ops.Done, "by type": ops.Discarded, "by when": ops.Discarded, "fault": ops.Dead} {
			f.expectStates(id, map[string]ops.State{"app": state})
		}
		excluded := f.Event("by type").Deliveries[0]
		inboxtest.RequireEqual(t, "routing error and attempt count", []any{excluded.RoutingError, len(excluded.Attempts)}, []any{driver.ExcludedError, 1})

		f.configureDestinations(inbox.Destination{Name: "app"})
		f.replayEvents(ops.Filter{State: ops.Discarded})
		f.expectCalls(map[string][]string{"app": {"by type", "by when"}})
	})
}

func TestReplayAppliesCurrentOrderingKey(t *testing.T) {
	runOnBothStores(t, func(t *testing.T, f *workerFixture) {
		f.configureDestinations(inbox.Destination{Name: "app"})
		f.outcomes["app"] = errPermanent
		f.receiveEvents("order", "dead")
		f.Drain()
		f.configureDestinations(inbox.Destination{Name: "app", OrderBy: orderByType})
		f.outcomes["app"] = errRetryAfter
		f.receiveEvents("order", "head")
		f.Drain()
		f.replayEvents(ops.Filter{State: ops.Dead})
		f.expectCalls(map[string][]string{})
		f.Advance(2 * time.Hour)
		inboxtest.RequireEqual(t, "calls", f.calls["app"], []string{"head", "dead"})
	})
}

func TestReplaySupersedesOldDebouncedEvent(t *testing.T) {
	runOnBothStores(t, func(_ *testing.T, f *workerFixture) {
		f.configureDestinations(inbox.Destination{Name: "app", OrderBy: orderByType, Debounce: time.Second})
		f.outcomes["app"] = errPermanent
		for _, event := range [][2]string{{"x", "old"}, {"x", "named"}, {"y", "older"}, {"y", "newest"}, {"z", "only"}} {
			f.receiveEvents(event[0], event[1])
			f.Advance(time.Minute)
		}
		clear(f.outcomes)
		f.receiveEvents("x", "new")
		f.Advance(time.Minute)

		f.replayEvents(ops.Filter{IDs: []string{"named"}})
		f.replayEvents(ops.Filter{State: ops.Dead})
		f.expectCalls(map[string][]string{"app": {"named", "newest", "only"}})
		for _, id := range []string{"old", "older"} {
			f.expectStates(id, map[string]ops.State{"app": ops.Superseded})
		}
	})
}

func TestReplayOffersEventsOnlyToTheSelectedDestination(t *testing.T) {
	runOnBothStores(t, func(t *testing.T, f *workerFixture) {
		app := inbox.Destination{Name: "app", Types: []string{"order"}}
		f.configureDestinations(app)
		f.outcomes["app"] = errPermanent
		f.receiveEvents("order", "dead")
		f.receiveEvents("refund", "unrouted")
		f.receiveEvents("ping", "excluded")
		inboxtest.Must(f.Receive(t.Context(), f.sources[1], hookwell.Event{ID: "other source", Type: "order"}))
		f.Drain()

		// The operator's configuration has the destination before the worker's does.
		f.routes.Destinations["added"] = "shop"
		inboxtest.RequireEqual(t, "result", f.replayEvents(ops.Filter{Destination: "added"}), ops.Result{Matched: 4, Rerouted: 4, Offered: 4, Deliveries: map[string]int{}})
		f.expectCalls(map[string][]string{})

		f.configureDestinations(app, inbox.Destination{Name: "added", Types: []string{"order", "refund"}, OrderBy: inbox.InOrder}, inbox.Destination{Name: "unselected"})
		f.expectCalls(map[string][]string{"added": {"dead", "unrouted"}})
		f.expectStates("dead", map[string]ops.State{"app": ops.Dead, "added": ops.Done})
		inboxtest.RequireEqual(t, "unrouted events", f.countEvents(ops.Filter{State: ops.Unrouted}), 2)
		inboxtest.RequireEqual(t, "pending events", f.countEvents(ops.Filter{State: ops.Pending}), 0)

		f.replayEvents(ops.Filter{State: ops.Dead})
		f.expectCalls(map[string][]string{"app": {"dead"}})
	})
}

func TestReplayCountsTheDeliveriesOfAddedDestinations(t *testing.T) {
	runOnBothStores(t, func(t *testing.T, f *workerFixture) {
		app := inbox.Destination{Name: "app", Types: []string{"order"}}
		f.configureDestinations(app)
		f.receiveEvents("order", "a")
		f.receiveEvents("refund", "b")
		f.receiveEvents("ping", "c")
		inboxtest.Must(f.Receive(t.Context(), f.sources[1], hookwell.Event{ID: "other source", Type: "order"}))
		f.Drain()
		destinations := []inbox.Destination{app, {Name: "first", Types: []string{"order", "refund"}}, {Name: "second", Types: []string{"order", "ping"}}}
		f.configureDestinations(destinations...)
		f.routes.NewMatcher = func(name string) (ops.Matcher, error) {
			d := destinations[slices.IndexFunc(destinations, func(d inbox.Destination) bool { return d.Name == name })]
			return func(e hookwell.Event) (bool, error) {
				match, err := d.Match(inbox.Event{Event: e})
				return match.Selected, err
			}, nil
		}
		inboxtest.RequireEqual(t, "result", f.replayEvents(ops.Filter{Destination: "first"}), ops.Result{Matched: 2, Changed: 2, Deliveries: map[string]int{"first": 2}})
		f.expectCalls(map[string][]string{"first": {"a", "b"}})
		inboxtest.RequireEqual(t, "result", f.replayEvents(ops.Filter{Source: "shop"}), ops.Result{Matched: 3, Changed: 2, Deliveries: map[string]int{"second": 2}})
		f.expectCalls(map[string][]string{"second": {"a", "c"}})
	})
}

func TestReplayInProgressSurvivesExportAndImport(t *testing.T) {
	runOnBothStores(t, func(t *testing.T, target *workerFixture) {
		origin := newWorkerFixture(t, newMemoryStore(t))
		origin.configureDestinations(inbox.Destination{Name: "app"}, inbox.Destination{Name: "ordered", OrderBy: inbox.InOrder})
		origin.outcomes["app"], origin.outcomes["ordered"] = errPermanent, errPermanent
		origin.receiveEvents("order", "a")
		origin.receiveEvents("ping", "b")
		origin.Drain()
		origin.replayEvents(ops.Filter{State: ops.Dead})
		var export bytes.Buffer
		inboxtest.Must(origin.Ops.Export(t.Context(), &export, ops.Filter{}, nil))
		inboxtest.Must(target.Ops.Import(t.Context(), &export, nil))
		target.configureDestinations(inbox.Destination{Name: "app"}, inbox.Destination{Name: "ordered", OrderBy: inbox.InOrder, Types: []string{"order"}})
		target.expectCalls(map[string][]string{"app": {"a", "b"}, "ordered": {"a"}})
	})
}

func TestPlanExcludesChangesAfterDryRun(t *testing.T) {
	runOnBothStores(t, func(t *testing.T, f *workerFixture) {
		f.configureDestinations(inbox.Destination{Name: "analytics"}, inbox.Destination{Name: "app"})
		inboxtest.RequireNoError(t, f.Ops.Pause(t.Context(), "app"))
		f.outcomes["analytics"], f.outcomes["app"] = errPermanent, errPermanent
		f.receiveEvents("order", "a")
		f.Drain()
		filter, plan := ops.Filter{State: ops.Dead}, new(ops.Plan)
		planned := inboxtest.Must(f.Ops.Discard(t.Context(), filter, ops.Action{DryRun: true, Plan: plan}))

		inboxtest.RequireNoError(t, f.Ops.Resume(t.Context(), "app"))
		f.receiveEvents("order", "b")
		f.Drain()
		inboxtest.RequireEqual(t, "deliveries", inboxtest.Must(f.Ops.Discard(t.Context(), filter, ops.Action{Plan: plan})).Deliveries, planned.Deliveries)
		f.expectStates("a", map[string]ops.State{"analytics": ops.Discarded, "app": ops.Dead})
		f.expectStates("b", map[string]ops.State{"analytics": ops.Dead, "app": ops.Dead})
	})
}

func TestUnknownDestinationErrorIsBounded(t *testing.T) {
	runOnBothStores(t, func(t *testing.T, f *workerFixture) {
		f.configureDestinations(inbox.Destination{Name: "analytics"})
		f.receiveEvents("order", "a")
		for i := range 5000 {
			f.routes.Destinations[fmt.Sprint("customer-", i)] = "shop"
		}
		for _, name := range []string{"analytcs", "@shop", "@@analytics", "a\x00\xff"} {
			_, err := f.Ops.Replay(t.Context(), ops.Filter{Destination: name}, ops.Action{})
			inboxtest.RequireErrorIs(t, err, ops.ErrNotFound, "no destination is named")
			if length := len(err.Error()); length > 1000 {
				t.Errorf("the error has %d bytes, expected at most 1000", length)
			}
		}
		inboxtest.RequireErrorIs(t, f.Ops.Pause(t.Context(), "analytcs"), ops.ErrNotFound, `did you mean "analytics"`)
		f.expectStates("a", map[string]ops.State{"analytics": ops.Pending})
	})
}

func TestGetReportsWaitReason(t *testing.T) {
	runOnBothStores(t, func(t *testing.T, f *workerFixture) {
		destinations := []inbox.Destination{
			{Name: "paused"}, {Name: "routing"}, {Name: "retry"}, {Name: "ordering_key", OrderBy: inbox.InOrder},
			{Name: "debounce", OrderBy: inbox.InOrder, Debounce: time.Hour}, {Name: "circuit_open", Concurrency: 1},
			{Name: "rate_limit", Rate: inbox.Rate{N: 1, Per: time.Hour}},
		}
		f.configureDestinations(append(destinations, inbox.Destination{Name: "removed"})...)
		inboxtest.RequireNoError(t, f.Ops.Pause(t.Context(), "paused"))
		maps.Copy(f.outcomes, map[string]error{
			"routing": errPermanent, "retry": errRetryAfter, "ordering_key": errRetryAfter, "removed": errRetryAfter,
			"circuit_open": inbox.Unavailable(errors.New("connection refused")),
		})
		f.receiveEvents("order", strings.Split("abcdefghijkl", "")...)
		f.Drain()
		f.configureDestinations(destinations...)
		f.replayEvents(ops.Filter{State: ops.Dead})
		deliveries := inboxtest.Must(f.Ops.Get(t.Context(), "l")).Deliveries
		inboxtest.RequireEqual(t, "delivery count", len(deliveries), len(destinations)+1)
		for _, d := range deliveries {
			inboxtest.RequireEqual(t, "wait reason", string(d.WaitReason), d.Destination)
		}
		f.receiveEvents("order", "new")
		newEvents := inboxtest.Must(f.Ops.Get(t.Context(), "new")).Deliveries
		inboxtest.RequireEqual(t, "wait reason", newEvents[len(newEvents)-1].WaitReason, ops.WaitWorker)
	})
}

func TestTailShowsEventPerDelivery(t *testing.T) {
	t.Parallel()
	for state, outcome := range map[ops.State]error{ops.Dead: errPermanent, ops.Done: nil} {
		f := newWorkerFixture(t, newMemoryStore(t))
		f.configureDestinations(inbox.Destination{Name: "analytics"}, inbox.Destination{Name: "app"}, inbox.Destination{Name: "mailer"})
		inboxtest.RequireNoError(t, errors.Join(f.Ops.Pause(t.Context(), "app"), f.Ops.Pause(t.Context(), "mailer")))
		f.outcomes["analytics"], f.outcomes["app"] = outcome, outcome
		f.receiveEvents("order", "a")
		f.Drain()
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		var appStates []ops.State
		err := f.Ops.Tail(ctx, ops.Filter{State: state}, 1, func(events []ops.Summary) error {
			if appStates = append(appStates, events[0].Destinations["app"]); len(appStates) == 2 {
				cancel()
			}
			inboxtest.RequireNoError(t, f.Ops.Resume(t.Context(), "app"))
			f.Drain()
			return nil
		})
		cancel()
		inboxtest.RequireErrorIs(t, err, context.Canceled, "")
		inboxtest.RequireEqual(t, "states of app", appStates, []ops.State{ops.Pending, state})
	}
}

func TestSearchReadsDecodedFields(t *testing.T) {
	var compressed bytes.Buffer
	writer := gzip.NewWriter(&compressed)
	inboxtest.Must(writer.Write([]byte(`{"padding":"` + strings.Repeat("Zoë & c", 50) + `","name":"Zoë & co"}`)))
	inboxtest.RequireNoError(t, writer.Close())
	const form = "application/x-www-form-urlencoded"
	events := []hookwell.Event{
		{ID: "escaped", Body: []byte(`{"name":"Zo\u00eb \u0026 co"}`)},
		{ID: "form", Header: http.Header{"Content-Type": {form}}, Body: []byte("name=Zo%C3%AB+%26+co")},
		{ID: "gzip", Header: http.Header{"Content-Encoding": {"gzip"}}, Body: compressed.Bytes()},
		{ID: "charset", Header: http.Header{"Content-Type": {form + "; charset=iso-8859-1"}}, Body: []byte("name=Zo%EB+%26+co")},
		{ID: "multipart", Header: http.Header{"Content-Type": {"multipart/form-data; boundary=b"}},
			Body: []byte("--b\r\nContent-Disposition: form-data; name=\"name\"\r\nContent-Type: text/plain; charset=iso-8859-1\r\n\r\nZo\xeb & co\r\n--b--\r\n")},
		{ID: "plain", Body: []byte("Zoë & co")},
	}
	runOnBothStores(t, func(t *testing.T, f *workerFixture) {
		for _, e := range append(events, hookwell.Event{ID: "other", Body: []byte(`{"name":"Zo\u00eb"}`)}) {
			inboxtest.Must(f.Receive(t.Context(), f.sources[0], e))
			inboxtest.RequireEqual(t, "whether "+e.ID+" matches", f.countEvents(ops.Filter{IDs: []string{e.ID}, Text: "Zoë & co"}) == 1, e.ID != "other")
		}
	})
}

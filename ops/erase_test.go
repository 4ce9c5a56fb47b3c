package ops_test

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/hex"
	"errors"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/go-hookwell/hookwell"
	"github.com/go-hookwell/hookwell/hookwelltest"
	"github.com/go-hookwell/hookwell/inbox"
	"github.com/go-hookwell/hookwell/inbox/driver"
	"github.com/go-hookwell/hookwell/internal/testutil/inboxtest"
	"github.com/go-hookwell/hookwell/internal/testutil/pgtest"
	"github.com/go-hookwell/hookwell/ops"
	"github.com/go-hookwell/hookwell/postgres"
	"github.com/go-hookwell/hookwell/sqlite"
)

// runWithRawContents gives test each store, and a function that searches its files or its pg_dump.
func runWithRawContents(t *testing.T, test func(t *testing.T, store driver.Store, isStored func(text string) bool)) {
	t.Parallel()
	t.Run("SQLite", func(t *testing.T) {
		path := filepath.Join(t.TempDir(), "inbox.db")
		store := inboxtest.Must(sqlite.Open(t.Context(), path))
		t.Cleanup(func() { inboxtest.RequireNoError(t, store.Close()) })
		test(t, store, func(text string) bool {
			return bytes.Contains(append(inboxtest.Must(os.ReadFile(path)), inboxtest.Must(os.ReadFile(path+"-wal"))...), []byte(text))
		})
	})
	t.Run("PostgreSQL", func(t *testing.T) {
		url := pgtest.URL(t)
		store := inboxtest.Must(postgres.Open(t.Context(), url))
		t.Cleanup(func() { inboxtest.RequireNoError(t, store.Close()) })
		test(t, store, func(text string) bool {
			dump := string(pgtest.Dump(t, url))
			return strings.Contains(dump, text) || strings.Contains(dump, hex.EncodeToString([]byte(text)))
		})
	})
}

// newMarkedBody surrounds marker with random bytes, so that compression leaves it intact.
func newMarkedBody(marker string, size int) []byte {
	body := make([]byte, size)
	rand.Read(body)
	copy(body[size/2:], marker)
	return body
}

func TestEraseRemovesEveryCopy(t *testing.T) {
	if testing.Short() {
		t.Skip("this is slow under the race detector")
	}
	runWithRawContents(t, func(t *testing.T, store driver.Store, isStored func(string) bool) {
		ctx, f := t.Context(), inboxtest.New(t, inbox.Config{Store: store})
		markers := map[string]string{}
		for _, field := range []string{"body", "header", "query", "error", "output", "routing error", "other event"} {
			markers[field] = rand.Text()
		}
		var attemptCount atomic.Int32
		newHandler := func(outcome error) inbox.Handler {
			return func(_ context.Context, e inbox.Event) error {
				if e.ID == "kept" {
					return nil
				}
				attemptCount.Add(1)
				e.Report(500, []byte(markers["output"]))
				return outcome
			}
		}
		inboxtest.RequireNoError(t, f.Reconfigure([]*hookwell.Source{f.Source}, f.WithDefaults(
			inbox.Destination{Name: "done", Handler: newHandler(nil)},
			inbox.Destination{Name: "dead", Handler: newHandler(inbox.Permanent(errors.New(markers["error"])))},
			inbox.Destination{Name: "retrying", Handler: newHandler(inbox.RetryAfter(time.Hour, errors.New(markers["error"]))), OrderBy: orderByType},
			inbox.Destination{Name: "unroutable", Types: []string{"paid"}, Handler: newHandler(nil), OrderBy: func(e inbox.Event) (string, error) {
				if e.ID == "kept" {
					return "", nil
				}
				return "", errors.New(markers["routing error"])
			}},
		), inbox.Retention{}))
		var exported bytes.Buffer
		for id, size := range map[string]int{"small": 200, "large": 100_000, "": 3000} {
			inboxtest.Must(f.Receive(ctx, f.Source, hookwell.Event{
				ID: id, Type: "paid", Body: newMarkedBody(markers["body"], size), Query: markers["query"], Header: map[string][]string{"X-Name": {markers["header"]}},
			}))
		}
		f.Clock.Advance(time.Second)
		inboxtest.Must(f.Receive(ctx, f.Source, hookwell.Event{ID: "kept", Type: "paid", Body: newMarkedBody(markers["other event"], 200)}))
		f.Drain()
		inboxtest.Must(f.Ops.Export(ctx, &exported, ops.Filter{}, nil))

		filter := ops.Filter{Text: markers["body"]}
		_, err := f.Ops.Erase(ctx, ops.Filter{}, ops.Action{})
		inboxtest.RequireErrorIs(t, err, ops.ErrInvalid, "Action.All")
		planned := inboxtest.Must(f.Ops.Erase(ctx, filter, ops.Action{DryRun: true}))
		for field, marker := range markers {
			inboxtest.RequireEqual(t, field+" is stored after the dry run", isStored(marker), true)
		}
		expected := ops.Result{Matched: 3, Changed: 3, Deliveries: map[string]int{"dead": 3, "retrying": 3, "unroutable": 3}}
		inboxtest.RequireEqual(t, "result", inboxtest.Must(f.Ops.Erase(ctx, filter, ops.Action{})), expected)
		planned.Newest = ""
		inboxtest.RequireEqual(t, "dry run", planned, expected)

		attemptCount.Store(0)
		inboxtest.RequireEqual(t, "a resend is new", inboxtest.Must(f.Receive(ctx, f.Source, hookwell.Event{ID: "small", Type: "paid", Body: newMarkedBody(markers["body"], 200)})), false)
		inboxtest.RequireEqual(t, "replayed events", inboxtest.Must(f.Ops.Replay(ctx, ops.Filter{IDs: []string{"small"}}, ops.Action{IncludeDone: true})).Changed, 0)
		inboxtest.Must(f.Ops.Import(ctx, &exported, nil))
		f.Clock.Advance(2 * time.Hour)
		f.Drain()
		inboxtest.RequireEqual(t, "attempts after the erasure", attemptCount.Load(), 0)
		for field, marker := range markers {
			inboxtest.RequireEqual(t, field+" is stored", isStored(marker), field == "other event")
		}
		inboxtest.RequireEqual(t, "state of the next event with the ordering key", inboxtest.Must(f.Ops.Get(ctx, "kept")).State, ops.Done)
		records := inboxtest.Must(store.ListAuditRecords(ctx, driver.AuditQuery{Action: string(ops.AuditErase), BeforeID: 1<<63 - 1, Limit: 10}))
		inboxtest.RequireEqual(t, "audit records", len(records), 1)

		exported.Reset()
		inboxtest.Must(f.Ops.Export(ctx, &exported, ops.Filter{}, nil))
		copied := ops.New(hookwelltest.NewStore(t))
		inboxtest.Must(copied.Import(ctx, &exported, nil))
		for _, o := range []*ops.Ops{f.Ops, copied} {
			e := inboxtest.Must(o.Get(ctx, "small"))
			inboxtest.RequireEqual(t, "Erased, Damaged and len(Body)", []any{e.Erased, e.Damaged, len(e.Body)}, []any{true, false, 0})
			inboxtest.RequireEqual(t, "Summary.Erased", inboxtest.Must(o.Resolve(ctx, "", "small")).Erased, true)
			inboxtest.RequireEqual(t, "states", e.Destinations,
				map[string]ops.State{"done": ops.Done, "dead": ops.Discarded, "retrying": ops.Discarded, "unroutable": ops.Discarded})
		}
	})
}

func TestEraseDropsResultOfAttemptInFlight(t *testing.T) {
	runWithRawContents(t, func(t *testing.T, store driver.Store, isStored func(string) bool) {
		ctx, marker := t.Context(), rand.Text()
		started, release := make(chan string, 8), make(chan struct{})
		handler := func(_ context.Context, e inbox.Event) error {
			started <- e.Destination + " " + e.ID
			if e.ID != "erased" {
				return nil
			}
			<-release
			e.Report(500, e.Body)
			return errors.New(string(e.Body))
		}
		f := inboxtest.New(t, inbox.Config{Store: store, Lease: time.Hour, Destinations: []inbox.Destination{
			{Name: "ordered", Handler: handler, OrderBy: orderByType}, {Name: "unordered", Handler: handler},
		}})
		stop := f.StartWorker()
		inboxtest.Must(f.Receive(ctx, f.Source, hookwell.Event{ID: "erased", Type: "paid", Body: newMarkedBody(marker, 200)}))
		_, _ = <-started, <-started
		inboxtest.Must(f.Ops.Erase(ctx, ops.Filter{IDs: []string{"erased"}}, ops.Action{}))
		inboxtest.Must(f.Receive(ctx, f.Source, hookwell.Event{ID: "next", Type: "paid", Body: []byte("{}")}))
		inboxtest.RequireEqual(t, "next attempt", <-started, "unordered next")
		close(release)
		inboxtest.RequireNoError(t, stop())
		inboxtest.RequireEqual(t, "attempts started beside the ordered one", len(started), 0)

		f.Clock.Advance(2 * time.Hour)
		f.Drain()
		inboxtest.RequireEqual(t, "attempt after the lease expired", <-started, "ordered next")
		inboxtest.RequireEqual(t, "the marker is stored", isStored(marker), false)
		for _, d := range inboxtest.Must(f.Ops.Get(ctx, "erased")).Deliveries {
			if d.State != ops.Discarded || len(d.Attempts) != 1 || !strings.Contains(d.Attempts[0].Error, "erased during this attempt") {
				t.Errorf("got %+v, expected a discarded delivery with one revoked attempt", d)
			}
		}
	})
}

// blockingLoadStore delays the response of LoadEvents, so that a worker has a claim and a copy of its event.
type blockingLoadStore struct {
	driver.Store
	afterLoad func()
}

func (s blockingLoadStore) LoadEvents(ctx context.Context, ids []driver.EventID) (map[driver.EventID]*driver.Event, error) {
	defer s.afterLoad()
	return s.Store.LoadEvents(ctx, ids)
}

func TestEraseStopsClaimedDeliveryThatHasNotStarted(t *testing.T) {
	t.Parallel()
	var attemptCount, loadCount atomic.Int32
	destinations := []inbox.Destination{{Handler: func(context.Context, inbox.Event) error { attemptCount.Add(1); return nil }}}
	f := inboxtest.New(t, inbox.Config{Destinations: destinations})
	f.Send(hookwell.Event{ID: "erased", Body: []byte("{}")})
	f.NewPeer(inbox.Config{Destinations: destinations, Lease: time.Hour, Store: blockingLoadStore{f.Store, func() {
		loadCount.Add(1)
		inboxtest.Must(f.Ops.Erase(t.Context(), ops.Filter{}, ops.Action{All: true}))
	}}}).Drain()
	inboxtest.RequireEqual(t, "loads and attempts", []int32{loadCount.Load(), attemptCount.Load()}, []int32{1, 0})
}

func TestEraseAfterDelivery(t *testing.T) {
	runWithRawContents(t, func(t *testing.T, store driver.Store, _ func(string) bool) {
		newSources := func(erases bool) []*hookwell.Source {
			return []*hookwell.Source{
				hookwelltest.NewSource(t, hookwell.SourceConfig{Name: "shop", Scheme: "standard", EraseAfterDelivery: erases}),
				hookwelltest.NewSource(t, hookwell.SourceConfig{Name: "bank", Scheme: "standard"}),
			}
		}
		destinations := []inbox.Destination{
			{Name: "app", Types: []string{"paid", "failing"}, Handler: inboxtest.NewHandler(nil)},
			{Name: "mailer", Types: []string{"failing"}, Handler: inboxtest.NewHandler(errPermanent)},
			{Name: "ledger", Source: "bank", Handler: inboxtest.NewHandler(nil)},
		}
		// This instance delivers without erasing, as one that crashes does.
		sources := newSources(false)
		f := inboxtest.New(t, inbox.Config{Store: store, Sources: sources, Destinations: destinations})
		for id, eventType := range map[string]string{"before": "paid", "dead": "failing", "unrouted": "ping"} {
			f.Send(hookwell.Event{ID: id, Type: eventType, Body: []byte(`{"type":"` + eventType + `"}`)})
		}
		f.Post(sources[1], hookwell.Event{ID: "other", Body: []byte("{}")})
		f.Drain()
		isErased := func(id string) bool { return inboxtest.Must(f.Ops.Get(t.Context(), id)).Erased }
		inboxtest.RequireEqual(t, "erased without the option", isErased("before"), false)

		peer := f.NewPeer(inbox.Config{Sources: newSources(true), Destinations: destinations})
		peer.StartWorker()
		inboxtest.WaitUntil(t, "the sweep erases the earlier event", func() bool { return isErased("before") })
		peer.Send(hookwell.Event{ID: "after", Body: []byte(`{"type":"paid"}`)})
		inboxtest.WaitUntil(t, "the new event is erased", func() bool { return isErased("after") })
		inboxtest.RequireEqual(t, "state", inboxtest.Must(f.Ops.Get(t.Context(), "after")).State, ops.Done)
		for _, id := range []string{"dead", "unrouted", "other"} {
			inboxtest.RequireEqual(t, id+" is erased", isErased(id), false)
		}
	})
}

func TestEraseWhileAttemptsFailAndRetry(t *testing.T) {
	runWithRawContents(t, func(t *testing.T, store driver.Store, isStored func(string) bool) {
		ctx, marker := t.Context(), rand.Text()
		var attemptCount atomic.Int32
		handler := func(_ context.Context, e inbox.Event) error {
			attemptCount.Add(1)
			e.Report(500, e.Body)
			return inbox.RetryAfter(time.Millisecond, errors.New(string(e.Body)))
		}
		retry := inbox.Retry{Attempts: 100_000, Initial: time.Millisecond, Max: time.Millisecond}
		config := inbox.Config{Store: store, Clock: inboxtest.SystemClock{}, Lease: 2 * time.Second, Destinations: []inbox.Destination{
			{Name: "ordered", Handler: handler, Retry: retry, OrderBy: orderByType}, {Name: "unordered", Handler: handler, Retry: retry},
		}}
		f := inboxtest.New(t, config)
		for i := range 40 {
			inboxtest.Must(f.Receive(ctx, f.Source, hookwell.Event{ID: strconv.Itoa(i), Type: strconv.Itoa(i % 8), Body: newMarkedBody(marker, 200)}))
		}
		stop, stopPeer := f.StartWorker(), f.NewPeer(config).StartWorker()
		inboxtest.WaitUntil(t, "attempts are retried", func() bool { return attemptCount.Load() > 100 })
		inboxtest.RequireEqual(t, "erased events", inboxtest.Must(f.Ops.Erase(ctx, ops.Filter{Text: marker}, ops.Action{})).Changed, 40)
		countAtErasure := attemptCount.Load()
		inboxtest.WaitUntil(t, "nothing is pending", func() bool { return inboxtest.Must(f.Ops.Count(ctx, ops.Filter{State: ops.Pending}, 0)).Events == 0 })
		inboxtest.RequireNoError(t, errors.Join(stop(), stopPeer()))
		inboxtest.RequireEqual(t, "attempts", attemptCount.Load(), countAtErasure)
		inboxtest.RequireEqual(t, "the marker is stored", isStored(marker), false)
		inboxtest.RequireEqual(t, "dead events", inboxtest.Must(f.Ops.Count(ctx, ops.Filter{State: ops.Dead}, 0)).Events, 0)
	})
}

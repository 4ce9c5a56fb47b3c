package ops_test

import (
	"fmt"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/go-hookwell/hookwell"
	"github.com/go-hookwell/hookwell/hookwelltest"
	"github.com/go-hookwell/hookwell/inbox"
	"github.com/go-hookwell/hookwell/inbox/driver"
	"github.com/go-hookwell/hookwell/internal/payload"
	"github.com/go-hookwell/hookwell/internal/testutil/inboxtest"
	"github.com/go-hookwell/hookwell/internal/testutil/pgtest"
	"github.com/go-hookwell/hookwell/ops"
	"github.com/go-hookwell/hookwell/postgres"
)

// manualFixture is an inbox whose worker never runs, so that a test sets each attempt's result.
// Its destination billing matches the invoices of shop, ordered by their X-Key header if they have one.
type manualFixture struct {
	*inboxtest.Fixture
	*ops.Ops
	sources map[string]*hookwell.Source
}

func newMemoryStore(t *testing.T) driver.Store { return hookwelltest.NewStore(t) }

func newPostgresStore(t *testing.T) driver.Store {
	store := inboxtest.Must(postgres.Open(t.Context(), pgtest.URL(t)))
	t.Cleanup(func() { inboxtest.RequireNoError(t, store.Close()) })
	return store
}

// newSources returns the sources shop and bank.
func newSources(t *testing.T) (sources []*hookwell.Source) {
	for _, name := range []string{"shop", "bank"} {
		sources = append(sources, hookwelltest.NewSource(t, hookwell.SourceConfig{Name: name, Scheme: "standard"}))
	}
	return sources
}

func newManualFixture(t *testing.T, store driver.Store, options ...ops.Option) *manualFixture {
	sources := newSources(t)
	base := inboxtest.New(t, inbox.Config{Store: store, Sources: sources, Destinations: []inbox.Destination{{
		Name: "billing", Types: []string{"invoice.*"}, Handler: inboxtest.NewHandler(nil),
		OrderBy: func(e inbox.Event) (string, error) { return e.Header.Get("X-Key"), nil },
	}}})
	return &manualFixture{
		Fixture: base, Ops: ops.New(store, append(options, ops.WithClock(base.Clock))...),
		sources: map[string]*hookwell.Source{"shop": sources[0], "bank": sources[1]},
	}
}

// receiveEvent stores an event a second after the one before.
func (f *manualFixture) receiveEvent(source string, e hookwell.Event) (isNew bool) {
	f.Clock.Advance(time.Second)
	return inboxtest.Must(f.Receive(f.T.Context(), f.sources[source], e))
}

func newInvoice(id string) hookwell.Event {
	return hookwell.Event{ID: id, Type: "invoice.paid", Body: []byte("body of " + id)}
}

func (f *manualFixture) receiveInvoices(ids ...string) {
	for _, id := range ids {
		f.receiveEvent("shop", newInvoice(id))
	}
}

// appendDeadEvents stores n dead events in one commit, whose IDs and bodies are their indexes.
func (f *manualFixture) appendDeadEvents(n int) {
	records := make([]driver.Record, n)
	for i := range records {
		e := payload.Pack(hookwell.Event{Source: "shop", ID: strconv.Itoa(i), Body: fmt.Appendf(nil, "<%d>", i)}, "")
		records[i] = driver.Record{Event: &e, Deliveries: []driver.NewDelivery{{Destination: "billing", State: driver.Dead}}}
	}
	inboxtest.Must(f.Store.Append(f.T.Context(), f.Clock.Now(), records))
}

func (f *manualFixture) claimBilling(limit int) []driver.Claim {
	return f.claimDeliveries("billing", limit)
}

func (f *manualFixture) claimDeliveries(destination string, limit int) []driver.Claim {
	request := driver.ClaimRequest{Destination: destination, Max: limit, Sweep: true, MaxDelay: time.Hour, ClaimLimit: func(_ *driver.DestinationState, candidates []driver.Claim) int { return len(candidates) }}
	return inboxtest.Must(f.Store.Work(f.T.Context(), driver.WorkRequest{Now: f.Clock.Now(), Token: 1, Lease: time.Hour, ClaimRequests: []driver.ClaimRequest{request}})).ClaimResults[0].Claims
}

// replayAndRoute also does the router's work for billing, which keeps each delivery's ordering key.
func (f *manualFixture) replayAndRoute(ids ...string) {
	ctx := f.T.Context()
	inboxtest.Must(f.Replay(ctx, ops.Filter{IDs: ids}, ops.Action{}))
	var routings []driver.Routing
	for _, c := range f.claimDeliveries(driver.DestinationRouter("billing"), len(ids)) {
		deliveries := inboxtest.Must(f.Store.Load(ctx, []driver.EventID{c.Lease.Event}))[0].Deliveries
		route := driver.NewDelivery{Destination: "billing", State: driver.Ready, OrderingKeyHash: deliveries[len(deliveries)-1].OrderingKeyHash}
		routings = append(routings, driver.Routing{Lease: c.Lease, Deliveries: []driver.NewDelivery{route}})
	}
	inboxtest.RequireNoError(f.T, f.Store.Reroute(ctx, f.Clock.Now(), routings))
}

// runAttempt ends billing's next delivery in a state, and returns the provider's ID.
func (f *manualFixture) runAttempt(state driver.State) string {
	claims := f.claimBilling(1)
	if len(claims) == 0 {
		return ""
	}
	a := &driver.Attempt{Number: claims[0].Attempt, At: f.Clock.Now(), Duration: time.Second, Status: 200}
	if state != driver.Done {
		a.Status, a.Error, a.Output = 500, "it failed", "\xff\x00"
	}
	inboxtest.Must(f.Store.Work(f.T.Context(), driver.WorkRequest{Now: f.Clock.Now(), Token: 1, Results: []driver.Result{
		{Lease: claims[0].Lease, State: state, Delay: time.Minute, Attempt: a},
	}}))
	id := claims[0].Lease.Event
	return inboxtest.Must(f.Store.LoadEvents(f.T.Context(), []driver.EventID{id}))[id].ProviderID
}

// listEventIDs follows the pages, and joins the provider's IDs.
func (f *manualFixture) listEventIDs(filter ops.Filter, p ops.Paging) string {
	var ids []string
	for {
		page := inboxtest.Must(f.List(f.T.Context(), filter, p))
		for _, e := range page.Events {
			ids = append(ids, e.EventID)
		}
		if p.Cursor = page.Next; page.Next == "" {
			return strings.Join(ids, " ")
		}
	}
}

func (f *manualFixture) getEvent(id string) *ops.Detail {
	return inboxtest.Must(f.Get(f.T.Context(), id))
}

func (f *manualFixture) pruneDone() {
	inboxtest.Must(f.Store.PruneEvents(f.T.Context(), 0, map[driver.State]driver.EventID{driver.Done: 1 << 62}, 1000))
}

package ops_test

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/go-hookwell/hookwell"
	"github.com/go-hookwell/hookwell/inbox/driver"
	"github.com/go-hookwell/hookwell/internal/testutil/inboxtest"
	"github.com/go-hookwell/hookwell/ops"
)

func TestListFiltersAndPages(t *testing.T) {
	f := newManualFixture(t, newMemoryStore(t))
	f.receiveInvoices("a", "b", "c")
	f.receiveEvent("shop", hookwell.Event{ID: "d", Type: "ping"})
	f.receiveEvent("bank", hookwell.Event{ID: "a", Type: "invoice.sent"})
	f.runAttempt(driver.Done)
	f.runAttempt(driver.Dead)
	b, c := f.getEvent("b"), f.getEvent("c")
	for _, tt := range []struct {
		filter   ops.Filter
		expected string
	}{
		{ops.Filter{}, "a d c b a"},
		{ops.Filter{Source: "shop"}, "d c b a"},
		{ops.Filter{Type: "invoice.*"}, "a c b a"},
		{ops.Filter{Type: "invoice"}, ""},
		{ops.Filter{State: ops.Pending}, "c"},
		{ops.Filter{State: ops.Unrouted, Source: "shop"}, "d"},
		{ops.Filter{Since: b.ReceivedAt, Until: c.ReceivedAt.Add(time.Second)}, "c b"},
		{ops.Filter{DownTo: b.ID, UpTo: c.ID}, "c b"},
		{ops.Filter{IDs: []string{"a", b.ID, "b", "absent"}}, "a b a"},
		{ops.Filter{IDs: []string{"absent"}}, ""},
		{ops.Filter{Text: "of b"}, "b"},
		{ops.Filter{Text: "body", State: ops.Done}, "a"},
	} {
		expected := strings.Fields(tt.expected)
		inboxtest.RequireEqual(t, fmt.Sprintf("count of %+v", tt.filter), inboxtest.Must(f.Count(t.Context(), tt.filter, 0)).Events, len(expected))
		for _, oldestFirst := range []bool{false, true} {
			for limit := range 3 {
				got := f.listEventIDs(tt.filter, ops.Paging{Limit: limit, OldestFirst: oldestFirst})
				inboxtest.RequireEqual(t, fmt.Sprintf("%+v by %d", tt.filter, limit), got, strings.Join(expected, " "))
			}
			slices.Reverse(expected)
		}
	}
	inboxtest.RequireEqual(t, "cursor of a full last page", inboxtest.Must(f.List(t.Context(), ops.Filter{}, ops.Paging{Limit: 5})).Next, "")
	inboxtest.RequireEqual(t, "capped count", inboxtest.Must(f.Count(t.Context(), ops.Filter{UpTo: c.ID}, 2)), ops.Count{Events: 2, Capped: true, Oldest: b.ID, Newest: c.ID})
	inboxtest.RequireEqual(t, "count at its cap", inboxtest.Must(f.Count(t.Context(), ops.Filter{}, 5)).Capped, false)
	inboxtest.RequireEqual(t, "kinds", inboxtest.Must(f.Kinds(t.Context())), []ops.Kind{{"bank", "invoice.sent"}, {"shop", "invoice.paid"}, {"shop", "ping"}})
}

func TestListRejectsInvalidArguments(t *testing.T) {
	f := newManualFixture(t, newMemoryStore(t))
	for text, filter := range map[string]ops.Filter{"not a state": {State: "failed"}, "name of a source": {Source: "a\x00"}, "not an event ID": {UpTo: "7"}} {
		_, err := f.List(t.Context(), filter, ops.Paging{})
		inboxtest.RequireErrorIs(t, err, ops.ErrInvalid, text)
	}
	for text, p := range map[string]ops.Paging{"not a cursor": {Cursor: "7"}, "negative": {Limit: -1}} {
		_, err := f.List(t.Context(), ops.Filter{}, p)
		inboxtest.RequireErrorIs(t, err, ops.ErrInvalid, text)
	}
}

func TestTextSearchPausesAndCanBeCancelled(t *testing.T) {
	if testing.Short() {
		t.Skip("slow: stores more events than one search page scans")
	}
	f := newManualFixture(t, newMemoryStore(t))
	f.appendDeadEvents(21_000)
	filter := ops.Filter{Text: "<3>"}
	if page := inboxtest.Must(f.List(t.Context(), filter, ops.Paging{})); len(page.Events) > 0 || page.SearchedTo.IsZero() {
		t.Fatalf("one page searched everything: %+v", page)
	}
	inboxtest.RequireEqual(t, "found", f.listEventIDs(filter, ops.Paging{}), "3")
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	_, err := f.Count(ctx, filter, 0)
	inboxtest.RequireErrorIs(t, err, context.Canceled, "")
}

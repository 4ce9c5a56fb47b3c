package ops_test

import (
	"testing"
	"time"

	"github.com/go-hookwell/hookwell"
	"github.com/go-hookwell/hookwell/inbox/driver"
	"github.com/go-hookwell/hookwell/internal/testutil/inboxtest"
	"github.com/go-hookwell/hookwell/ops"
)

func TestStatusListsConfiguredAndRemovedNames(t *testing.T) {
	f := newManualFixture(t, newMemoryStore(t), ops.WithRoutes(func() ops.Routes {
		return ops.Routes{Sources: map[string][]string{"shop": {"new", "old"}}, Destinations: map[string]string{"mailer": "shop"}}
	}))
	f.receiveInvoices("dead", "waits")
	f.runAttempt(driver.Dead)
	f.receiveEvent("bank", hookwell.Event{ID: "unrouted"})
	now := f.Clock.Now().UTC()
	newCounter := func(kind, detail string, ago time.Duration) driver.Counter {
		return driver.Counter{Kind: kind, Name: "shop", Detail: detail, Start: time.Unix(0, 0), Count: 2, Last: now.Add(-ago)}
	}
	inboxtest.RequireNoError(t, f.Store.AddCounters(t.Context(), []driver.Counter{
		newCounter(driver.CounterRejected, "earlier", time.Hour), newCounter(driver.CounterRejected, "later", 0), newCounter(driver.CounterSecret, "old", 0),
	}))
	inboxtest.RequireNoError(t, f.Pause(t.Context(), "mailer"))
	inboxtest.RequireErrorIs(t, f.Pause(t.Context(), "mailler"), ops.ErrNotFound, "billing, mailer")
	inboxtest.RequireErrorIs(t, f.Pause(t.Context(), "@bank"), ops.ErrNotFound, "")

	status, pendingAt := inboxtest.Must(f.Status(t.Context())), f.getEvent("waits").ReceivedAt
	inboxtest.RequireEqual(t, "destinations", status.Destinations, []ops.DestinationStatus{
		{Name: "billing", Removed: true, Health: ops.HealthRemoved, Backlog: ops.DeliveryCount{N: 1}, Dead: ops.DeliveryCount{N: 1}, Oldest: pendingAt, FirstDue: pendingAt,
			Failed: ops.Counter{Count: 1, Last: pendingAt}},
		{Name: "mailer", Source: "shop", Paused: true, Health: ops.HealthPaused},
	})
	inboxtest.RequireEqual(t, "sources", status.Sources, []ops.SourceStatus{
		{Name: "bank", Removed: true, Accepted: ops.Counter{Count: 1, Last: now}, Unrouted: ops.DeliveryCount{N: 1}, Refusals: []ops.Refusal{}, Secrets: []ops.SecretUse{}},
		{
			Name: "shop", Accepted: ops.Counter{Count: 2, Last: pendingAt}, Refused: ops.Counter{Count: 4, Last: now},
			Refusals: []ops.Refusal{{"later", ops.Counter{Count: 2, Last: now}}, {"earlier", ops.Counter{Count: 2, Last: now.Add(-time.Hour)}}},
			Secrets:  []ops.SecretUse{{"old", 2, ops.Counter{Count: 2, Last: now}}, {ID: "new", Position: 1}},
		},
	})
	inboxtest.RequireEqual(t, "a capped count", ops.DeliveryCount{N: ops.CountCap, Capped: true}.String(), "100,000+")
}

func TestActivityHasNoGaps(t *testing.T) {
	f := newManualFixture(t, newMemoryStore(t))
	minute := f.Clock.Now().UTC().Truncate(time.Minute)
	for ago, kind := range []string{driver.CounterAccepted, driver.CounterProbe, driver.CounterFailed, driver.CounterRejected} {
		start := minute.Add(-time.Duration(ago) * time.Minute)
		inboxtest.RequireNoError(t, f.Store.AddCounters(t.Context(), []driver.Counter{{Kind: kind, Name: "x", Span: time.Minute, Start: start, Count: 5, Last: start}}))
	}
	first := minute.Add(-2 * time.Minute)
	inboxtest.RequireEqual(t, "activity", inboxtest.Must(f.Activity(t.Context(), 3*time.Minute)), &ops.Activity{
		Step:   time.Minute,
		Points: []ops.Point{{Start: first, Failed: 5}, {Start: first.Add(time.Minute)}, {Start: minute, Accepted: 5}},
		Total:  ops.Point{Start: first, Failed: 5, Accepted: 5},
	})
	inboxtest.RequireEqual(t, "points in a day", len(inboxtest.Must(f.Activity(t.Context(), 24*time.Hour)).Points), 24)
}

package ops_test

import (
	"errors"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/go-hookwell/hookwell"
	"github.com/go-hookwell/hookwell/inbox/driver"
	"github.com/go-hookwell/hookwell/internal/testutil/inboxtest"
	"github.com/go-hookwell/hookwell/ops"
)

func TestGetAcceptsInboxOrProviderID(t *testing.T) {
	f := newManualFixture(t, newMemoryStore(t))
	sent := hookwell.Event{
		Source: "shop", ID: "a\xff", Type: "invoice.paid", Method: "POST", Query: "q=1", SecretID: "abc", Time: f.Clock.Now().UTC(),
		Header: http.Header{"Accept": {"a", "b"}}, Body: []byte("\x00\xff"),
	}
	f.receiveEvent("shop", sent)
	f.runAttempt(driver.Waiting)
	e, now := f.getEvent(sent.ID), f.Clock.Now().UTC()
	inboxtest.RequireEqual(t, "event", e.Event(), sent)
	inboxtest.RequireEqual(t, "deliveries", e.Deliveries, []ops.Delivery{{
		Destination: "billing", State: ops.Pending, Stage: "waiting", WaitReason: ops.WaitRetry, NextAttempt: now.Add(time.Minute),
		Attempts: []ops.Attempt{{Number: 1, At: now, Duration: time.Second, Status: 500, Error: "it failed", Output: "\xff\x00"}},
	}})

	// A sender cannot hide an event by reusing its inbox ID.
	f.receiveInvoices(e.ID)
	inboxtest.RequireEqual(t, "by inbox ID", f.getEvent(e.ID), e)

	f.receiveEvent("bank", sent)
	_, err := f.Get(t.Context(), sent.ID)
	if ambiguous, ok := errors.AsType[*ops.AmbiguousError](err); !ok || len(ambiguous.Matches) != 2 || !strings.Contains(err.Error(), e.ID) {
		t.Fatalf("an ambiguous ID returned %v", err)
	}
	other := f.getEvent(inboxtest.Must(f.Resolve(t.Context(), "bank", sent.ID)).ID)
	inboxtest.RequireEqual(t, "deliveries of an unrouted event", other.Deliveries, []ops.Delivery{})
	inboxtest.Must(f.Replay(t.Context(), ops.Filter{IDs: []string{other.ID}}, ops.Action{}))
	inboxtest.RequireEqual(t, "its deliveries after a replay", f.getEvent(other.ID).Deliveries, []ops.Delivery{{Rerouting: true, State: ops.Pending, Stage: "ready", WaitReason: ops.WaitWorker, Attempts: []ops.Attempt{}}})
}

func TestGetDistinguishesPrunedFromUnknown(t *testing.T) {
	f := newManualFixture(t, newMemoryStore(t))
	f.receiveInvoices("a")
	f.runAttempt(driver.Done)
	f.pruneDone()
	_, err := f.Get(t.Context(), "a")
	inboxtest.RequireErrorIs(t, err, ops.ErrNotFound, "retention has deleted it")
	_, err = f.Get(t.Context(), "b")
	inboxtest.RequireErrorIs(t, err, ops.ErrNotFound, "no event has the ID")
}

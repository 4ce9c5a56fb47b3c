package alert_test

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/go-hookwell/hookwell"
	"github.com/go-hookwell/hookwell/alert"
	"github.com/go-hookwell/hookwell/inbox/driver"
	"github.com/go-hookwell/hookwell/internal/testutil/inboxtest"
	"github.com/go-hookwell/hookwell/ops"
)

func TestDeadEventsOpenAndResolveOneIncident(t *testing.T) {
	f := newFixture(t)
	ids := map[string]bool{}
	for range 2 {
		f.expectPostsAfter(time.Hour)
		f.appendDelivery("billing", driver.Dead)
		opened := f.expectPostsAfter(0, "Destination billing has dead events (1)")[0]
		f.appendDelivery("billing", driver.Dead)
		f.expectPostsAfter(time.Hour)
		f.discardAll()
		resolved := f.expectPostsAfter(0, "Resolved: Destination billing")[0]
		if ids[opened.ID], ids[resolved.ID] = true, true; opened.Type != "alert.opened" || resolved.Type != "alert.resolved" {
			t.Fatalf("the types are %s and %s", opened.Type, resolved.Type)
		}
	}
	if len(ids) != 4 {
		t.Fatalf("four messages have the IDs %v", ids)
	}
}

func TestRetriesFailedPostAfterRecovery(t *testing.T) {
	f := newFixture(t)
	f.appendDelivery("billing", driver.Dead)
	f.takePosts(http.StatusInternalServerError)
	if err := f.runOnce(); err == nil || strings.Contains(err.Error(), "private-path") {
		t.Fatalf("a failed post returned the error %v", err)
	}
	failed := f.takePosts(http.StatusOK)[0]
	f.discardAll()
	if retried := f.expectPostsAfter(0, "has dead events", "Resolved")[0]; retried.ID != failed.ID || string(retried.Body) != string(failed.Body) {
		t.Fatalf("the post was %s, and then %s", failed.Body, retried.Body)
	}
}

func TestResendsPostAfterLeaseExpiry(t *testing.T) {
	f := newFixture(t)
	f.appendDelivery("billing", driver.Dead)
	// The metadata during a post is what a crash would leave.
	snapshots := make(chan map[string]string, 1)
	url := f.cfg.URL
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		metadata, _ := f.Store.ListMetadata(r.Context())
		snapshots <- metadata
	}))
	defer server.Close()
	f.cfg.URL = server.URL
	inboxtest.RequireNoError(t, f.runOnce())
	now, err := f.Store.ListMetadata(t.Context())
	inboxtest.RequireNoError(t, err)
	for name, value := range <-snapshots {
		_, err := f.Store.CompareAndSwapMetadata(t.Context(), name, now[name], value)
		inboxtest.RequireNoError(t, err)
	}
	f.cfg.URL = url
	f.expectPostsAfter(time.Second)
	f.expectPostsAfter(time.Minute, "has dead events")
}

func TestOldBacklogAlerts(t *testing.T) {
	f := newFixture(t)
	f.appendDelivery("billing", driver.Ready)
	inboxtest.RequireNoError(t, f.cfg.Ops.Pause(t.Context(), "billing"))
	f.expectPostsAfter(alert.DefaultBacklogAge)
	f.expectPostsAfter(time.Second)
	f.expectPostsAfter(time.Minute, "backlog of 1, and the oldest arrived 16 minutes ago. It is paused.")
	f.discardAll()
	f.expectPostsAfter(0, "has caught up")

	// A replay of old events that drains soon is no incident.
	_, err := f.cfg.Ops.Replay(t.Context(), ops.Filter{State: ops.Discarded}, ops.Action{})
	inboxtest.RequireNoError(t, err)
	f.expectPostsAfter(0)
	f.discardAll()
	f.expectPostsAfter(time.Hour)
}

func TestUnroutedThresholdAlerts(t *testing.T) {
	f := newFixture(t)
	f.cfg.Unrouted = 2
	f.appendDelivery(driver.Router("shop"), driver.Unrouted)
	f.expectPostsAfter(0)
	f.appendDelivery(driver.Router("shop"), driver.Unrouted)
	f.expectPostsAfter(0, "Source shop has events that match no destination (2)")
	f.discardAll()
	f.expectPostsAfter(0, "Resolved: Source shop")
}

func TestRefusalsAlertOnlyWhileNothingVerifies(t *testing.T) {
	f := newFixture(t)
	expectNoPosts := func() {
		t.Helper()
		f.expectPostsAfter(0)
		f.expectPostsAfter(time.Hour)
	}
	f.incrementCounter(driver.CounterRejected, hookwell.ReasonSignatureMismatch)
	expectNoPosts() // It never verified.
	f.incrementCounter(driver.CounterAccepted, "")
	f.incrementCounter(driver.CounterRejected, hookwell.ReasonMethod)
	expectNoPosts() // A browser opened the URL.
	f.incrementCounter(driver.CounterRejected, hookwell.ReasonSignatureMismatch)
	f.expectPostsAfter(0)
	f.incrementCounter(driver.CounterDuplicate, "")
	expectNoPosts() // One invalid request arrived between valid ones.

	f.incrementCounter(driver.CounterRejected, hookwell.ReasonSignatureMismatch)
	f.expectPostsAfter(0)
	f.expectPostsAfter(alert.DefaultRefusalsFor, "The latest reason is `signature_mismatch`")
	f.incrementCounter(driver.CounterAccepted, "")
	f.expectPostsAfter(0, "verifies requests again")
}

func TestSilenceAlerts(t *testing.T) {
	f := newFixture(t)
	f.cfg.ExpectEvery = map[string]time.Duration{"shop": time.Hour, "other": 0}
	f.expectPostsAfter(0)
	f.expectPostsAfter(time.Hour, "Source shop has had no event yet")
	f.incrementCounter(driver.CounterAccepted, "")
	f.expectPostsAfter(time.Hour, "Resolved: Source shop is getting events")
	f.expectPostsAfter(time.Second, "has had no event for 1 hour")
}

func TestCheckErrorsOmitSecrets(t *testing.T) {
	const url = "https://chat.example/private-path"
	for text, cfg := range map[string]alert.Config{
		"http://":           {URL: "chat.example/private-path"},
		"Standard Webhooks": {URL: url, Secret: "private-path"},
		"negative":          {URL: url, BacklogAge: -1},
		"from 1 to":         {URL: url, Unrouted: ops.CountCap + 1},
	} {
		if err := alert.Check(cfg); err == nil || !strings.Contains(err.Error(), text) || strings.Contains(err.Error(), "private-path") {
			t.Errorf("got %v, expected an error with %q", err, text)
		}
	}
	if err := alert.Check(alert.Config{URL: url}); err != nil {
		t.Errorf("a URL alone is rejected: %v", err)
	}
}

func TestStalledDeliveryAlerts(t *testing.T) {
	f := newFixture(t)
	f.appendDelivery("billing", driver.Ready)
	f.expectPostsAfter(time.Minute)
	f.expectPostsAfter(alert.DefaultInterval, "Destination billing is stalled")
	f.expectPostsAfter(alert.DefaultInterval)
	f.discardAll()
	f.expectPostsAfter(0, "Resolved: Destination billing is no longer stalled")
}

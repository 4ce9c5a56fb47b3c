package hookwelltest_test

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/go-hookwell/hookwell"
	"github.com/go-hookwell/hookwell/hookwelltest"
	"github.com/go-hookwell/hookwell/inbox"
	"github.com/go-hookwell/hookwell/ops"
)

func TestInvoiceIsRetriedUntilTheLedgerIsBack(t *testing.T) {
	payments := hookwelltest.NewSource(t, hookwell.SourceConfig{Name: "payments", Scheme: "stripe"})
	ledgerErr := errors.New("the ledger is down")
	box := hookwelltest.NewInbox(t, inbox.Config{
		Sources: []*hookwell.Source{payments},
		Destinations: []inbox.Destination{{
			Name: "billing", Source: "payments",
			Handler: func(context.Context, inbox.Event) error { return ledgerErr },
		}},
	})

	box.Post(payments, hookwell.Event{ID: "evt_1", Type: "invoice.paid"})
	box.Drain()
	if got := box.Event("evt_1"); got.State != ops.Pending || got.Attempts != 1 {
		t.Fatalf("after the failure: %+v", got.Summary)
	}

	ledgerErr = nil
	box.Advance(time.Minute)
	if got := box.Event("evt_1"); got.State != ops.Done || got.Attempts != 2 {
		t.Fatalf("after the retry: %+v", got.Summary)
	}
}

func newTestInbox(t testing.TB, d inbox.Destination) (*hookwelltest.Inbox, *hookwell.Source) {
	source := hookwelltest.NewSource(t, hookwell.SourceConfig{Scheme: "standard"})
	d.Name, d.Source = "app", source.Name()
	return hookwelltest.NewInbox(t, inbox.Config{Sources: []*hookwell.Source{source}, Destinations: []inbox.Destination{d}}), source
}

func TestAdvanceRunsDaysOfRetries(t *testing.T) {
	box, source := newTestInbox(t, inbox.Destination{Handler: func(context.Context, inbox.Event) error { return errors.New("no") }})
	box.Post(source, hookwell.Event{ID: "a"})
	end := box.Clock.Now().Add(96 * time.Hour)
	box.Advance(96 * time.Hour)
	if got := box.Event("a"); got.State != ops.Dead || got.Attempts != inbox.DefaultAttempts || !box.Clock.Now().Equal(end) {
		t.Fatalf("at %s: %+v", box.Clock.Now(), got.Summary)
	}
}

func TestAdvanceRespectsRateLimitAndPause(t *testing.T) {
	box, source := newTestInbox(t, inbox.Destination{
		Rate:    inbox.Rate{N: 4, Per: time.Second},
		Handler: func(context.Context, inbox.Event) error { return nil },
	})
	for range 4 {
		box.Post(source, hookwell.Event{})
	}
	box.Advance(600 * time.Millisecond)
	if err := box.Ops.Pause(t.Context(), "app"); err != nil {
		t.Fatal(err)
	}
	box.Advance(24 * time.Hour)
	var states []ops.State
	for _, e := range box.Events() {
		states = append(states, e.State)
	}
	if !slices.Equal(states, []ops.State{ops.Done, ops.Done, ops.Done, ops.Pending}) {
		t.Fatal(states)
	}
}

// fatalSpy records the message that would have failed a test.
type fatalSpy struct {
	testing.TB
	message chan string
}

func (s fatalSpy) Fatalf(format string, args ...any) {
	s.message <- fmt.Sprintf(format, args...)
	runtime.Goexit()
}

func TestInboxFailsTestOnRejectionOrUnknownID(t *testing.T) {
	spy := fatalSpy{t, make(chan string, 1)}
	box, _ := newTestInbox(spy, inbox.Destination{Handler: func(context.Context, inbox.Event) error { return nil }})
	otherSource := hookwelltest.NewSource(t, hookwell.SourceConfig{Scheme: "standard"})
	for expected, misuse := range map[string]func(){
		"responded with 401": func() { box.Post(otherSource, hookwell.Event{}) },
		"evt_missing":        func() { box.Event("evt_missing") },
	} {
		go func() {
			misuse()
			spy.message <- "no failure"
		}()
		if got := <-spy.message; !strings.Contains(got, expected) {
			t.Errorf("got %q, expected %q", got, expected)
		}
	}
}

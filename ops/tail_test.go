package ops_test

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/go-hookwell/hookwell"
	"github.com/go-hookwell/hookwell/inbox/driver"
	"github.com/go-hookwell/hookwell/internal/testutil/inboxtest"
	"github.com/go-hookwell/hookwell/ops"
)

// runTail starts from the last event that matches. It runs the next step after each event shown.
func (f *manualFixture) runTail(filter ops.Filter, steps ...func()) (shown []string) {
	ctx, cancel := context.WithTimeout(f.T.Context(), time.Minute)
	defer cancel()
	errFinished := errors.New("all steps have run")
	err := f.Tail(ctx, filter, 1, func(events []ops.Summary) error {
		for _, e := range events {
			shown = append(shown, e.EventID)
		}
		if len(shown) > len(steps) {
			return errFinished
		}
		steps[len(shown)-1]()
		return nil
	})
	inboxtest.RequireErrorIs(f.T, err, errFinished, "")
	return shown
}

func TestTailShowsLateCommitOnce(t *testing.T) {
	t.Parallel()
	f := newManualFixture(t, newMemoryStore(t))
	f.receiveInvoices("too old", "earlier")
	shown := f.runTail(ops.Filter{Source: "shop"}, func() {
		f.receiveEvent("bank", hookwell.Event{ID: "filtered out"})
		f.receiveInvoices("new")
	}, func() {
		f.Clock.Advance(-1500 * time.Millisecond)
		f.receiveInvoices("late")
	})
	inboxtest.RequireEqual(t, "shown", shown, []string{"earlier", "new", "late"})
}

func TestTailShowsEachTransitionToDead(t *testing.T) {
	t.Parallel()
	f := newManualFixture(t, newMemoryStore(t))
	f.receiveInvoices("retried", "too old", "earlier")
	f.runAttempt(driver.Waiting)
	f.runAttempt(driver.Dead)
	f.runAttempt(driver.Dead)
	shown := f.runTail(ops.Filter{State: ops.Dead}, func() {
		f.Clock.Advance(time.Hour)
		f.runAttempt(driver.Dead)
	}, func() {
		f.receiveInvoices("done", "new")
		f.runAttempt(driver.Done)
		f.runAttempt(driver.Dead)
		f.replayAndRoute("earlier")
	}, func() { f.runAttempt(driver.Dead) })
	inboxtest.RequireEqual(t, "shown", shown, []string{"earlier", "retried", "new", "earlier"})
}

func TestTailShowsTransitionsToDone(t *testing.T) {
	t.Parallel()
	f := newManualFixture(t, newMemoryStore(t))
	f.receiveInvoices("retried", "too old", "earlier")
	f.runAttempt(driver.Waiting)
	f.runAttempt(driver.Done)
	f.runAttempt(driver.Done)
	shown := f.runTail(ops.Filter{State: ops.Done}, func() {
		f.receiveInvoices("dead", "new", "slow")
		f.runAttempt(driver.Dead)
		f.runAttempt(driver.Done)
	}, func() { f.runAttempt(driver.Done) }, func() {
		f.Clock.Advance(time.Hour)
		f.runAttempt(driver.Done)
	})
	inboxtest.RequireEqual(t, "shown", shown, []string{"earlier", "new", "slow", "retried"})
}

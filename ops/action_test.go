package ops_test

import (
	"context"
	"testing"

	"github.com/go-hookwell/hookwell/inbox/driver"
	"github.com/go-hookwell/hookwell/internal/testutil/inboxtest"
	"github.com/go-hookwell/hookwell/ops"
)

func TestActionsCountCommittedBatches(t *testing.T) {
	f := newManualFixture(t, newMemoryStore(t))
	f.appendDeadEvents(300)
	_, err := f.Discard(t.Context(), ops.Filter{}, ops.Action{})
	inboxtest.RequireErrorIs(t, err, ops.ErrInvalid, "select the events")

	var steps []int
	got := inboxtest.Must(f.Replay(t.Context(), ops.Filter{State: ops.Dead}, ops.Action{Progress: func(r ops.Result) {
		steps = append(steps, r.Matched)
		f.receiveInvoices("arrived meanwhile") // Intake can write between the commits.
	}}))
	inboxtest.RequireEqual(t, "replayed", got, ops.Result{Matched: 300, Changed: 300, Deliveries: map[string]int{"billing": 300}})
	inboxtest.RequireEqual(t, "progress", steps, []int{128, 256, 300})

	ctx, cancel := context.WithCancel(t.Context())
	got, err = f.Discard(ctx, ops.Filter{}, ops.Action{All: true, Progress: func(ops.Result) { cancel() }})
	inboxtest.RequireErrorIs(t, err, context.Canceled, "")
	inboxtest.RequireEqual(t, "discarded before the cancel", got.Changed, inboxtest.Must(f.Count(t.Context(), ops.Filter{State: ops.Discarded}, 0)).Events)
}

func TestReplayIncludesDiscardedOnlyByIDOrState(t *testing.T) {
	f := newManualFixture(t, newMemoryStore(t))
	f.receiveInvoices("a", "b", "done")
	inboxtest.Must(f.Discard(t.Context(), ops.Filter{IDs: []string{"a", "b"}}, ops.Action{}))
	f.runAttempt(driver.Done)
	inboxtest.RequireEqual(t, "by source", inboxtest.Must(f.Replay(t.Context(), ops.Filter{Source: "shop"}, ops.Action{})), ops.Result{Matched: 3, Rerouted: 1, Offered: 1, Deliveries: map[string]int{}})
	one := map[string]int{"billing": 1}
	inboxtest.RequireEqual(t, "by id", inboxtest.Must(f.Replay(t.Context(), ops.Filter{IDs: []string{"a"}}, ops.Action{})), ops.Result{Matched: 1, Changed: 1, Offered: 1, Deliveries: one})
	inboxtest.RequireEqual(t, "by state", inboxtest.Must(f.Replay(t.Context(), ops.Filter{State: ops.Discarded}, ops.Action{})), ops.Result{Matched: 1, Changed: 1, Deliveries: one})
}

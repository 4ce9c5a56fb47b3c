//go:build linux

package faults

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/go-hookwell/hookwell/inbox"
	"github.com/go-hookwell/hookwell/inbox/driver"
	"github.com/go-hookwell/hookwell/internal/testutil/harness"
)

// bug is a defect that is injected into the nodes, to show that the suite detects it.
type bug string

const (
	earlyResponse bug = "responding before the commit"
	noSync        bug = "no sync"
	noClaimCheck  bug = "no claim check"
	noKeys        bug = "no dedupe keys"
	noOrdering    bug = "no order"
	changedByte   bug = "a changed byte"
	skippedWork   bug = "work marked done and never run"
	limitPerNode  bug = "a concurrency limit for each node"
)

func (b bug) callAppend(ctx context.Context, store driver.Store, now time.Time, records []driver.Record) ([]driver.AppendResult, error) {
	for i, r := range records {
		switch b {
		case noKeys:
			records[i].Keys = nil
		case noOrdering:
			for j := range r.Deliveries {
				r.Deliveries[j].OrderingKeyHash = 0
			}
		case changedByte:
			r.Event.Payload[len(r.Event.Payload)-1]++
		}
	}
	if b == earlyResponse {
		late := slices.Clone(records)
		time.AfterFunc(20*time.Millisecond, func() { _, _ = store.Append(context.Background(), now, late) })
		return make([]driver.AppendResult, len(records)), nil
	}
	return store.Append(ctx, now, records)
}

func (b bug) callWork(ctx context.Context, store driver.Store, request driver.WorkRequest) (driver.WorkResponse, error) {
	if b == limitPerNode {
		request.ClaimRequests = slices.Clone(request.ClaimRequests)
		for i, r := range request.ClaimRequests {
			request.ClaimRequests[i].ClaimLimit = func(state *driver.DestinationState, candidates []driver.Claim) int {
				state.Running = 0
				return r.ClaimLimit(state, candidates)
			}
		}
	}
	got, err := store.Work(ctx, request)
	if b != skippedWork || err != nil {
		return got, err
	}
	for i, g := range got.ClaimResults {
		if len(g.Claims) > 1 {
			got.ClaimResults[i].Claims = g.Claims[1:]
			done := driver.Result{Lease: g.Claims[0].Lease, State: driver.Done, Attempt: &driver.Attempt{Number: g.Claims[0].Attempt}}
			_, err = store.Work(ctx, driver.WorkRequest{Token: request.Token, Lease: request.Lease, Results: []driver.Result{done}})
		}
	}
	return got, err
}

// skipClaimCheck simulates a store that commits a handler's writes after its lease was lost. It
// ignores cancellation, which would mask the bug.
func (n *node) skipClaimCheck(handler inbox.Handler) inbox.Handler {
	return func(ctx context.Context, e inbox.Event) error {
		err := handler(context.WithoutCancel(ctx), e)
		if !errors.Is(err, driver.ErrLeaseLost) {
			return err
		}
		db, err := harness.OpenDatabase(n.Database)
		if err != nil {
			return err
		}
		defer db.Close()
		_, err = db.Exec(insertCredit, harness.ParseID(e.ID), computeAmount(harness.ParseID(e.ID)))
		return err
	}
}

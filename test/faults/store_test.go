//go:build linux

package faults

import (
	"context"
	"errors"
	"os"
	"runtime"
	"slices"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/go-hookwell/hookwell/inbox/driver"
)

// failpoint is a location before or after a commit, at which a fault can be injected.
type failpoint string

const (
	beforeAppend failpoint = "before events commit"
	afterAppend  failpoint = "after events commit"
	beforeClaim  failpoint = "before claims commit"
	afterClaim   failpoint = "after claims commit"
	beforeResult failpoint = "before results commit"
	afterResult  failpoint = "after results commit"
	beforeTx     failpoint = "before a handler's transaction"
	insideTx     failpoint = "before a handler's transaction commits"
	afterTx      failpoint = "after a handler's transaction commits"
	beforeSync   failpoint = "between a write and its sync"
)

type action string

const (
	kill    action = "SIGKILL"
	suspend action = "SIGSTOP for longer than a lease"
	// After a commit, fail simulates a lost response.
	fail action = "an error"
)

var errInjected = errors.New("an injected failure")

// triggerFailpoint performs the configured action the first time that the configured failpoint is
// reached.
func (n *node) triggerFailpoint(p failpoint) error {
	o := n.faults.Load()
	if o.Failpoint != p || !o.hits.CompareAndSwap(0, 1) {
		return nil
	}
	if o.Action == fail {
		return errInjected
	}
	if o.PeerPID != 0 {
		_ = syscall.Kill(o.PeerPID, syscall.SIGKILL) // If this fails, the suite kills the peer.
	}
	// A signal to the calling thread is delivered before Tgkill returns.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	return syscall.Tgkill(os.Getpid(), syscall.Gettid(), map[action]syscall.Signal{kill: syscall.SIGKILL, suspend: syscall.SIGSTOP}[o.Action])
}

func (n *node) triggerFailpointIf(cond bool, p failpoint) error {
	if !cond {
		return nil
	}
	return n.triggerFailpoint(p)
}

// toStoreTime returns the zero time, which selects the store's clock as in production, unless the
// node's clock has an offset.
func (n *node) toStoreTime(now time.Time) time.Time {
	if n.faults.Load().Offset == 0 {
		return time.Time{}
	}
	return now
}

// faultyStore wraps a store with failpoints and the injected bug.
type faultyStore struct {
	driver.Store
	*node
	appendsInFlight atomic.Int32
}

// Embedding driver.Store hides a store's optional interfaces, so faultyStore implements them itself.
var (
	_ driver.Listener = (*faultyStore)(nil)
	_ driver.Remote   = (*faultyStore)(nil)
)

func (q *faultyStore) RoundTripTime() time.Duration {
	if r, ok := q.Store.(driver.Remote); ok {
		return r.RoundTripTime()
	}
	return 0
}

func (q *faultyStore) Append(ctx context.Context, now time.Time, records []driver.Record) ([]driver.AppendResult, error) {
	if err := q.triggerFailpoint(beforeAppend); err != nil {
		return nil, err
	}
	q.recordCoverageIf(q.appendsInFlight.Add(1) > 1, concurrentCommits)
	defer q.appendsInFlight.Add(-1)
	stored, err := q.Bug.callAppend(ctx, q.Store, q.toStoreTime(now), records)
	if err = errors.Join(err, q.triggerFailpointIf(err == nil, afterAppend)); err != nil {
		return nil, err
	}
	return stored, nil
}

func (q *faultyStore) Work(ctx context.Context, request driver.WorkRequest) (driver.WorkResponse, error) {
	results := len(request.Results) > 0
	if err := errors.Join(q.triggerFailpointIf(len(request.ClaimRequests) > 0, beforeClaim), q.triggerFailpointIf(results, beforeResult)); err != nil {
		return driver.WorkResponse{}, err
	}
	request.Now = q.toStoreTime(request.Now)
	got, err := q.Bug.callWork(ctx, q.Store, request)
	q.recordClaimCoverage(got)
	claims := slices.ContainsFunc(got.ClaimResults, func(g driver.ClaimResult) bool { return len(g.Claims) > 0 })
	if err = errors.Join(err, q.triggerFailpointIf(claims, afterClaim), q.triggerFailpointIf(results && err == nil, afterResult)); err != nil {
		return driver.WorkResponse{}, err
	}
	return got, nil
}

func (q *faultyStore) ListDueDestinations(ctx context.Context, now time.Time, limits driver.ClockLimits) ([]string, error) {
	return q.Store.ListDueDestinations(ctx, q.toStoreTime(now), limits)
}

func (q *faultyStore) Listen(ctx context.Context, wake func([]string)) {
	if l, ok := q.Store.(driver.Listener); ok {
		l.Listen(ctx, wake)
	}
}

type transactor[Tx any] struct {
	driver.Transactor[Tx]
	*node
}

func (t transactor[Tx]) Transact(ctx context.Context, work func(context.Context, Tx) error, done func() (time.Time, driver.Result)) error {
	if err := t.triggerFailpoint(beforeTx); err != nil {
		return err
	}
	err := t.Transactor.Transact(ctx, func(ctx context.Context, tx Tx) error {
		err := work(ctx, tx)
		return errors.Join(err, t.triggerFailpointIf(err == nil, insideTx))
	}, func() (time.Time, driver.Result) {
		now, result := done()
		return t.toStoreTime(now), result
	})
	return errors.Join(err, t.triggerFailpointIf(err == nil, afterTx))
}

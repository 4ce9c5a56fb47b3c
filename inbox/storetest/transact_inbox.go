package storetest

import (
	"context"
	"slices"
	"sync/atomic"
	"time"

	"github.com/go-hookwell/hookwell/inbox"
	"github.com/go-hookwell/hookwell/ops"
)

// newLedgerHandler returns a transactional handler that inserts a ledger row and then calls rest.
func (x *txSuite[Tx]) newLedgerHandler(rest func(inbox.Event) error) inbox.Handler {
	return inbox.InTx(x.fixture.Transactor, func(ctx context.Context, tx Tx, e inbox.Event) error {
		if err := x.insertLedgerRow(ctx, tx); err != nil {
			return err
		}
		return rest(e)
	})
}

func (x *txSuite[Tx]) InboxHandlersCommitExactlyOnce() {
	const events = 12
	f := x.s.newCluster(inbox.Destination{OrderBy: orderByType, Handler: x.newLedgerHandler(func(e inbox.Event) error {
		switch e.Attempt {
		case 1:
			return inbox.RetryAfter(0, errHandler)
		case 2:
			panic("the handler has a bug")
		}
		return nil
	})})
	for i, id := range newNumericIDs(events) {
		f.postEvents([]string{"a", "b", "c", "d"}[i%4], id, id)
	}
	for range 4 {
		f.drainAll()
		f.Clock.Advance(time.Minute)
	}
	f.assertStates(slices.Repeat([]ops.State{ops.Done}, events)...)
	x.assertLedgerRows(events)
	assertEqual(x.s, "history", len(f.Event("0").Deliveries[0].Attempts), 3)
}

// The handlers outnumber the connections of any pool. They retry until intake and the other
// destination, whose Work calls also renew leases, have finished.
func (x *txSuite[Tx]) InboxHandlersDoNotStarveOtherWork() {
	const handlers, events = 40, 5
	var othersFinished atomic.Bool
	inTransaction, mailed := make(chan struct{}, 1), make(chan string, events)
	open := make(chan struct{})
	close(open)
	f := x.s.newCluster(
		inbox.Destination{Name: mailer, Types: []string{"mail"}, Handler: newBlockingHandler(mailed, open)},
		inbox.Destination{
			Types: []string{"credit"}, Concurrency: handlers, Timeout: time.Hour, Retry: inbox.Retry{Attempts: 1 << 20},
			Handler: x.newLedgerHandler(func(inbox.Event) error {
				if othersFinished.Load() {
					return nil
				}
				select {
				case inTransaction <- struct{}{}:
				default:
				}
				time.Sleep(20 * time.Millisecond) // Simulates slow work.
				return inbox.RetryAfter(0, errHandler)
			}),
		})
	f.postEvents("credit", newNumericIDs(handlers)...)
	stop := f.startInstances(f.instances[0])
	waitForValues(x.s, "transactions", inTransaction, 1)
	f.postEvents("mail", "a", "b", "c", "d", "e")
	waitForValues(x.s, "deliveries to the other destination", mailed, events)
	othersFinished.Store(true)
	stop()
	f.Drain()
	x.assertLedgerRows(handlers)
}

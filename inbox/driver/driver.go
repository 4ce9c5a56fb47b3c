// Package driver is the contract between an inbox and its database. Only store
// authors need it; package storetest checks one against it.
//
// A store keeps rows and nothing else: retry, routing and batching policy belong
// to the inbox. A method that writes takes a batch, in one durable commit.
//
// Where a method takes a time called now, the zero time means the store's own
// clock, which for a shared database is the server's.
package driver

import (
	"context"
	"errors"
	"time"
)

// Store is a database that stores an inbox.
type Store interface {
	Queue
	Archive
}

// Queue is the part of a store that events pass through.
type Queue interface {
	// Append stores the records as if one by one, in order, and returns a result for each. It returns
	// only once they are durable, as are the first copies of any duplicates. After an error they may
	// or may not be stored, so the caller may retry.
	Append(ctx context.Context, now time.Time, records []Record) ([]AppendResult, error)

	// Work records results, renews leases and then makes claims.
	Work(ctx context.Context, request WorkRequest) (WorkResponse, error)

	// ListDueDestinations returns the destinations that have an expired lease, a due time
	// beyond limits or, unless paused, a delivery that is Ready, or Waiting and due. It is
	// polled, so it only reads, and a destination whose deliveries are all done costs nothing.
	ListDueDestinations(ctx context.Context, now time.Time, limits ClockLimits) ([]string, error)

	// RegisterDestinations adds names to those that ListDestinations and ListBacklogs return.
	RegisterDestinations(ctx context.Context, names []string) error

	// LoadEvents returns those of the events that exist. It does not block writers.
	LoadEvents(ctx context.Context, ids []EventID) (map[EventID]*Event, error)

	// Reroute finishes claims on routers, at most one for an event. See Router.
	Reroute(ctx context.Context, now time.Time, routings []Routing) error

	// ListPending returns a destination's pending deliveries, by event ID.
	ListPending(ctx context.Context, destination string) ([]PendingDelivery, error)

	// ChangeOrderingKeys moves deliveries, sorted by event ID, to the given ordering keys, ahead of
	// later events that are not running. Due times are kept. It skips deliveries that have ended,
	// stops at the first that is running, and returns the index of that change, or len(changes).
	ChangeOrderingKeys(ctx context.Context, now time.Time, destination string, changes []PendingDelivery) (applied int, err error)

	// AddCounters adds to the stored counters, and deletes those older than their Retention. Append
	// and Work themselves count accepted events and attempts, in their own commits. A running inbox
	// calls AddCounters periodically, even with no counters, so that the store can merge what they
	// wrote.
	AddCounters(ctx context.Context, counters []Counter) error

	// PruneEvents scans up to limit events above the cursor, and deletes those
	// whose ID is below the bound for their state, but not their keys. It returns
	// the next cursor, or zero at the end.
	PruneEvents(ctx context.Context, cursor EventID, below map[State]EventID, limit int) (EventID, error)

	// PruneKeys scans up to limit keys above the cursor, and deletes those whose
	// event is below the bound and is deleted, as is the latest event under a hash
	// derived from theirs. It returns the next cursor, or nil at the end.
	PruneKeys(ctx context.Context, cursor []byte, below EventID, limit int) ([]byte, error)
}

// Listener is a store that can report when another process has added work.
// It only shortens the wait: polling finds the same work.
type Listener interface {
	// Listen calls wake on each notification until ctx ends, and reconnects after outages.
	// It passes the destinations that have new deliveries, or nil if they are unknown.
	Listen(ctx context.Context, wake func(destinations []string))
}

// Remote is a store whose database may be across a network.
type Remote interface {
	// RoundTripTime returns the network's latency. If that is high, the inbox makes up
	// to MaxConcurrentAppends calls of Append at once, and claims deliveries ahead.
	RoundTripTime() time.Duration
}

// MaxConcurrentAppends bounds one inbox's calls of Append in flight on a Remote store.
const MaxConcurrentAppends = 8

// Transactor is a store that runs handlers in its own transactions, of type Tx.
type Transactor[Tx any] interface {
	// Transact runs work and then records the result from done, in one transaction.
	// It commits nothing if work fails or panics, or if the result's lease is lost.
	Transact(ctx context.Context, work func(context.Context, Tx) error, done func() (now time.Time, r Result)) error
}

var (
	// ErrLeaseLost means that the delivery now belongs to another worker.
	ErrLeaseLost = errors.New("the lease on this delivery was lost")

	// ErrTxEnded means that work committed or rolled back the store's transaction.
	ErrTxEnded = errors.New("the handler ended the store's transaction itself: return nil to commit, or an error to roll back")
)

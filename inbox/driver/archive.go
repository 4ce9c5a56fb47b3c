package driver

import (
	"context"
	"time"
)

// Archive is the part of a store that operators query and modify. Package ops is built on it. Each
// call does a bounded amount of work, unless it says otherwise.
type Archive interface {
	Access

	// Find takes one step through the query's range. It returns the matches of that
	// step in order, which may be none, and the part of the range that is left.
	Find(ctx context.Context, q Query) (found []Summary, rest Range, err error)

	// FindKeysByPrefix returns the keys whose hash starts with each of up to 256 prefixes.
	FindKeysByPrefix(ctx context.Context, prefixes ...[]byte) ([]StoredKey, error)

	// ListKeys returns up to limit keys above the cursor, in order. It leaves out those
	// of events that exist and have an ID of bound or more.
	ListKeys(ctx context.Context, cursor []byte, bound EventID, limit int) ([]StoredKey, error)

	// Restore stores events from another store, in one commit, and returns a result for each. An event
	// that already exists, or whose key belongs to another event, is a duplicate. One whose ID is
	// taken gets another within the same millisecond. Pending deliveries that have an ordering key are
	// Blocked, outside its queue, until EnqueueRestored or a replay.
	Restore(ctx context.Context, events []RestoredEvent) ([]AppendResult, error)

	// RestoreKeys stores those of the keys that are new, and counts them.
	RestoreKeys(ctx context.Context, keys []StoredKey) (int, error)

	// EnqueueRestored appends deliveries that Restore left Blocked to the queues of their ordering
	// keys, in order.
	EnqueueRestored(ctx context.Context, deliveries []RestoredDelivery) error

	// Load returns those of the events that exist, by ID.
	Load(ctx context.Context, ids []EventID) ([]EventDetail, error)

	// ListEventKinds returns up to limit pairs of a source and a type that events have.
	ListEventKinds(ctx context.Context, limit int) ([]EventKind, error)

	// Replay queues the selected deliveries for their destinations' routers, and blocks them until
	// they are routed. Those that had ended get a new budget of attempts. A retry delay is ended only
	// if no other delivery of the event is replayed. See [DeliveryFilter.Offers] for the destinations
	// that an event has no delivery to.
	Replay(ctx context.Context, now time.Time, s Selection, options ReplayOptions) ([]Change, error)

	// Discard ends the selected deliveries that are pending, dead or unrouted.
	// A running delivery ends with its attempt.
	Discard(ctx context.Context, now time.Time, s Selection) ([]Change, error)

	// Erase replaces the events' payloads with a marker, removes their routing errors and their
	// attempts' errors and output, and discards all their deliveries that are pending, dead or
	// unrouted. It revokes their leases. A running delivery with an ordering key ends when its lease
	// expires. Each event's change has its source's router as Destination, and only that one is
	// passed to Allow. The selection's DeliveryFilter is ignored. Replay skips erased events.
	Erase(ctx context.Context, now time.Time, s Selection, options EraseOptions) ([]Change, error)

	// Scrub overwrites what the database's files still contain of deleted and replaced values, if the
	// database allows that: SQLite does, and PostgreSQL does not. It reads the whole database, while
	// other calls continue.
	Scrub(ctx context.Context) error

	// ListDestinations returns the destinations and routers that a worker has polled
	// or an operator has paused, or that have a delivery that is not done.
	ListDestinations(ctx context.Context) (map[string]DestinationFlags, error)

	// ListBacklogs describes each destination and router that the store knows, by name.
	// Each count stops at limit.
	ListBacklogs(ctx context.Context, limit int64) ([]Backlog, error)

	// ListQueuedBacklogs is ListBacklogs for only those that have a delivery that is not Done.
	// The others cost nothing.
	ListQueuedBacklogs(ctx context.Context, limit int64) ([]Backlog, error)

	// SetPaused stops or restarts claims for a destination.
	SetPaused(ctx context.Context, destination string, paused bool) error

	// ListCounters returns the counters of one span that start at since or later.
	ListCounters(ctx context.Context, span time.Duration, since time.Time) ([]Counter, error)

	// ListTotals is ListCounters for the all-time counters of one kind.
	ListTotals(ctx context.Context, kind string) ([]Counter, error)

	// ListMetadata returns the small named values that instances agree on.
	ListMetadata(ctx context.Context) (map[string]string, error)

	// CompareAndSwapMetadata changes an entry only if it has the old value. Empty means absent.
	CompareAndSwapMetadata(ctx context.Context, name, old, value string) (swapped bool, err error)
}

// Range is the IDs from From up to, but not including, To.
type Range struct{ From, To EventID }

// Empty reports whether the range contains no ID.
func (r Range) Empty() bool { return r.From >= r.To }

// Query selects events. A zero field, other than Range and Step, selects all.
type Query struct {
	Range
	// IDs, unless nil, are the only candidates.
	IDs    []EventID
	Source string
	// Type is a pattern, as for a destination.
	Type string
	// DeliveryFilter must match at least one of the event's deliveries.
	DeliveryFilter
	OldestFirst bool
	// Step is the most events to scan.
	Step int
}

// DeliveryFilter selects deliveries. A zero field selects all.
type DeliveryFilter struct {
	Destination string
	// State, if it is a pending state, selects all pending states.
	State *State
}

// Matches reports whether f selects a delivery. It selects none to a [DestinationRouter].
func (f DeliveryFilter) Matches(destination string, state State) bool {
	_, internal := ParseDestinationRouter(destination)
	return !internal && (f.Destination == "" || f.Destination == destination) &&
		(f.State == nil || *f.State == state || f.State.Pending() && state.Pending())
}

// Summary is an event without its payload.
type Summary struct {
	ID                       EventID
	Source, Type, ProviderID string
	State                    State
	Attempts                 int   // the most that any of its deliveries has had
	Size                     int64 // of the payload
	Erased                   bool
	// States has the state of each delivery, by destination.
	States map[string]State
}

// EventKind is a source and a type.
type EventKind struct{ Source, Type string }

// StoredKey is a dedupe key and the event that stored it, which may have been deleted.
type StoredKey struct {
	Key
	Event EventID
}

// EventDetail is an event with its deliveries and their attempts.
type EventDetail struct {
	ID EventID
	Event
	// Deliveries are by destination.
	Deliveries []Delivery
}

// Delivery is a stored delivery. See [NewDelivery] for the fields that they share.
type Delivery struct {
	Destination string
	State       State
	// StateAfterFailure, unless zero, is the state to take if the running attempt fails.
	StateAfterFailure State
	// Due and Deadline, the latest start of a debounced burst, may be zero.
	Due, Deadline   time.Time
	RoutingError    string
	Nonce           int64
	OrderingKeyHash int64
	// Position orders the pending deliveries of an ordering key.
	Position int64
	// Attempts is the total count, and AttemptsBeforeReplay the count at the last replay.
	Attempts, AttemptsBeforeReplay int
	History                        []Attempt
}

// AwaitsRouting reports whether the delivery is Blocked with no other ahead of it,
// as a replay leaves it until its router runs, and as Restore does.
func (d Delivery) AwaitsRouting() bool { return d.State == Blocked && d.Position == 0 }

// RestoredEvent is an event to restore. None of its deliveries is Running.
type RestoredEvent struct {
	EventDetail
	// Key is the one that starts with the prefix of the provider's ID, if there is one.
	Key *Key
}

// RestoredDelivery names a restored delivery.
type RestoredDelivery struct {
	Event           EventID
	Destination     string
	OrderingKeyHash int64
	// State, Ready or Waiting, applies if the ordering key has no other pending delivery.
	State State
}

// Selection is the deliveries that a replay or a discard applies to. No other changes, except that
// the next delivery of an ordering key may be unblocked.
type Selection struct {
	Events []EventID
	DeliveryFilter
	// Allow, unless nil, is called for each change, and returns false to skip it.
	// A store that retries its transaction calls it again.
	Allow func(Change) bool
	// DryRun reports the changes without making them.
	DryRun bool
}

// Offers reports whether a replay with this filter offers events to destinations that
// they have no delivery to: to Destination, or to all if that is empty. With the state
// Unrouted it offers only unrouted events.
func (f DeliveryFilter) Offers() bool {
	return f.State == nil || *f.State == Unrouted || *f.State == Done && f.Destination == ""
}

// ReplayOptions widens a replay beyond dead deliveries and waits for a retry.
type ReplayOptions struct {
	// IncludeDone adds done and superseded deliveries. Each gets a new idempotency key.
	IncludeDone bool
	// NamedByID adds discarded deliveries, as selecting that state does. See also [ReplayRequest].
	NamedByID bool
}

// EraseOptions narrows an erasure.
type EraseOptions struct {
	// OnlyDelivered skips an event unless all its deliveries are done or superseded.
	OnlyDelivered bool
}

// MaxUncheckedClaimAge is how long after a claim a worker may start its attempt without checking
// that the event is not erased.
const MaxUncheckedClaimAge = 500 * time.Millisecond

// Change is the effect of a replay, a discard or an erasure on one delivery.
type Change struct {
	Event EventID
	// Destination is the source's router if the change is to the event's routing.
	Destination string
	// Offer means that no existing delivery changes: the event is offered to
	// Destination or, for a router, to every destination that it has no delivery to.
	Offer bool
}

// DestinationFlags is what keeps workers from claiming for a destination. See [DestinationState].
type DestinationFlags struct {
	Paused, CircuitOpen bool
	NextAttemptAt       time.Time
}

// Backlog counts the deliveries of one destination or router.
type Backlog struct {
	Destination                      string
	Paused, CircuitOpen              bool
	Pending, Running, Dead, Unrouted int64
	// Oldest is the lowest ID among the pending deliveries that were counted.
	Oldest EventID
	// FirstDue is the earliest due time of a Ready or Waiting delivery, or zero.
	FirstDue time.Time
	// LeaseExpiry is when the last lease of a Running delivery expires, or zero.
	LeaseExpiry time.Time
	// NextAttemptAt is the earliest time at which the rate limit and the circuit breaker
	// allow an attempt. It is zero if they set none, or if nothing is pending.
	NextAttemptAt time.Time
}

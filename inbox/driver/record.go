package driver

import "time"

// State is the state of a delivery. The numbers are stored, and are ranked so that an event's
// state is the lowest among its deliveries.
type State int16

// The states. Ready to Blocked are what users know as pending.
const (
	Dead       State = 0
	Ready      State = 1 // may be claimed, regardless of its due time
	Waiting    State = 2 // becomes Ready at its due time
	Running    State = 3 // claimed; its due time is the end of the lease
	Blocked    State = 4 // behind another delivery with the same ordering key
	Unrouted   State = 5 // for routers only
	Discarded  State = 6
	Done       State = 7
	Superseded State = 8
)

// Pending reports whether the delivery has yet to end.
func (s State) Pending() bool { return s >= Ready && s <= Blocked }

// Record is one event to store, with what belongs in the same commit.
type Record struct {
	// Keys make the record a duplicate if any of them is stored without LookupOnly. A duplicate writes
	// nothing. Otherwise each key is stored, unless it already is.
	Keys []Key
	// Event is nil for a record that only stores keys.
	Event *Event
	// Deliveries has at least one entry if Event is set, and at most one for a destination.
	Deliveries []NewDelivery
}

// Key is a dedupe key.
type Key struct {
	Hash       [16]byte
	LookupOnly bool
	// Discriminator distinguishes events that share Hash. Zero matches any.
	Discriminator int64
}

// Event is a stored event. Type and ProviderID may contain any bytes, or none.
type Event struct {
	Source     string
	Type       string
	ProviderID string
	Payload    []byte // headers and body, opaque to the store
}

// NewDelivery is a delivery to create.
type NewDelivery struct {
	Destination string
	// State is Ready, or else Dead with a RoutingError, or Unrouted for a router.
	State State
	// RoutingError says why the event could not be routed here.
	RoutingError string
	// Nonce makes the delivery's idempotency key. Replaying a done delivery increments it.
	Nonce int64
	// OrderingKeyHash, unless zero, identifies a queue within the destination. Only the head of the
	// queue is Ready, Waiting or Running; the others are Blocked, in commit order.
	OrderingKeyHash int64
	// Debounce, for a delivery with an ordering key, is how long it waits for a successor. It
	// supersedes the key's other deliveries: at once or, for a Running one, unless that succeeds.
	Debounce time.Duration
	// DebounceLimit bounds the wait, counted from the first delivery of the burst.
	// A delivery that has had an attempt is no longer part of a burst.
	DebounceLimit time.Duration
}

// AppendResult is the result for one Record.
type AppendResult struct {
	// ID is the new event's or, for a duplicate, the first copy's.
	ID        EventID
	Duplicate bool
	// KeyIndex, for a duplicate, is the index in Record.Keys of the first key that matched.
	KeyIndex int
}

// Counter is a count of something that happened within one span of time.
type Counter struct {
	Kind      string        // one of the Counter constants
	Name      string        // of the source or destination
	Detail    string        // a rejection reason, or a secret's ID
	Span      time.Duration // zero for all time
	Start     time.Time     // the Unix epoch for all time
	Retention time.Duration // how long counters of this span are kept; zero means forever
	Count     int64
	Last      time.Time // the latest occurrence
}

// Values of Counter.Kind. The strings are stored.
const (
	CounterAccepted  = "accepted" // by source: new events
	CounterDuplicate = "repeated" // by source
	CounterRejected  = "refused"  // by source and reason
	CounterUnstored  = "unstored" // by source: requests that the store failed to commit
	CounterSecret    = "secret"   // by source and the secret that matched
	CounterDone      = "done"     // by destination: attempts that succeeded
	CounterFailed    = "failed"   // by destination: attempts that did not
	CounterDead      = "dead"     // by destination: deliveries that an attempt marked dead
	CounterProbe     = "probe"    // writes made to check readiness
)

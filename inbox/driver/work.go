package driver

import "time"

// WorkRequest is one exchange between a worker and the store.
type WorkRequest struct {
	Now time.Time
	// Token goes on every lease that this request grants. It is never zero.
	Token int64
	// Lease is how long a new or renewed lease lasts.
	Lease   time.Duration
	Results []Result
	Renew   []Lease
	// ClaimRequests has at most one entry for a destination, and at most MaxClaimRequests.
	ClaimRequests []ClaimRequest
}

// MaxClaimRequests bounds the destinations, and so the locks, of one WorkRequest.
const MaxClaimRequests = 32

// WorkResponse is the response to a WorkRequest.
type WorkResponse struct {
	// Lost lists the leases in Renew that are no longer valid.
	Lost []Lease
	// ClaimResults has an entry for each of ClaimRequests, in order.
	ClaimResults []ClaimResult
}

// Lease identifies a running delivery. It is valid while the delivery has this token,
// even past its expiry. A write under an invalid lease changes nothing.
type Lease struct {
	Event           EventID
	Destination     string
	OrderingKeyHash int64
	Token           int64
}

// Result ends a lease. If the delivery ends too, the next with its ordering key becomes
// due. One that was superseded or discarded while it ran takes that state, unless
// the result is Done.
type Result struct {
	Lease
	// State is Done, Dead, Ready or Waiting.
	State State
	// Delay is how long from now a pending delivery is due. A negative one puts a
	// Ready delivery ahead of others.
	Delay time.Duration
	// MinDelay is the part of Delay that the destination asked for. Nothing in a
	// ClaimRequest shortens it, unless it ends more than MaxRequestedDelay ahead.
	MinDelay time.Duration
	// IsOutageDelay marks a delay that ClaimRequest.EndOutageDelays ends.
	IsOutageDelay bool
	// Attempt is added to the history. If it is nil, the claim does not count as an attempt.
	Attempt *Attempt
}

// MaxRequestedDelay bounds a delay that the destination asks for.
const MaxRequestedDelay = 30 * 24 * time.Hour

// Attempt is one run of a delivery. Error and Output may contain any bytes.
type Attempt struct {
	Number   int
	At       time.Time
	Duration time.Duration
	Status   int    // an HTTP status or exit code, if there was one
	Error    string // empty for a success
	Output   string
}

// ClaimRequest asks for deliveries of one destination.
type ClaimRequest struct {
	Destination string
	Order       ClaimOrder
	// Max is the maximum number of candidates. It may be zero.
	Max int
	// Below, unless zero, is the exclusive upper bound on the candidates' event IDs.
	Below EventID
	// MaxAttempts is for OutageDelayedFirst: candidates have had fewer attempts since their last replay.
	MaxAttempts int

	// Sweep applies the clock first. Up to SweepLimit Waiting deliveries that are due
	// become Ready, and as many expired leases are taken over. In case the clock moved
	// backward, delays are cut to MaxDelay from now and leases to WorkRequest.Lease.
	Sweep    bool
	MaxDelay time.Duration
	// EndOutageDelays first cuts up to SweepLimit outage delays to their MinDelay.
	EndOutageDelays bool

	// ClaimLimit returns how many of the candidates to claim, from the first. The store
	// saves its changes to state.Shared. Calls for one destination never overlap, in any
	// process, until each request has committed. A store that restarts its transaction
	// calls it again, and may do so on any goroutine until Work returns.
	ClaimLimit func(state *DestinationState, candidates []Claim) int
}

// ClaimOrder selects and sorts the candidates of a ClaimRequest.
type ClaimOrder int

// The orders. The last two choose the probes of an open circuit breaker.
const (
	// OldestFirst is the Ready deliveries, by due time and then by event ID.
	OldestFirst ClaimOrder = iota
	// NewestFirst is the reverse, of those with no attempt since their last replay.
	NewestFirst
	// OutageDelayedFirst is the Waiting deliveries with an outage delay and no MinDelay, by due time.
	OutageDelayedFirst
)

// SweepLimit bounds the work of one sweep.
const SweepLimit = 1000

// DestinationState is what the store knows about a destination, after the request's results and sweep.
type DestinationState struct {
	Now    time.Time
	Paused bool
	// Running counts the leases of all workers.
	Running int
	// NextDue is the earliest due time of a Waiting delivery, or zero.
	NextDue time.Time
	Shared
}

// Shared is the state of a destination's limits, which all workers share. Its times
// are kept to the nanosecond, and are at first the Unix epoch.
type Shared struct {
	CircuitOpen   bool
	NextAttemptAt time.Time
	// ThrottleInterval and ThrottledAt describe the adaptive rate limit.
	ThrottleInterval time.Duration
	ThrottledAt      time.Time
}

// ClaimResult is the response to a ClaimRequest.
type ClaimResult struct {
	// Claims are now Running, with one more attempt counted.
	Claims []Claim
	// Expired are leases that expired and now have the request's token, so that the
	// worker can record the lost attempt. No further attempt is counted.
	Expired []Claim
	// More is set if Sweep or EndOutageDelays stopped at SweepLimit.
	More bool
}

// Claim is a delivery under lease. Queue.LoadEvents returns its event.
type Claim struct {
	Lease Lease
	Nonce int64
	// Attempt and AttemptSinceReplay count from 1, and include the attempt that is claimed.
	Attempt, AttemptSinceReplay int
	// PayloadSize is in bytes.
	PayloadSize int64
}

// ClockLimits are the furthest that due times can be ahead, unless the clock moved backward.
// A zero field is no limit.
type ClockLimits struct{ Lease, Delay time.Duration }

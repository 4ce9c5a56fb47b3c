package ops

import (
	"context"
	"math"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/go-hookwell/hookwell/inbox/driver"
)

// CountCap is the maximum of each [DeliveryCount] from [Ops.Status].
const CountCap = 100_000

// Status is the state of every source and destination. Its counters
// are cumulative, and lag by a few seconds.
type Status struct {
	At           time.Time           `json:"at"`
	Sources      []SourceStatus      `json:"sources"`
	Destinations []DestinationStatus `json:"destinations"`
	// Problems is the result of [Status.FindProblems] without thresholds.
	Problems []Problem `json:"problems"`
	// Next is the [StatusQuery.Cursor] of the next page, if there is one.
	Next string `json:"next,omitempty"`
}

// DeliveryCount is a count of deliveries.
type DeliveryCount struct {
	N int64 `json:"n"`
	// Capped is set if the true count exceeds N.
	Capped bool `json:"capped,omitempty"`
}

// String formats the count as "1,234" or "100,000+".
func (a DeliveryCount) String() string {
	if a.Capped {
		return humanize.Comma(a.N) + "+"
	}
	return humanize.Comma(a.N)
}

// Counter is a number of occurrences, and the time of the last.
type Counter struct {
	Count int64     `json:"count"`
	Last  time.Time `json:"last,omitzero"`
}

func (t *Counter) add(stored driver.Counter) {
	t.Count += stored.Count
	if stored.Last.After(t.Last) {
		t.Last = stored.Last
	}
}

// SourceStatus contains the counters of one source.
type SourceStatus struct {
	Name string `json:"name"`
	// Removed is set if the source is known not to be configured.
	Removed bool `json:"removed"`
	// Accepted counts new events, and Unstored the requests that got 503.
	Accepted Counter `json:"accepted"`
	Repeated Counter `json:"repeated"`
	Refused  Counter `json:"refused"`
	Unstored Counter `json:"unstored"`
	// Refusals and Secrets are sorted by last occurrence, newest first.
	Refusals []Refusal   `json:"refusals"`
	Secrets  []SecretUse `json:"secrets"`
	// Unrouted events matched no destination.
	Unrouted DeliveryCount `json:"unrouted"`
	// Rerouting events were replayed and wait for a worker, and Unroutable ones were marked dead in routing.
	Rerouting  DeliveryCount `json:"rerouting"`
	Unroutable DeliveryCount `json:"unroutable"`
}

// Refusal counts the requests rejected for one reason.
type Refusal struct {
	Reason string `json:"reason"`
	Counter
}

// SecretUse counts the requests that one secret verified.
type SecretUse struct {
	// ID is the secret's fingerprint.
	ID string `json:"id"`
	// Position is the 1-based index in the source's secrets, or zero if the secret is not known to be configured.
	Position int `json:"position"`
	Counter
}

// DestinationStatus contains the backlog and the counters of one destination.
type DestinationStatus struct {
	Name string `json:"name"`
	// Source is empty unless the destination is known to be configured.
	Source string `json:"source"`
	// Removed is set if it is known not to be configured. Its deliveries stay pending.
	Removed bool `json:"removed"`
	Paused  bool `json:"paused"`
	// Down is set while its circuit breaker is open.
	Down bool `json:"down"`
	// Health summarizes the flags above and the latest attempt.
	Health Health `json:"health" enum:"removed,paused,stalled,down,failing,active"`
	// Backlog counts the pending deliveries, the running ones included.
	Backlog DeliveryCount `json:"backlog"`
	Running int64         `json:"running"`
	Dead    DeliveryCount `json:"dead"`
	// Oldest is when the oldest event in the backlog arrived. With a capped backlog, an older one may exist.
	Oldest time.Time `json:"oldest,omitzero"`
	// FirstDue is when the next delivery is due. If that is past, it waits for a worker.
	FirstDue time.Time `json:"first_due,omitzero"`
	// StalledSince is set once, for a minute, a delivery has been due and no attempt has run, although no pause,
	// rate limit or circuit breaker prevents one. There is then no worker, or the workers cannot claim.
	StalledSince time.Time `json:"stalled_since,omitzero"`
	// Done and Failed count attempts.
	Done   Counter `json:"done"`
	Failed Counter `json:"failed"`
}

// Status reports on every source and destination. Its cost is bounded, since
// it counts deliveries only up to [CountCap].
func (o *Ops) Status(ctx context.Context) (*Status, error) { return o.buildStatus(ctx, CountCap) }

// ExactStatus is [Ops.Status] with no cap.
func (o *Ops) ExactStatus(ctx context.Context) (*Status, error) {
	return o.buildStatus(ctx, math.MaxInt64-1)
}

func (o *Ops) buildStatus(ctx context.Context, limit int64) (*Status, error) {
	backlogs, err := o.store.ListBacklogs(ctx, limit+1)
	if err != nil {
		return nil, err
	}
	counters, err := o.store.ListCounters(ctx, 0, time.Unix(0, 0))
	if err != nil {
		return nil, err
	}
	b := newStatusBuilder(o.Now(), backlogs, limit)
	b.addCounters(counters)
	if o.routes != nil {
		routes := o.routes()
		b.addConfiguredNames(routes)
		b.applyRoutes(routes)
	}
	status := b.build()
	status.Problems = status.FindProblems(Thresholds{})
	return status, nil
}

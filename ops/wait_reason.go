package ops

import (
	"context"
	"time"

	"github.com/go-hookwell/hookwell/inbox/driver"
)

// WaitReason is why a pending delivery is not running.
type WaitReason string

// A delivery has the first of these reasons that applies.
const (
	WaitRemoved     WaitReason = "removed" // its destination or source is not configured; known only with [WithRoutes]
	WaitPaused      WaitReason = "paused"
	WaitRouting     WaitReason = "routing"      // it was replayed, and no worker has applied the current filters yet
	WaitImport      WaitReason = "import"       // it is held until its import ends
	WaitOrderingKey WaitReason = "ordering_key" // it is behind another delivery with its key
	WaitDebounce    WaitReason = "debounce"
	WaitRetry       WaitReason = "retry"
	WaitCircuitOpen WaitReason = "circuit_open" // its destination's circuit breaker is open, which allows one attempt a second
	WaitRateLimit   WaitReason = "rate_limit"
	WaitWorker      WaitReason = "worker" // no worker is running, or the destination is at its concurrency limit
)

// getWaitReasons returns the reason of each of an event's waiting deliveries, by destination.
func (o *Ops) getWaitReasons(ctx context.Context, e driver.EventDetail) (map[string]WaitReason, error) {
	var (
		reasons = map[string]WaitReason{}
		flags   map[string]driver.DestinationFlags
		routing = map[string]bool{}
		err     error
	)
	for _, d := range e.Deliveries {
		if destination, ok := driver.ParseDestinationRouter(d.Destination); ok {
			routing[destination] = true
		}
	}
	for _, d := range e.Deliveries {
		if !d.State.Pending() || d.State == driver.Running {
			continue
		}
		if flags == nil {
			if flags, err = o.store.ListDestinations(ctx); err != nil {
				return nil, err
			}
		}
		reasons[d.Destination] = WaitRemoved
		if !o.isRemoved(e.Source, d.Destination) {
			reasons[d.Destination] = classifyWait(d, flags[d.Destination], routing[d.Destination], o.Now())
		}
	}
	return reasons, nil
}

// isRemoved reports whether a destination, or the source if it is its router, is known not to be configured.
func (o *Ops) isRemoved(source, destination string) bool {
	if o.routes == nil {
		return false
	}
	routes := o.routes()
	_, configured := routes.Destinations[destination]
	if destination == driver.Router(source) {
		_, configured = routes.Sources[source]
	}
	return !configured
}

func classifyWait(d driver.Delivery, flags driver.DestinationFlags, isReplayed bool, now time.Time) WaitReason {
	isDelayed := d.State == driver.Waiting && d.Due.After(now)
	switch {
	case flags.Paused:
		return WaitPaused
	case d.AwaitsRouting() && isReplayed:
		return WaitRouting
	case d.AwaitsRouting():
		return WaitImport
	case d.State == driver.Blocked:
		return WaitOrderingKey
	case isDelayed && d.Attempts == 0 && !d.Deadline.IsZero():
		return WaitDebounce
	case isDelayed:
		return WaitRetry
	case flags.CircuitOpen:
		return WaitCircuitOpen
	case flags.NextAttemptAt.After(now):
		return WaitRateLimit
	}
	return WaitWorker
}

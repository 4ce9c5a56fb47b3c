package driver

import "strings"

// RouterPrefix starts the name of every router, and of no real destination.
//
// A router is a pseudo-destination. A replay is made by a process that has no
// configuration, so it queues a delivery to a router, and the worker that claims
// it applies the current filters.
const RouterPrefix = "@"

const destinationRouterPrefix = RouterPrefix + RouterPrefix

// Router names the router of a source. An event that matches no destination has one
// Unrouted delivery to it, so that every event has a delivery. A Ready one offers
// the event to every destination for which it has no delivery.
func Router(source string) string { return RouterPrefix + source }

// DestinationRouter names the router of a destination. A delivery to it exists while
// the event's delivery to that destination awaits routing, and its nonce encodes a
// [ReplayRequest]. Only workers that have the destination claim it, and none of version 0.1.0.
func DestinationRouter(destination string) string { return destinationRouterPrefix + destination }

// ParseDestinationRouter is the inverse of [DestinationRouter]. It returns any other name unchanged.
func ParseDestinationRouter(name string) (destination string, ok bool) {
	return strings.CutPrefix(name, destinationRouterPrefix)
}

// ReplayRequest is what a replay passes to a router.
type ReplayRequest struct {
	// Previous is the delivery's state before the replay. It is Unrouted for a
	// placeholder: a delivery that offers the event to a destination that lacked one.
	Previous State
	// NamedByID exempts the delivery from being superseded by a newer event.
	NamedByID bool
}

// Nonce encodes r. The encoding is stored and exported, so it must not change.
func (r ReplayRequest) Nonce() int64 {
	if r.NamedByID {
		return int64(r.Previous)<<1 | 1
	}
	return int64(r.Previous) << 1
}

// ParseReplayRequest is the inverse of [ReplayRequest.Nonce].
func ParseReplayRequest(nonce int64) ReplayRequest {
	return ReplayRequest{Previous: State(nonce >> 1), NamedByID: nonce&1 == 1}
}

// ExcludedError is the RoutingError of a delivery that a replay discarded.
const ExcludedError = "the destination's types or when filter excluded this event when it was replayed"

// Routing is the result of a claim on a router. It applies only if the lease is valid.
// The router's delivery is then deleted, and an event that has no other is Unrouted.
//
// For a source's router, each of Deliveries is added unless the event has a delivery to its
// destination.
//
// For a destination's router, Deliveries has at most one entry, which is applied to the delivery
// that awaits routing. Without one, a delivery that was Done or Superseded returns to that state,
// a placeholder or a dead one without attempts is deleted, and any other is Discarded with
// ExcludedError.
//
// A delivery is appended to the queue of its ordering key, and supersedes nothing. One with
// Debounce does not run if its key has a newer event that is pending, dead or done, unless the
// request is NamedByID: it is Superseded or, if it was Done, Done again.
type Routing struct {
	Lease
	Deliveries []NewDelivery
}

package ops

import (
	"github.com/go-hookwell/hookwell/inbox/driver"
)

// State is the state of an event or a delivery.
type State string

// An event is in the first of these states that any of its deliveries is in.
const (
	Dead       State = "dead"     // attempts exhausted, or failed permanently
	Pending    State = "pending"  // not finished
	Unrouted   State = "unrouted" // matched by no destination
	Discarded  State = "discarded"
	Done       State = "done"
	Superseded State = "superseded" // debounced by a later event
)

// States lists every state.
func States() []State { return []State{Pending, Done, Dead, Unrouted, Superseded, Discarded} }

// stateNames is indexed by driver.State.
var stateNames = [...]State{Dead, Pending, Pending, Pending, Pending, Unrouted, Discarded, Done, Superseded}

// getStateName returns Pending for a state that a newer version stored.
func getStateName(state driver.State) State {
	if int(state) >= len(stateNames) {
		return Pending
	}
	return stateNames[state]
}

func getEventState(deliveries []driver.Delivery) State {
	lowest := driver.Superseded
	for _, d := range deliveries {
		lowest = min(lowest, d.State)
	}
	return stateNames[lowest]
}

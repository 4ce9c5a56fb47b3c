// Package export reads and writes the export format, which is JSON Lines. Files of
// version 1 must stay readable, so its field and state names never change.
package export

import (
	"time"

	"github.com/go-hookwell/hookwell/inbox/driver"
)

const (
	version    = 1
	bufferSize = 64 << 10
)

// line is one line of an export, with exactly one field set. Numbers that need 64
// bits are strings, so that tools that read JSON as floats keep them.
type line struct {
	Version int        `json:"hookwell_export,omitempty"`
	Paused  string     `json:"paused,omitempty"`
	Event   *eventLine `json:"event,omitempty"`
	Key     *keyLine   `json:"key,omitempty"`
	End     bool       `json:"end,omitempty"`
}

type eventLine struct {
	ID      string `json:"id"`
	Source  string `json:"source"`
	EventID text   `json:"event_id"`
	Type    text   `json:"type"`
	// State and ReceivedAt are derived from other fields. An import ignores them.
	State      string    `json:"state"`
	ReceivedAt time.Time `json:"received_at"`
	SignedAt   time.Time `json:"signed_at,omitzero"`
	SecretID   string    `json:"secret_id,omitempty"`
	Trace      text      `json:"trace,omitempty"`
	Method     text      `json:"method,omitempty"`
	Path       text      `json:"path,omitempty"`
	Query      text      `json:"query,omitempty"`
	Headers    [][2]text `json:"headers,omitempty"`
	// Body is the result of text.toJSONValue, because package json rescans whatever a MarshalJSON returns.
	Body any `json:"body,omitempty"`
	// Erased is set in place of the request.
	Erased bool `json:"erased,omitempty"`
	// Damaged is a payload that cannot be unpacked, in place of the request.
	Damaged    *text          `json:"damaged,omitempty"`
	Key        *keyLine       `json:"key,omitempty"`
	Deliveries []deliveryLine `json:"deliveries"`
}

type deliveryLine struct {
	Destination string `json:"destination"`
	// State is one of stateNames.
	State                string        `json:"state"`
	StateAfterFailure    string        `json:"fate,omitempty"`
	Due                  time.Time     `json:"due,omitzero"`
	Deadline             time.Time     `json:"deadline,omitzero"`
	RoutingError         text          `json:"fault,omitempty"`
	Nonce                int64         `json:"nonce,string"`
	OrderingKeyHash      int64         `json:"lane,string,omitempty"`
	Position             int64         `json:"position,omitempty"`
	Attempts             int32         `json:"attempts"`
	AttemptsBeforeReplay int32         `json:"spent,omitempty"`
	History              []attemptLine `json:"history,omitempty"`
}

type attemptLine struct {
	Number   int32         `json:"number"`
	At       time.Time     `json:"at"`
	Duration time.Duration `json:"duration_ns"`
	Status   int           `json:"status,omitempty"`
	Error    text          `json:"error,omitempty"`
	Output   text          `json:"output,omitempty"`
}

type keyLine struct {
	Hash       string `json:"hash"`
	Event      string `json:"event"`
	LookupOnly bool   `json:"weak,omitempty"`
	// Discriminator is absent from a key that matches any event.
	Discriminator int64 `json:"discriminator,string,omitempty"`
}

var stateNames = map[driver.State]string{
	driver.Dead: "dead", driver.Ready: "ready", driver.Waiting: "waiting", driver.Running: "running", driver.Blocked: "held",
	driver.Unrouted: "unrouted", driver.Discarded: "discarded", driver.Done: "done", driver.Superseded: "superseded",
}

func parseState(name string) (state driver.State, ok bool) {
	for state, stateName := range stateNames {
		if stateName == name {
			return state, true
		}
	}
	return 0, false
}

// getCoarseStateName returns "pending" for every pending state, and for one that a newer version stored.
func getCoarseStateName(state driver.State) string {
	if name, ok := stateNames[state]; ok && !state.Pending() {
		return name
	}
	return "pending"
}

func getEventStateName(deliveries []driver.Delivery) string {
	lowest := driver.Superseded
	for _, d := range deliveries {
		lowest = min(lowest, d.State)
	}
	return getCoarseStateName(lowest)
}

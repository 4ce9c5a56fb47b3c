package ops

import (
	"context"
	"net/http"
	"strings"
	"time"

	"github.com/go-hookwell/hookwell"
	"github.com/go-hookwell/hookwell/inbox/driver"
	"github.com/go-hookwell/hookwell/internal/payload"
)

// Detail is an event with its request and its deliveries.
type Detail struct {
	Summary
	Method string `json:"method"`
	// Path is the part of the request's path that a wildcard matched. See [hookwell.Event.Path].
	Path   string      `json:"path,omitempty"`
	Query  string      `json:"query"`
	Header http.Header `json:"headers"`
	// Body is the exact bytes, encoded as base64 in JSON.
	Body []byte `json:"body"`
	// SignedAt is zero if the scheme signs no time.
	SignedAt time.Time `json:"signed_at,omitzero"`
	// SecretID is the fingerprint of the secret that matched.
	SecretID string `json:"secret_id"`
	// Trace identifies the span that received the event, if any.
	Trace string `json:"trace,omitempty"`
	// Damaged is set if the stored request cannot be read. Its fields are then empty.
	Damaged bool `json:"damaged,omitempty"`
	// Redacted is set if the actor's role may not read senders' content. The request's fields and
	// the attempts' output are then empty, and each error is replaced by a fixed text.
	Redacted   bool       `json:"redacted,omitempty"`
	Deliveries []Delivery `json:"deliveries"`
}

// Event returns the event as it was verified, such as for [hookwell.Source.Sign].
func (d *Detail) Event() hookwell.Event {
	return hookwell.Event{
		Source: d.Source, ID: d.EventID, Type: d.Type, Time: d.SignedAt, SecretID: d.SecretID,
		Method: d.Method, Path: d.Path, Query: d.Query, Header: d.Header, Body: d.Body,
	}
}

// Delivery is the state of an event for one destination.
type Delivery struct {
	Destination string `json:"destination"`
	// Rerouting marks the step, with no destination, in which a worker routes a replayed event again.
	Rerouting bool  `json:"rerouting,omitempty"`
	State     State `json:"state"`
	// Stage, while pending, is ready, waiting (for a retry or a debounce), running,
	// or held (behind another with its ordering key, or until a replay is routed).
	Stage string `json:"stage,omitempty"`
	// WaitReason is set while it is pending and not running.
	WaitReason WaitReason `json:"wait_reason,omitempty" enum:"removed,paused,routing,import,ordering_key,debounce,retry,circuit_open,rate_limit,worker"`
	// NextAttempt is set while it is waiting.
	NextAttempt time.Time `json:"next_attempt,omitzero"`
	// StateAfterFailure is the next state of a running delivery if its attempt fails.
	StateAfterFailure State `json:"fate,omitempty"`
	// RoutingError is why the event could not be routed to this destination.
	RoutingError string    `json:"fault,omitempty"`
	Attempts     []Attempt `json:"attempts"`
}

var stageNames = map[driver.State]string{driver.Ready: "ready", driver.Waiting: "waiting", driver.Running: "running", driver.Blocked: "held"}

// Attempt is one finished attempt of a delivery.
type Attempt struct {
	Number   int           `json:"number"`
	At       time.Time     `json:"at"`
	Duration time.Duration `json:"duration_ns"`
	// Status is an HTTP status or exit code, if there was one.
	Status int `json:"status"`
	// Error is empty for a success.
	Error  string `json:"error"`
	Output string `json:"output"`
}

// Get returns the event with an inbox ID or a provider's ID. It fails as [Ops.Resolve] does.
// The read is audited, unless the result is [Detail.Redacted].
func (o *Ops) Get(ctx context.Context, id string) (*Detail, error) {
	summary, err := o.Resolve(ctx, "", id)
	if err != nil {
		return nil, err
	}
	inboxID, _ := driver.ParseEventID(summary.ID) // It is from EventID.String.
	loaded, err := o.store.Load(ctx, []driver.EventID{inboxID})
	if err != nil {
		return nil, err
	}
	if len(loaded) == 0 {
		return nil, newErrorf(ErrNotFound, "retention has just deleted event %s", inboxID)
	}
	reasons, err := o.getWaitReasons(ctx, loaded[0])
	if err != nil {
		return nil, err
	}
	e, trace, err := payload.Unpack(loaded[0].Event)
	isErased := payload.IsErased(loaded[0].Payload)
	d := &Detail{
		Summary: summary, Method: e.Method, Path: e.Path, Query: e.Query, Header: e.Header, Body: e.Body,
		SignedAt: e.Time, SecretID: e.SecretID, Trace: trace, Damaged: err != nil && !isErased, Deliveries: []Delivery{},
	}
	d.State, d.Erased = getEventState(loaded[0].Deliveries), isErased
	for _, stored := range loaded[0].Deliveries {
		if _, internal := driver.ParseDestinationRouter(stored.Destination); internal {
			continue
		}
		if v := newDelivery(stored); !v.Rerouting || v.State == Pending || v.State == Dead {
			v.WaitReason = reasons[stored.Destination]
			d.Deliveries = append(d.Deliveries, v)
		}
	}
	if !ActorFromContext(ctx).canReadContent() {
		return d.redactContent(), nil
	}
	if err := o.auditPolledRead(ctx, AuditReadBody, formatAuditTarget("id", d.ID, "source", d.Source), ""); err != nil {
		return nil, err
	}
	return d, nil
}

// redactedError replaces an error's text, which may quote a body. An empty one would mean success.
const redactedError = "(hidden: reading it requires the role operator)"

// redactContent returns a copy with only the fields that are known to contain no content,
// so that a new field is withheld by default.
func (d *Detail) redactContent() *Detail {
	redacted := &Detail{
		Summary: d.Summary, Method: d.Method, Header: http.Header{}, Body: []byte{}, SignedAt: d.SignedAt,
		SecretID: d.SecretID, Damaged: d.Damaged, Redacted: true, Deliveries: []Delivery{},
	}
	redactError := func(text string) string {
		if text == "" {
			return ""
		}
		return redactedError
	}
	for _, v := range d.Deliveries {
		attempts := []Attempt{}
		for _, a := range v.Attempts {
			attempts = append(attempts, Attempt{Number: a.Number, At: a.At, Duration: a.Duration, Status: a.Status, Error: redactError(a.Error)})
		}
		redacted.Deliveries = append(redacted.Deliveries, Delivery{
			Destination: v.Destination, Rerouting: v.Rerouting, State: v.State, Stage: v.Stage, WaitReason: v.WaitReason, NextAttempt: v.NextAttempt,
			StateAfterFailure: v.StateAfterFailure, RoutingError: redactError(v.RoutingError), Attempts: attempts,
		})
	}
	return redacted
}

func newDelivery(d driver.Delivery) Delivery {
	v := Delivery{Destination: d.Destination, State: getStateName(d.State), Stage: stageNames[d.State], StateAfterFailure: getStateAfterFailure(d), RoutingError: d.RoutingError, Attempts: []Attempt{}}
	if strings.HasPrefix(d.Destination, driver.RouterPrefix) {
		v.Destination, v.Rerouting = "", true
	}
	if d.State == driver.Waiting {
		v.NextAttempt = d.Due
	}
	for _, a := range d.History {
		v.Attempts = append(v.Attempts, Attempt(a))
	}
	return v
}

func getStateAfterFailure(d driver.Delivery) State {
	if d.StateAfterFailure == 0 {
		return ""
	}
	return getStateName(d.StateAfterFailure)
}

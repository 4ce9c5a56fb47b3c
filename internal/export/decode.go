package export

import (
	"encoding/hex"
	"errors"
	"fmt"
	"math"
	"net/http"
	"time"

	"github.com/go-hookwell/hookwell"
	"github.com/go-hookwell/hookwell/inbox/driver"
	"github.com/go-hookwell/hookwell/internal/names"
	"github.com/go-hookwell/hookwell/internal/payload"
)

// maxIndexedLength bounds an event's ID and type, which are indexed. Sources truncate theirs far below it.
const maxIndexedLength = 1024

// toRestoredEvent rejects an event that violates an invariant of the worker.
func (l *eventLine) toRestoredEvent() (r driver.RestoredEvent, err error) {
	if r.ID, err = driver.ParseEventID(l.ID); err != nil {
		return r, err
	}
	switch {
	case r.ID == 0 || r.ID == math.MaxInt64:
		return r, fmt.Errorf("%s is not a valid inbox ID", r.ID)
	case !names.IsValidDestination(l.Source): // Looser than IsValidSource: it is the rule of format version 1.
		return r, fmt.Errorf("%.100q cannot be the name of a source", l.Source)
	case len(l.Type) > maxIndexedLength || len(l.EventID) > maxIndexedLength:
		return r, fmt.Errorf("the event's ID or type is over %d bytes", maxIndexedLength)
	case len(l.Deliveries) == 0:
		return r, errors.New("the event has no deliveries")
	case l.Erased:
		r.Event = driver.Event{Source: l.Source, Type: string(l.Type), ProviderID: string(l.EventID), Payload: []byte(payload.ErasedMarker)}
	case l.Damaged != nil:
		r.Event = driver.Event{Source: l.Source, Type: string(l.Type), ProviderID: string(l.EventID), Payload: []byte(*l.Damaged)}
	case l.Path != "" && l.Path[0] != '/':
		return r, fmt.Errorf("the event's path %.100q must start with /", l.Path)
	case l.Body == nil:
		return r, errors.New("the event has no body")
	default:
		body, err := decodeText(l.Body)
		if err != nil {
			return r, err
		}
		header := http.Header{}
		for _, h := range l.Headers {
			header[string(h[0])] = append(header[string(h[0])], string(h[1]))
		}
		r.Event = payload.Pack(hookwell.Event{
			Source: l.Source, ID: string(l.EventID), Type: string(l.Type), Time: l.SignedAt, SecretID: l.SecretID,
			Method: string(l.Method), Path: string(l.Path), Query: string(l.Query), Header: header, Body: []byte(body),
		}, string(l.Trace))
	}
	if l.Key != nil {
		k, err := l.Key.toStoredKey()
		if err != nil {
			return r, err
		}
		r.Key = &k.Key
	}
	seen := map[string]bool{}
	for _, dl := range l.Deliveries {
		routed, isDestinationRouter := driver.ParseDestinationRouter(dl.Destination)
		d, err := dl.toDelivery(r.ID, dl.Destination == driver.Router(l.Source) || isDestinationRouter && names.IsValidDestination(routed))
		if err == nil && seen[d.Destination] {
			err = errors.New("it is listed twice")
		}
		if err != nil {
			return r, fmt.Errorf("delivery to %.100q: %w", dl.Destination, err)
		}
		r.Deliveries, seen[d.Destination] = append(r.Deliveries, d), true
	}
	for _, d := range r.Deliveries {
		if l.Erased && d.State.Pending() || d.State == driver.Blocked && d.OrderingKeyHash == 0 && !seen[driver.DestinationRouter(d.Destination)] {
			return r, fmt.Errorf("delivery to %.100q: it cannot be in the state %q", d.Destination, stateNames[d.State])
		}
	}
	return r, nil
}

func (l deliveryLine) toDelivery(event driver.EventID, isRouter bool) (driver.Delivery, error) {
	d := driver.Delivery{
		Destination: l.Destination, Due: l.Due, Deadline: l.Deadline, RoutingError: string(l.RoutingError),
		Nonce: l.Nonce, OrderingKeyHash: l.OrderingKeyHash, Position: l.Position, Attempts: int(l.Attempts), AttemptsBeforeReplay: int(l.AttemptsBeforeReplay),
	}
	state, isKnownState := parseState(l.State)
	d.State = state
	switch {
	case !isRouter && !names.IsValidDestination(l.Destination):
		return d, errors.New("that cannot be the name of a destination")
	case !isKnownState || d.State == driver.Unrouted && !isRouter:
		return d, fmt.Errorf("it cannot be in the state %.100q", l.State)
	case d.AttemptsBeforeReplay < 0 || d.AttemptsBeforeReplay > d.Attempts:
		return d, fmt.Errorf("spent must be from 0 to attempts (%d), got %d", d.Attempts, d.AttemptsBeforeReplay)
	case d.State != driver.Running:
	// Leases are not imported, so an attempt in flight counts as failed.
	case l.StateAfterFailure == stateNames[driver.Discarded]:
		d.State, d.Due = driver.Discarded, time.Time{}
	case l.StateAfterFailure == stateNames[driver.Superseded]:
		d.State, d.Due = driver.Superseded, time.Time{}
	default:
		d.State, d.Due = driver.Ready, event.Time()
	}
	var lastNumber int32
	for _, a := range l.History {
		if a.Number <= lastNumber {
			return d, errors.New("the numbers in its history must increase from 1")
		}
		lastNumber = a.Number
		d.History = append(d.History, driver.Attempt{
			Number: int(a.Number), At: a.At, Duration: a.Duration, Status: a.Status, Error: string(a.Error), Output: string(a.Output),
		})
	}
	return d, nil
}

func (l *keyLine) toStoredKey() (k driver.StoredKey, err error) {
	hash, err := hex.DecodeString(l.Hash)
	if err != nil || len(hash) != len(k.Hash) {
		return k, errors.New("a key's hash must be 32 hex digits")
	}
	k.Key = driver.Key{Hash: [len(k.Hash)]byte(hash), LookupOnly: l.LookupOnly, Discriminator: l.Discriminator}
	k.Event, err = driver.ParseEventID(l.Event)
	return k, err
}

package export

import (
	"bufio"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"

	"github.com/go-hookwell/hookwell/inbox/driver"
	"github.com/go-hookwell/hookwell/internal/payload"
)

// Writer writes an export. Call WriteHeader first, and WriteEnd last.
type Writer struct {
	buffer  *bufio.Writer
	encoder *json.Encoder
}

// NewWriter returns a Writer that buffers its output to w.
func NewWriter(w io.Writer) *Writer {
	buffer := bufio.NewWriterSize(w, bufferSize)
	return &Writer{buffer, json.NewEncoder(buffer)}
}

// WriteHeader writes the format's version.
func (w *Writer) WriteHeader() error { return w.encoder.Encode(line{Version: version}) }

// WritePause records that destination is paused.
func (w *Writer) WritePause(destination string) error {
	return w.encoder.Encode(line{Paused: destination})
}

// WriteEvent writes event with its deliveries and attempts. key is the dedupe key of the provider's ID, or nil.
func (w *Writer) WriteEvent(event driver.EventDetail, key *driver.StoredKey) error {
	for _, d := range event.Deliveries {
		if stateNames[d.State] == "" {
			return fmt.Errorf("event %s has a delivery in the unknown state %d: upgrade Hookwell", event.ID, d.State)
		}
	}
	l := newEventLine(event)
	if key != nil {
		l.Key = newKeyLine(*key)
	}
	return w.encoder.Encode(line{Event: l})
}

// WriteKey writes a dedupe key.
func (w *Writer) WriteKey(key driver.StoredKey) error {
	return w.encoder.Encode(line{Key: newKeyLine(key)})
}

// WriteEnd writes the end marker, and flushes the buffer.
func (w *Writer) WriteEnd() error {
	if err := w.encoder.Encode(line{End: true}); err != nil {
		return err
	}
	return w.buffer.Flush()
}

func newKeyLine(k driver.StoredKey) *keyLine {
	return &keyLine{hex.EncodeToString(k.Hash[:]), k.Event.String(), k.LookupOnly, k.Discriminator}
}

func newEventLine(stored driver.EventDetail) *eventLine {
	l := &eventLine{
		ID: stored.ID.String(), Source: stored.Source, EventID: text(stored.ProviderID), Type: text(stored.Type),
		State: getEventStateName(stored.Deliveries), ReceivedAt: stored.ID.Time(),
	}
	if e, trace, err := payload.Unpack(stored.Event); errors.Is(err, payload.ErrErased) {
		l.Erased = true
	} else if err != nil {
		l.Damaged = new(text(stored.Payload))
	} else {
		l.SignedAt, l.SecretID, l.Trace = e.Time, e.SecretID, text(trace)
		l.Method, l.Path, l.Query, l.Body = text(e.Method), text(e.Path), text(e.Query), text(e.Body).toJSONValue()
		for _, name := range slices.Sorted(maps.Keys(e.Header)) {
			for _, value := range e.Header[name] {
				l.Headers = append(l.Headers, [2]text{text(name), text(value)})
			}
		}
	}
	for _, d := range stored.Deliveries {
		dl := deliveryLine{
			Destination: d.Destination, State: stateNames[d.State], Due: d.Due, Deadline: d.Deadline, RoutingError: text(d.RoutingError),
			Nonce: d.Nonce, OrderingKeyHash: d.OrderingKeyHash, Position: d.Position, Attempts: int32(d.Attempts), AttemptsBeforeReplay: int32(d.AttemptsBeforeReplay),
		}
		if d.StateAfterFailure != 0 {
			dl.StateAfterFailure = getCoarseStateName(d.StateAfterFailure)
		}
		for _, a := range d.History {
			dl.History = append(dl.History, attemptLine{int32(a.Number), a.At, a.Duration, a.Status, text(a.Error), text(a.Output)})
		}
		l.Deliveries = append(l.Deliveries, dl)
	}
	return l
}

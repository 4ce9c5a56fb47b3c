package inbox

import (
	"context"
	"crypto/sha256"
	"fmt"
	"net/http"
	"net/url"
	"slices"

	"github.com/go-hookwell/hookwell"
	"github.com/go-hookwell/hookwell/inbox/driver"
	"github.com/go-hookwell/hookwell/internal/payload"
)

// Receive stores an event that was verified elsewhere, such as by the source's middleware. A nil
// error means that it is durable, and isNew is false for a duplicate. After an error, respond with
// 503; after a *hookwell.Refusal, with 401.
//
// Process the event in a destination, not when isNew is true: a new event whose commit was retried
// can be reported as a duplicate.
func (b *Inbox) Receive(ctx context.Context, source *hookwell.Source, e hookwell.Event) (isNew bool, err error) {
	s, err := b.resolveSource(source)
	if err != nil {
		return false, err
	}
	if s == nil {
		return false, fmt.Errorf("source %q is not one of this inbox's: add it to Config.Sources", source.Name())
	}
	e.Source = source.Name()
	r := &http.Request{Method: e.Method, URL: &url.URL{RawQuery: e.Query}, Header: e.Header, Body: http.NoBody}
	trace, ends := b.beginRequest(r.WithContext(ctx), e.Source)
	received, err := b.storeEvent(ctx, s, e, trace)
	b.endRequest(e.Source, newReceipt(received, err), ends)
	return slices.ContainsFunc(received, func(r Received) bool { return !r.Duplicate }), err
}

func (b *Inbox) storeEvent(ctx context.Context, source *sourceRoutes, e hookwell.Event, trace string) ([]Received, error) {
	if err := b.checkSeal(ctx, source, e); err != nil {
		return nil, err
	}
	items := source.Items(e)
	records := make([]driver.Record, len(items))
	for i, item := range items {
		packed := payload.Pack(item.Event, trace)
		records[i] = driver.Record{Keys: toDriverKeys(item.Keys...), Event: &packed, Deliveries: b.routeEvent(source, item.Event)}
		if len(records[i].Deliveries) == 0 {
			records[i].Deliveries = []driver.NewDelivery{{Destination: source.router, State: driver.Unrouted}}
		}
	}
	var stored []driver.AppendResult
	// Other requests commit between the parts of a large batch. If a part fails, the
	// sender's retry stores the rest, and the keys make the earlier parts duplicates.
	for part := range slices.Chunk(records, maxRequestRecords) {
		results, err := b.commitRecords(ctx, source, e, part)
		if err != nil {
			return nil, err
		}
		if stored == nil {
			stored = results
		} else {
			stored = append(slices.Clip(stored), results...)
		}
	}

	b.incrementCounter(driver.CounterSecret, e.Source, e.SecretID)
	received := make([]Received, len(items))
	for i, s := range stored {
		received[i] = Received{Event: items[i].Event, InboxID: s.ID.String(), Duplicate: s.Duplicate}
		if s.Duplicate {
			b.incrementCounter(driver.CounterDuplicate, e.Source, "")
			if b.duplicateLog.Allow() {
				b.log.Info("a duplicate was acknowledged and not delivered; only a replay runs an event again",
					"source", e.Source, "event", s.ID.String())
			}
			continue
		}
		if b.hasWorker() {
			b.events.add(s.ID, records[i].Event)
		}
		if received[i].Destinations = b.notifyWorker(records[i].Deliveries); received[i].Destinations == nil {
			if b.unroutedLog.Allow() {
				b.log.Info("an event matches no destination, and is stored as unrouted", "source", e.Source, "type", items[i].Type, "event", s.ID.String())
			}
		}
	}
	return received, nil
}

func (b *Inbox) commitRecords(ctx context.Context, source *sourceRoutes, e hookwell.Event, records []driver.Record) ([]driver.AppendResult, error) {
	stored, err := b.committer.commit(ctx, records, len(e.Body))
	if err != nil {
		b.incrementCounter(driver.CounterUnstored, source.Name(), "")
		return nil, fmt.Errorf("store the event: %w", err)
	}
	return stored, nil
}

// notifyWorker wakes the worker for new deliveries, and returns their destinations.
func (b *Inbox) notifyWorker(deliveries []driver.NewDelivery) (destinationNames []string) {
	for _, r := range deliveries {
		if r.State != driver.Unrouted {
			destinationNames = append(destinationNames, r.Destination)
		}
	}
	b.wakeWorker(false, destinationNames...)
	return destinationNames
}

// checkSeal binds a signature that does not cover the body to the first body that it arrived with,
// so that a captured signature cannot be reused with another body.
func (b *Inbox) checkSeal(ctx context.Context, source *sourceRoutes, e hookwell.Event) error {
	token, ok := source.Seal(e)
	if !ok {
		return nil
	}
	body := sha256.Sum256(e.Body)
	pair := hookwell.Key{Sum: sha256.Sum256(append(token.Sum[:], body[:]...))}
	stored, err := b.commitRecords(ctx, source, e, []driver.Record{{Keys: toDriverKeys(pair, token)}})
	if err == nil && stored[0].Duplicate && stored[0].KeyIndex != 0 {
		return &hookwell.Refusal{Reason: hookwell.ReasonSignatureReused, Status: http.StatusUnauthorized}
	}
	return err
}

func toDriverKeys(keys ...hookwell.Key) []driver.Key {
	stored := make([]driver.Key, len(keys))
	for i, k := range keys {
		stored[i] = driver.Key{Hash: [16]byte(k.Sum[:]), LookupOnly: k.LookupOnly, Discriminator: k.Discriminator}
	}
	return stored
}

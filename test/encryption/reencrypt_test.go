package encryption

import (
	"context"
	"fmt"
	"sync"
	"testing"
	"time"

	"github.com/go-hookwell/hookwell/inbox/driver"
	"github.com/go-hookwell/hookwell/internal/payload"
	"github.com/go-hookwell/hookwell/internal/testutil/inboxtest"
	"github.com/go-hookwell/hookwell/ops"
)

func TestReencryptRemovesPlaintextAndThenTheOldKey(t *testing.T) {
	forEachDatabase(t, func(t *testing.T, newDatabase func(*testing.T) database) {
		m, d, oldKey, newKey := newMarkers(), newDatabase(t), generateKey(t), generateKey(t)
		s := d.open()
		f := plantMarkers(t, s, m, func() {})
		inboxtest.RequireEqual(t, "markers before", d.findMarkers(m), m.listNames())
		for _, keys := range [][]string{{oldKey}, {newKey, oldKey}} {
			inboxtest.RequireNoError(t, s.SetEncryptionKeys(t.Context(), keys...))
			requireReadable(t, s, m)
			r := inboxtest.Must(f.Ops.Reencrypt(t.Context(), nil))
			inboxtest.RequireEqual(t, "total, scanned, rewritten, unreadable and removable",
				[]int64{r.TotalEvents, r.ScannedEvents, r.RewrittenRows, r.UnreadableRows, int64(len(r.RemovableKeyIDs))}, []int64{2, 2, 6, 0, int64(len(keys) - 1)})
			inboxtest.RequireEqual(t, "markers after", d.findMarkers(m), nil)
		}
		requireReadable(t, d.open(newKey), m)
	})
}

// appendEvents stores count events whose payload is their provider ID.
func appendEvents(t *testing.T, s store, count int) (ids []driver.EventID) {
	records := make([]driver.Record, count)
	for i := range records {
		records[i].Event = &driver.Event{Source: "pay", ProviderID: fmt.Sprint(i), Payload: fmt.Append(nil, i)}
		records[i].Deliveries = []driver.NewDelivery{{Destination: "app", State: driver.Ready}}
	}
	for _, result := range inboxtest.Must(s.Append(t.Context(), time.Time{}, records)) {
		ids = append(ids, result.ID)
	}
	return ids
}

func TestInterruptedReencryptionResumes(t *testing.T) {
	forEachDatabase(t, func(t *testing.T, newDatabase func(*testing.T) database) {
		d, oldKey, newKey := newDatabase(t), generateKey(t), generateKey(t)
		s := d.open(oldKey)
		ids := appendEvents(t, s, 300)
		inboxtest.RequireNoError(t, s.SetEncryptionKeys(t.Context(), newKey, oldKey))
		ctx, cancel := context.WithCancel(t.Context())
		first, err := ops.New(s).Reencrypt(ctx, func(ops.Reencryption) { cancel() })
		inboxtest.RequireErrorIs(t, err, context.Canceled, "")
		_, err = d.tryOpen(newKey)
		inboxtest.RequireErrorContains(t, err, missingKeyMessage)

		second := inboxtest.Must(ops.New(s).Reencrypt(t.Context(), nil))
		inboxtest.RequireEqual(t, "both calls rewrote rows", first.RewrittenRows > 0 && second.RewrittenRows > 0, true)
		inboxtest.RequireEqual(t, "rewritten rows", first.RewrittenRows+second.RewrittenRows, 300)
		events := inboxtest.Must(d.open(newKey).LoadEvents(t.Context(), ids))
		for i, id := range ids {
			inboxtest.RequireEqual(t, "payload", string(events[id].Payload), fmt.Sprint(i))
		}
	})
}

func TestReencryptFailsWhileAnInstanceEncryptsWithTheOldKey(t *testing.T) {
	forEachDatabase(t, func(t *testing.T, newDatabase func(*testing.T) database) {
		d, oldKey, newKey := newDatabase(t), generateKey(t), generateKey(t)
		appendEvents(t, d.open(oldKey), 1)
		result, err := ops.New(d.open(newKey, oldKey)).Reencrypt(t.Context(), nil)
		inboxtest.RequireErrorContains(t, err, "in use by a running instance")
		inboxtest.RequireEqual(t, "rewritten rows and removable keys", []int{int(result.RewrittenRows), len(result.RemovableKeyIDs)}, []int{0, 0})
	})
}

func TestReencryptFailsWhileAnInstanceStoresPlaintext(t *testing.T) {
	forEachDatabase(t, func(t *testing.T, newDatabase func(*testing.T) database) {
		d, done := newDatabase(t), make(chan error, 1)
		keyless, operator := d.open(), ops.New(d.open(generateKey(t)))
		go func() {
			_, err := operator.Reencrypt(t.Context(), nil)
			done <- err
		}()
		inboxtest.WaitUntil(t, "re-encryption ends", func() bool {
			appendEvents(t, keyless, 1)
			return len(done) > 0
		})
		inboxtest.RequireErrorContains(t, <-done, "still stores events in plaintext")
	})
}

func TestErasedPayloadIsNotEncrypted(t *testing.T) {
	forEachDatabase(t, func(t *testing.T, newDatabase func(*testing.T) database) {
		d, erased := newDatabase(t), driver.Event{Source: "pay", Payload: []byte(payload.ErasedMarker)}
		keyless, s := d.open(), d.open(generateKey(t))
		inboxtest.Must(s.Restore(t.Context(), []driver.RestoredEvent{{EventDetail: driver.EventDetail{
			ID: 1, Event: erased, Deliveries: []driver.Delivery{{Destination: "app", State: driver.Done}},
		}}}))
		inboxtest.RequireEqual(t, "rewritten rows", inboxtest.Must(ops.New(s).Reencrypt(t.Context(), nil)).RewrittenRows, 0)
		inboxtest.RequireEqual(t, "stored event", *inboxtest.Must(keyless.LoadEvents(t.Context(), []driver.EventID{1}))[1], erased)
	})
}

// The erasure commits after the second batch has read its payloads, while that batch waits for a lock.
func TestReencryptKeepsAConcurrentErasure(t *testing.T) {
	forEachDatabase(t, func(t *testing.T, newDatabase func(*testing.T) database) {
		d := newDatabase(t)
		s := d.open()
		ids := appendEvents(t, s, 200)
		inboxtest.RequireNoError(t, s.SetEncryptionKeys(t.Context(), generateKey(t)))
		db, commitErr := d.openSQL(), make(chan error, 1)
		startErasure := sync.OnceFunc(func() {
			tx := inboxtest.Must(db.BeginTx(t.Context(), nil))
			inboxtest.Must(tx.ExecContext(t.Context(), `UPDATE hookwell_events SET payload = $1`, []byte(payload.ErasedMarker)))
			time.AfterFunc(500*time.Millisecond, func() { commitErr <- tx.Commit() })
		})
		inboxtest.Must(s.Reencrypt(t.Context(), func(driver.Reencryption) { startErasure() }))
		inboxtest.RequireNoError(t, <-commitErr)
		events := inboxtest.Must(s.LoadEvents(t.Context(), ids))
		for _, id := range ids {
			inboxtest.RequireEqual(t, "payload", string(events[id].Payload), payload.ErasedMarker)
		}
	})
}

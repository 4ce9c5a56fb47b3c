package encryption

import (
	"bytes"
	"context"
	"database/sql"
	"errors"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/go-hookwell/hookwell"
	"github.com/go-hookwell/hookwell/inbox"
	"github.com/go-hookwell/hookwell/internal/encryption"
	"github.com/go-hookwell/hookwell/internal/testutil/inboxtest"
	"github.com/go-hookwell/hookwell/ops"
	"github.com/go-hookwell/hookwell/postgres"
	"github.com/go-hookwell/hookwell/sqlite"
)

const missingKeyMessage = "is missing or wrong"

func replayFiltered(t *testing.T, f *inboxtest.Fixture, id string) {
	_, err := f.Ops.Replay(t.Context(), ops.Filter{IDs: []string{id}, Destination: "filtered"}, ops.Action{})
	inboxtest.RequireNoError(t, err)
	f.Drain()
}

func TestMarkersAreNeverStoredInPlaintext(t *testing.T) {
	forEachDatabase(t, func(t *testing.T, newDatabase func(*testing.T) database) {
		m, control := newMarkers(), newDatabase(t)
		plantMarkers(t, control.open(), m, func() {})
		inboxtest.RequireEqual(t, "markers without encryption", control.findMarkers(m), m.listNames())

		d := newDatabase(t)
		requireNoMarker := func() { inboxtest.RequireEqual(t, "markers with encryption", d.findMarkers(m), nil) }
		s := d.open(generateKey(t))
		f := plantMarkers(t, s, m, requireNoMarker)
		requireReadable(t, s, m)

		var export bytes.Buffer
		inboxtest.Must(f.Ops.Export(t.Context(), &export, ops.Filter{}, nil))
		inboxtest.RequireNoError(t, s.Close())
		requireNoMarker()

		// An export is plaintext, so it moves to a database with another key.
		d = newDatabase(t)
		s = d.open(generateKey(t))
		for _, expectedSkipped := range []int{0, 2} {
			counts := inboxtest.Must(ops.New(s).Import(t.Context(), bytes.NewReader(export.Bytes()), nil))
			inboxtest.RequireEqual(t, "skipped and renamed events", []int{counts.Skipped, counts.Renamed}, []int{expectedSkipped, 0})
		}
		requireNoMarker()
		requireReadable(t, s, m)
	})
}

func TestTransactionalHandlerOutputIsEncrypted(t *testing.T) {
	forEachDatabase(t, func(t *testing.T, newDatabase func(*testing.T) database) {
		m, d := newMarkers(), newDatabase(t)
		s := d.open(generateKey(t))
		report := func(e inbox.Event) error { e.Report(200, []byte(m["output"])); return nil }
		var handler inbox.Handler
		switch s := s.(type) {
		case *sqlite.Store:
			handler = inbox.InTx(s, func(_ context.Context, _ *sql.Tx, e inbox.Event) error { return report(e) })
		case *postgres.Store:
			handler = inbox.InTx(s, func(_ context.Context, _ pgx.Tx, e inbox.Event) error { return report(e) })
		}
		f := inboxtest.New(t, inbox.Config{Store: s, Destinations: []inbox.Destination{{Handler: handler}}})
		f.Send(hookwell.Event{ID: "a"})
		f.Advance(time.Minute)
		history := f.Event("a").Deliveries[0].Attempts
		inboxtest.RequireEqual(t, "output", history[len(history)-1].Output, m["output"])
		inboxtest.RequireEqual(t, "markers", d.findMarkers(m), nil)
	})
}

func TestOpenFailsWithoutAKeyThatRowsNeed(t *testing.T) {
	forEachDatabase(t, func(t *testing.T, newDatabase func(*testing.T) database) {
		d, oldKey, newKey := newDatabase(t), generateKey(t), generateKey(t)
		s := d.open(oldKey)
		f := inboxtest.New(t, inbox.Config{Store: s})
		f.Send(hookwell.Event{ID: "old"})
		inboxtest.RequireErrorContains(t, s.SetEncryptionKeys(t.Context(), newKey), missingKeyMessage)
		inboxtest.RequireNoError(t, s.SetEncryptionKeys(t.Context(), newKey, oldKey))
		f.Send(hookwell.Event{ID: "new"})
		for _, keys := range [][]string{nil, {generateKey(t)}, {oldKey}, {newKey}} {
			_, err := d.tryOpen(keys...)
			inboxtest.RequireErrorContains(t, err, missingKeyMessage)
		}
		for _, keys := range [][]string{{}, {""}} {
			_, err := d.tryOpen(keys...)
			inboxtest.RequireErrorContains(t, err, "hookwell secret")
		}
		d.open(oldKey, newKey)
	})
}

func TestUnknownKeyPostponesOnlyItsDeliveries(t *testing.T) {
	forEachDatabase(t, func(t *testing.T, newDatabase func(*testing.T) database) {
		d, oldKey, newKey := newDatabase(t), generateKey(t), generateKey(t)
		var delivered sync.Map
		destinations := []inbox.Destination{{Retry: inbox.Retry{Attempts: 1}, Handler: func(_ context.Context, e inbox.Event) error {
			delivered.Store(e.ID, string(e.Body))
			return nil
		}}}
		staleStore := d.open(oldKey)
		stale := inboxtest.New(t, inbox.Config{Store: staleStore, Destinations: destinations})
		current := stale.NewPeer(inbox.Config{Store: d.open(newKey, oldKey), Destinations: destinations})
		bodies := map[string][]byte{"small": []byte("small"), "large": surroundMarker("", 400<<10)}
		for id, body := range bodies {
			current.Send(hookwell.Event{ID: id, Body: body})
		}
		stale.NewPeer(inbox.Config{Destinations: destinations}).Send(hookwell.Event{ID: "readable"})

		stale.Advance(time.Minute)
		inboxtest.RequireEqual(t, "state of the readable event", current.Event("readable").State, ops.Done)
		for id := range bodies {
			e := current.Event(id)
			inboxtest.RequireEqual(t, "state and attempts", []any{e.State, e.Attempts, len(e.Deliveries[0].Attempts)}, []any{ops.Pending, 0, 0})
		}
		inboxtest.RequireEqual(t, "the cause is logged", stale.Logs.Count(missingKeyMessage) > 0, true)
		_, err := stale.Ops.Export(t.Context(), new(bytes.Buffer), ops.Filter{}, nil)
		inboxtest.RequireErrorContains(t, err, missingKeyMessage)

		inboxtest.RequireNoError(t, staleStore.SetEncryptionKeys(t.Context(), oldKey, newKey))
		stale.Advance(time.Minute)
		for id, body := range bodies {
			got, _ := delivered.Load(id)
			inboxtest.RequireEqual(t, "body of "+id+" is intact", got == string(body), true)
		}
	})
}

func TestPayloadCopiedToAnotherEventIsDamaged(t *testing.T) {
	forEachDatabase(t, func(t *testing.T, newDatabase func(*testing.T) database) {
		d := newDatabase(t)
		f := inboxtest.New(t, inbox.Config{Store: d.open(generateKey(t))})
		f.Send(hookwell.Event{ID: "a"}, hookwell.Event{ID: "b"})
		inboxtest.Must(d.openSQL().ExecContext(t.Context(), `UPDATE hookwell_events SET payload = (SELECT payload FROM hookwell_events ORDER BY id LIMIT 1)`))
		inboxtest.RequireEqual(t, "exactly one is damaged", f.Event("a").Damaged != f.Event("b").Damaged, true)
		inboxtest.RequireEqual(t, "the damaged event has no body", f.Event("a").Body == nil || f.Event("b").Body == nil, true)
	})
}

// A destination chooses its response, so that can start like a ciphertext.
func TestOutputThatResemblesCiphertextIsKept(t *testing.T) {
	forEachDatabase(t, func(t *testing.T, newDatabase func(*testing.T) database) {
		output, s := "\xfehwen\x01"+strings.Repeat("x", 100), newDatabase(t).open()
		f := inboxtest.New(t, inbox.Config{Store: s, Destinations: []inbox.Destination{{Handler: func(_ context.Context, e inbox.Event) error {
			e.Report(200, []byte(output))
			return nil
		}}}})
		f.Send(hookwell.Event{ID: "a"})
		f.Drain()
		inboxtest.RequireEqual(t, "output", f.Event("a").Deliveries[0].Attempts[0].Output, output)
		inboxtest.RequireNoError(t, s.SetEncryptionKeys(t.Context(), generateKey(t)))
		inboxtest.RequireEqual(t, "rewritten rows", inboxtest.Must(f.Ops.Reencrypt(t.Context(), nil)).RewrittenRows, 2)
		inboxtest.RequireEqual(t, "output after re-encryption", f.Event("a").Deliveries[0].Attempts[0].Output, output)
	})
}

func TestForgottenKeyLeavesItsEventsUnreadable(t *testing.T) {
	forEachDatabase(t, func(t *testing.T, newDatabase func(*testing.T) database) {
		d, newKey := newDatabase(t), generateKey(t)
		operator, lost := ops.New(d.open()), d.open(generateKey(t))
		inboxtest.New(t, inbox.Config{Store: lost}).Send(hookwell.Event{ID: "a"})
		inboxtest.RequireNoError(t, lost.Close())
		_, err := d.tryOpen(newKey)
		missing, _ := errors.AsType[encryption.MissingKeyError](err)
		inboxtest.RequireErrorIs(t, operator.ForgetEncryptionKey(t.Context(), newKey), ops.ErrInvalid, "16 hex digits")
		inboxtest.RequireNoError(t, operator.ForgetEncryptionKey(t.Context(), string(missing.ID)))
		inboxtest.RequireErrorIs(t, operator.ForgetEncryptionKey(t.Context(), string(missing.ID)), ops.ErrNotFound, "")
		f := inboxtest.New(t, inbox.Config{Store: d.open(newKey)})
		inboxtest.RequireEqual(t, "damaged", f.Event("a").Damaged, true)
	})
}

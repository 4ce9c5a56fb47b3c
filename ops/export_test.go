package ops_test

import (
	"bytes"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/go-hookwell/hookwell"
	"github.com/go-hookwell/hookwell/inbox/driver"
	"github.com/go-hookwell/hookwell/internal/payload"
	"github.com/go-hookwell/hookwell/internal/testutil/inboxtest"
	"github.com/go-hookwell/hookwell/ops"
)

func (f *manualFixture) exportText(filter ops.Filter) string {
	var out bytes.Buffer
	inboxtest.Must(f.Export(f.T.Context(), &out, filter, nil))
	return out.String()
}

func (f *manualFixture) importText(export string) (ops.TransferCounts, error) {
	return f.Import(f.T.Context(), strings.NewReader(export), nil)
}

func (f *manualFixture) receiveOrdered(key string, ids ...string) {
	for _, id := range ids {
		f.receiveEvent("shop", hookwell.Event{ID: id, Type: "invoice.paid", Header: http.Header{"X-Key": {key}}})
	}
}

const invalidUTF8 = "a\x00\\u0000\xed\xa0\x80\xff<\u2028\xe2\x82"

// newPopulatedFixture has an event in each state, and an ordering key whose queue is not in ID order.
func newPopulatedFixture(t *testing.T) *manualFixture {
	f := newManualFixture(t, newMemoryStore(t))
	f.receiveInvoices("pruned")
	f.runAttempt(driver.Done)
	f.pruneDone()
	f.receiveInvoices("done", "dead", "discarded")
	f.runAttempt(driver.Done)
	f.runAttempt(driver.Dead)
	inboxtest.Must(f.Discard(t.Context(), ops.Filter{IDs: []string{"discarded"}}, ops.Action{}))
	f.receiveEvent("bank", hookwell.Event{
		ID: invalidUTF8, Type: invalidUTF8, Method: "PUT", Path: "/a%2Fb/" + invalidUTF8, Query: invalidUTF8, SecretID: "abc", Time: f.Clock.Now(), Body: []byte(invalidUTF8),
		Header: http.Header{"A": {invalidUTF8, "", "2"}, "B": {"é"}},
	})
	f.receiveEvent("bank", hookwell.Event{Body: []byte(`{"no":"id"}`)})
	f.receiveOrdered("k", "second", "first")
	f.runAttempt(driver.Dead)
	f.runAttempt(driver.Waiting)
	f.replayAndRoute("second")
	f.receiveOrdered("k", "third")
	damaged := driver.Event{Source: "bank", Payload: []byte(invalidUTF8)}
	inboxtest.Must(f.Store.Append(t.Context(), f.Clock.Now().Add(time.Second), []driver.Record{{Event: &damaged, Deliveries: []driver.NewDelivery{{Destination: "old", State: driver.Dead, RoutingError: invalidUTF8}}}}))
	inboxtest.RequireNoError(t, f.Pause(t.Context(), "old"))
	return f
}

func TestExportImportRoundTrip(t *testing.T) {
	for name, open := range map[string]func(*testing.T) driver.Store{
		"SQLite":     newMemoryStore,
		"PostgreSQL": newPostgresStore,
	} {
		t.Run(name, func(t *testing.T) {
			to, from := newManualFixture(t, open(t)), newPopulatedFixture(t)
			export := from.exportText(ops.Filter{})
			// 8 keys are of IDs, and 5 of the raw bytes of bodies that are not JSON.
			inboxtest.RequireEqual(t, "imported", inboxtest.Must(to.importText(export)), ops.TransferCounts{Events: 9, Keys: 13})
			inboxtest.RequireEqual(t, "imported again", inboxtest.Must(to.importText(export)), ops.TransferCounts{Events: 9, Keys: 13, Skipped: 9})
			inboxtest.RequireEqual(t, "a second export", to.exportText(ops.Filter{}), export)
			for _, e := range inboxtest.Must(from.List(t.Context(), ops.Filter{}, ops.Paging{})).Events {
				inboxtest.RequireEqual(t, "event", to.getEvent(e.ID), from.getEvent(e.ID))
			}
			to.Clock.Set(from.Clock.Now())
			got, expected := inboxtest.Must(to.Status(t.Context())).Destinations, inboxtest.Must(from.Status(t.Context())).Destinations
			for i := range min(len(got), len(expected)) {
				expected[i].Done, expected[i].Failed, expected[i].Health = got[i].Done, got[i].Failed, got[i].Health // An export has no counters.
			}
			inboxtest.RequireEqual(t, "destinations", got, expected)
			for _, id := range []string{"pruned", "done"} {
				inboxtest.RequireEqual(t, "a resend of "+id+" is new", to.receiveEvent("shop", newInvoice(id)), false)
			}
			inboxtest.RequireEqual(t, "what runs before the retry is due", to.runAttempt(driver.Done), "")
			to.Clock.Advance(time.Minute)
			from.Clock.Advance(time.Minute)
			for _, id := range []string{"first", "second", "third"} {
				inboxtest.RequireEqual(t, "next with the ordering key", to.runAttempt(driver.Dead), id)
				from.runAttempt(driver.Done)
			}
			for _, f := range []*manualFixture{from, to} {
				f.replayAndRoute("dead")
			}
			inboxtest.RequireEqual(t, "the nonce of the idempotency key", to.claimBilling(1)[0].Nonce, from.claimBilling(1)[0].Nonce)
		})
	}
}

func TestExportKeepsDiscriminatorsAndPaths(t *testing.T) {
	prefix := hookwell.IDPrefix("shared")
	appendEvent := func(f *manualFixture, discriminator int64) driver.AppendResult {
		key := driver.Key{Discriminator: discriminator}
		copy(key.Hash[:], prefix[:])
		event := payload.Pack(hookwell.Event{Source: "shop", ID: "shared", Path: "/a%2Fb", Body: fmt.Append(nil, discriminator)}, "")
		f.Clock.Advance(time.Millisecond)
		return inboxtest.Must(f.Store.Append(t.Context(), f.Clock.Now(), []driver.Record{{
			Keys: []driver.Key{key}, Event: &event, Deliveries: []driver.NewDelivery{{Destination: "billing", State: driver.Ready}},
		}}))[0]
	}
	discriminators := []int64{1<<62 + 1, -3, 5}
	from := newManualFixture(t, newMemoryStore(t))
	for _, discriminator := range discriminators {
		appendEvent(from, discriminator)
	}
	for _, filter := range []ops.Filter{{}, {State: ops.Pending}} {
		to := newManualFixture(t, newMemoryStore(t))
		inboxtest.RequireEqual(t, "skipped", inboxtest.Must(to.importText(from.exportText(filter))).Skipped, 0)
		inboxtest.RequireEqual(t, "a second export", to.exportText(ops.Filter{}), from.exportText(ops.Filter{}))
		for _, discriminator := range discriminators {
			stored := appendEvent(to, discriminator)
			inboxtest.RequireEqual(t, "a resend is a duplicate", stored.Duplicate, true)
			event, _, err := payload.Unpack(inboxtest.Must(to.Store.Load(t.Context(), []driver.EventID{stored.ID}))[0].Event)
			inboxtest.RequireNoError(t, err)
			inboxtest.RequireEqual(t, "path and body", event.Path+" "+string(event.Body), fmt.Sprint("/a%2Fb ", discriminator))
		}
		inboxtest.RequireEqual(t, "another event with the ID is a duplicate", appendEvent(to, 7).Duplicate, false)
	}
}

func TestExportKeepsAnyBytes(t *testing.T) {
	from, to := newManualFixture(t, newMemoryStore(t)), newManualFixture(t, newMemoryStore(t))
	anyText := rapid.OneOf(rapid.StringN(0, 20, -1), rapid.Map(rapid.SliceOfN(rapid.Byte(), 0, 20), func(b []byte) string { return string(b) }))
	var sent []hookwell.Event
	for seed := range 200 {
		text := rapid.SliceOfN(anyText, 5, 5).Example(seed)
		e := hookwell.Event{Source: "bank", Type: text[0], Query: text[1], Header: http.Header{"X" + text[2]: {text[3]}}, Body: []byte(text[4])}
		from.receiveEvent("bank", e)
		sent = append(sent, e)
	}
	inboxtest.Must(to.importText(from.exportText(ops.Filter{})))
	events := inboxtest.Must(to.List(t.Context(), ops.Filter{}, ops.Paging{Limit: ops.MaxLimit, OldestFirst: true})).Events
	inboxtest.RequireEqual(t, "events", len(events), len(sent))
	for i, e := range events {
		inboxtest.RequireEqual(t, "event", to.getEvent(e.ID).Event(), sent[i])
	}
}

var errDiskFull = errors.New("the disk is full")

type failingWriter struct{}

func (failingWriter) Write([]byte) (int, error) { return 0, errDiskFull }

func TestExportStopsOnWriteError(t *testing.T) {
	f := newManualFixture(t, newMemoryStore(t))
	f.appendDeadEvents(2000)
	moved, err := f.Export(t.Context(), failingWriter{}, ops.Filter{}, nil)
	inboxtest.RequireErrorIs(t, err, errDiskFull, "")
	inboxtest.RequireEqual(t, "it stopped early", moved.Events < 2000, true)
}

func TestImportTreatsRunningAttemptAsFailed(t *testing.T) {
	from, to := newManualFixture(t, newMemoryStore(t)), newManualFixture(t, newMemoryStore(t))
	from.receiveInvoices("running", "discarded")
	from.claimBilling(2)
	inboxtest.Must(from.Discard(t.Context(), ops.Filter{IDs: []string{"discarded"}}, ops.Action{}))
	inboxtest.Must(to.importText(from.exportText(ops.Filter{})))
	inboxtest.RequireEqual(t, "state", to.getEvent("discarded").State, ops.Discarded)
	inboxtest.RequireEqual(t, "attempt", to.claimBilling(2)[0].Attempt, 2)
}

func TestImportSkipsDuplicateEvent(t *testing.T) {
	from, to := newManualFixture(t, newMemoryStore(t)), newManualFixture(t, newMemoryStore(t))
	from.receiveInvoices("a", "both")
	to.Clock.Advance(time.Hour)
	to.receiveInvoices("both", "b")
	inboxtest.RequireEqual(t, "skipped", inboxtest.Must(to.importText(from.exportText(ops.Filter{}))).Skipped, 1)
	inboxtest.RequireEqual(t, "events", to.listEventIDs(ops.Filter{}, ops.Paging{}), "b both a")
}

func TestFilteredExportOmitsOtherKeys(t *testing.T) {
	to := newManualFixture(t, newMemoryStore(t))
	inboxtest.Must(to.importText(newPopulatedFixture(t).exportText(ops.Filter{State: ops.Done})))
	inboxtest.RequireEqual(t, "an exported event is new", to.receiveEvent("shop", newInvoice("done")), false)
	inboxtest.RequireEqual(t, "an excluded event is new", to.receiveEvent("shop", newInvoice("dead")), true)
}

func TestImportResumesAfterTruncatedFile(t *testing.T) {
	from, to := newManualFixture(t, newMemoryStore(t)), newManualFixture(t, newMemoryStore(t))
	from.receiveOrdered("k", "a", "b")
	from.appendDeadEvents(200)
	from.receiveInvoices("after the truncation")
	export := from.exportText(ops.Filter{})
	lines := strings.SplitAfter(export, "\n")
	for _, truncated := range []string{strings.Join(lines[:150], ""), strings.Join(lines[:150], "") + lines[150][:40]} {
		moved, err := to.importText(truncated)
		inboxtest.RequireErrorIs(t, err, ops.ErrInvalid, "truncated")
		inboxtest.RequireEqual(t, "imported events", moved.Events, 128)
	}
	inboxtest.RequireEqual(t, "a resend of an event that is missing is new", to.receiveEvent("shop", hookwell.Event{ID: "after the truncation", Type: "ping"}), true)
	inboxtest.Must(to.importText(export))
	inboxtest.RequireEqual(t, "order", []string{to.runAttempt(driver.Done), to.runAttempt(driver.Done)}, []string{"a", "b"})
}

func TestImportAcceptsBOMAndCRLF(t *testing.T) {
	export := newPopulatedFixture(t).exportText(ops.Filter{})
	for _, saved := range []string{
		"\ufeff" + export, strings.ReplaceAll(export, "\n", "\r\n"), strings.TrimSuffix(export, "\n"), "\n" + export + "\n\n", export + export,
	} {
		to := newManualFixture(t, newMemoryStore(t))
		inboxtest.Must(to.importText(saved))
		inboxtest.RequireEqual(t, "a second export", to.exportText(ops.Filter{}), export)
	}
}

func TestImportRejectsInvalidInput(t *testing.T) {
	from := newManualFixture(t, newMemoryStore(t))
	from.receiveInvoices("a")
	from.runAttempt(driver.Dead)
	export := from.exportText(ops.Filter{})
	edit := func(old, changed string) string { return strings.ReplaceAll(export, old, changed) }
	for text, file := range map[string]string{
		"is empty":                          "\n",
		"not an export":                     `{"id":"hw_0000000000000001"}`,
		"UTF-16":                            "\xff\xfe{\x00",
		"compressed":                        "\x1f\x8b\x08",
		"upgrade Hookwell":                  edit(`export":1`, `export":2,"new":true`),
		"line 1: it contains more than one": edit("\n", ""),
		"line 2: it is not UTF-8":           edit("body of", "\xe9"),
		`unknown field "bod"`:               edit(`"body"`, `"bod"`),
		"has no body":                       edit(`"body":"body of a",`, ""),
		"text must be a string":             edit(`"body of a"`, `{}`),
		"name of a source":                  edit(`"shop"`, `"a\u0000"`),
		"name of a destination":             edit(`"billing"`, `"@bank"`),
		`cannot be in the state "held"`:     edit(`"dead"`, `"held"`),
		`cannot be in the state "pending"`:  edit(`"dead"`, `"pending"`),
		"not an event ID":                   edit(`"hw_`, `"`),
		"must start with /":                 edit(`"body":`, `"path":"@host","body":`),
		"32 hex digits":                     edit(`"hash":"`, `"hash":"00`),
	} {
		to := newManualFixture(t, newMemoryStore(t))
		_, err := to.importText(file)
		inboxtest.RequireErrorIs(t, err, ops.ErrInvalid, text)
		inboxtest.RequireEqual(t, "events after "+text, to.listEventIDs(ops.Filter{}, ops.Paging{}), "")
	}
}

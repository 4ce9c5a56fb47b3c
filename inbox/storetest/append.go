package storetest

import (
	"bytes"
	"context"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/go-hookwell/hookwell/inbox/driver"
)

func newRecordWithKeys(name string, keys ...driver.Key) driver.Record {
	r := newRecord(name)
	r.Keys = keys
	return r
}

func (s *suite) AppendStoresEventAndDeliveries() {
	r := newRecord("a", newDelivery(billing), driver.NewDelivery{Destination: mailer, State: driver.Ready, Nonce: 1<<62 - 1})
	stored := s.appendRecords(r)[0]
	assertEqual(s, "time of the ID", stored.ID.Time(), s.now)
	for _, delivery := range r.Deliveries {
		got := s.assertClaims(delivery.Destination, "a")[0]
		assertEqual(s, "claim", got, driver.Claim{
			Lease:       driver.Lease{Event: stored.ID, Destination: delivery.Destination, Token: got.Lease.Token},
			PayloadSize: int64(len(r.Event.Payload)), Nonce: delivery.Nonce, Attempt: 1, AttemptSinceReplay: 1,
		})
		assertEqual(s, "event", s.loadClaimedEvent(got), *r.Event)
	}
}

func (s *suite) AppendAcceptsEmptyBatch() { s.appendRecords() }

func (s *suite) AppendPreservesSpecialEmptyAndLargeValues() {
	events := []driver.Event{
		{Source: sourceName, Type: specialBytes, ProviderID: specialBytes, Payload: []byte(specialBytes)},
		{Source: sourceName, Payload: []byte{}},
		{Source: sourceName, Type: strings.Repeat("t", 256), ProviderID: strings.Repeat("i", 1024), Payload: bytes.Repeat([]byte{0, 255, 7}, 1<<20)},
	}
	var records []driver.Record
	for i := range events {
		records = append(records, driver.Record{Event: &events[i], Deliveries: []driver.NewDelivery{
			newDelivery(billing), {Destination: mailer, State: driver.Dead, RoutingError: events[i].Type},
		}})
	}
	s.appendRecords(records...)
	claims := s.requestClaims(newClaimRequest(billing, 10)).Claims
	assertEqual(s, "claims", len(claims), len(events))
	for i, c := range claims {
		if e, loaded := events[i], s.loadClaimedEvent(c); loaded.Type != e.Type || loaded.ProviderID != e.ProviderID || !bytes.Equal(loaded.Payload, e.Payload) {
			s.t.Errorf("event %d was changed by the store: type %.40q, ID %.40q, %d bytes", i, loaded.Type, loaded.ProviderID, len(loaded.Payload))
		}
	}
}

func (s *suite) AppendWritesNothingForDuplicate() {
	first := s.addEvent("a")
	s.advanceClock(400 * 24 * time.Hour)
	again := newRecord("again", newDelivery(mailer))
	again.Keys = []driver.Key{newKey("new"), newKey("a")}
	assertEqual(s, "duplicate", s.appendRecords(again)[0], driver.AppendResult{ID: first, Duplicate: true, KeyIndex: 1})
	s.assertClaims(mailer)
	s.addEvent("new") // The duplicate's other key was not stored.
	s.assertClaims(billing, "a", "new")
}

func (s *suite) AppendFindsDuplicateAfter100000Events() {
	if testing.Short() {
		s.t.Skip("takes several seconds")
	}
	first := s.addEvent("first")
	others := make([]driver.Record, 1000)
	for batch := range 100 {
		for i := range others {
			others[i] = newRecord(strconv.Itoa(batch*len(others) + i))
		}
		s.advanceClock(time.Hour)
		assertEqual(s, "a new event is reported as a duplicate", slices.ContainsFunc(s.appendRecords(others...), func(e driver.AppendResult) bool { return e.Duplicate }), false)
	}
	assertEqual(s, "the resend", s.appendRecords(newRecord("first")), []driver.AppendResult{{ID: first, Duplicate: true}})
}

func (s *suite) AppendReportsFirstDuplicateKey() {
	a, b := s.addEvent("a"), s.addEvent("b")
	assertEqual(s, "duplicates", s.appendRecords(newRecordWithKeys("x", newKey("b"), newKey("a")), newRecordWithKeys("y", newKey("y"), newKey("a"), newKey("b"))),
		[]driver.AppendResult{{ID: b, Duplicate: true}, {ID: a, Duplicate: true, KeyIndex: 1}})
}

func (s *suite) AppendStoresAllKeys() {
	id := s.appendRecords(newRecordWithKeys("a", newKey("id"), newKey("body"), newKey("id")))[0].ID
	assertEqual(s, "duplicates", s.appendRecords(newRecordWithKeys("b", newKey("id")), newRecordWithKeys("c", newKey("body"))),
		[]driver.AppendResult{{ID: id, Duplicate: true}, {ID: id, Duplicate: true}})
	s.assertClaims(billing, "a")
}

func (s *suite) AppendWithoutKeysSkipsDeduplication() {
	s.appendRecords(newRecordWithKeys("a"), newRecordWithKeys("a"))
	s.appendRecords(newRecordWithKeys("a"))
	s.assertClaims(billing, "a", "a", "a")
}

// newLookupOnlyRecords covers each rule for lookup-only keys. The events "a", "c", "d", "e" and
// "g" are new.
func newLookupOnlyRecords() []driver.Record {
	return []driver.Record{
		newRecordWithKeys("a", newKey("1"), newKey("push")),
		newRecordWithKeys("b", newKey("2"), newLookupOnlyKey("push")), // LookupOnly of the stored key applies, not that of the appended key.
		newRecordWithKeys("c", newKey("3"), newLookupOnlyKey("ping")),
		newRecordWithKeys("d", newKey("4"), newKey("ping")), // The stored key stays lookup-only.
		newRecordWithKeys("e", newKey("ping")),
		newRecordWithKeys("f", newLookupOnlyKey("push")),
		newRecordWithKeys("g", newKey("2")), // "b" stored nothing.
		newRecordWithKeys("h", newLookupOnlyKey("ping"), newKey("4")),
	}
}

func (s *suite) checkLookupOnlyResults(stored []driver.AppendResult) {
	s.t.Helper()
	assertEqual(s, "duplicates", []driver.AppendResult{stored[1], stored[5], stored[7]}, []driver.AppendResult{
		{ID: stored[0].ID, Duplicate: true, KeyIndex: 1}, {ID: stored[0].ID, Duplicate: true}, {ID: stored[3].ID, Duplicate: true, KeyIndex: 1},
	})
	s.assertClaims(billing, "a", "c", "d", "e", "g")
}

func (s *suite) AppendIgnoresLookupOnlyKeys() {
	var stored []driver.AppendResult
	for _, r := range newLookupOnlyRecords() {
		s.advanceClock(time.Millisecond)
		stored = append(stored, s.appendRecords(r)...)
	}
	s.checkLookupOnlyResults(stored)
}

func (s *suite) AppendBatchMatchesSequentialAppends() {
	s.checkLookupOnlyResults(s.appendRecords(newLookupOnlyRecords()...))
}

func (s *suite) AppendFindsDuplicatesInBatch() {
	old := s.addEvent("old")
	got := s.appendRecords(newRecord("a"), newRecord("a"), newRecord("old"), newRecord("b"), newRecord("a"))
	assertEqual(s, "results", got, []driver.AppendResult{
		{ID: got[0].ID}, {ID: got[0].ID, Duplicate: true}, {ID: old, Duplicate: true}, {ID: got[3].ID}, {ID: got[0].ID, Duplicate: true},
	})
	s.assertClaims(billing, "old", "a", "b")
}

func (s *suite) AppendStoresKeysWithoutEvent() {
	newKeyOnlyRecord := func(body string) driver.Record {
		return driver.Record{Keys: []driver.Key{newKey(body), newKey("token")}}
	}
	got := slices.Concat(s.appendRecords(newKeyOnlyRecord("one"), newKeyOnlyRecord("one"), newKeyOnlyRecord("two")), s.appendRecords(newKeyOnlyRecord("one"), newKeyOnlyRecord("two")))
	for i, expected := range []driver.AppendResult{{}, {Duplicate: true}, {Duplicate: true, KeyIndex: 1}, {Duplicate: true}, {Duplicate: true, KeyIndex: 1}} {
		expected.ID = got[i].ID
		assertEqual(s, "result "+strconv.Itoa(i), got[i], expected)
	}
	s.assertClaims(billing)
}

func (s *suite) AppendAssignsUniqueIDsWhenClockRepeats() {
	seen := map[driver.EventID]bool{}
	for round := range 6 {
		s.now = startTime.Add(time.Duration(round%2) * -time.Hour)
		for _, stored := range s.appendRecords(slices.Repeat([]driver.Record{newRecordWithKeys("a")}, 50)...) {
			assertEqual(s, "time of the ID", stored.ID.Time(), s.now)
			seen[stored.ID] = true
		}
	}
	assertEqual(s, "distinct IDs", len(seen), 300)
}

func (s *suite) AppendDeduplicatesConcurrentCalls() {
	const senders, events = 12, 10
	results := make([][]driver.AppendResult, senders)
	s.runConcurrently(senders, func(sender int) (err error) {
		// Each sender uses the dedupe keys and ordering keys in a different order, to expose deadlocks.
		records := make([]driver.Record, events)
		for i := range records {
			n := (i + sender) % events
			records[i] = newRecord(strconv.Itoa(n), newOrderedDelivery(int64(1+n)))
			if records[i].Keys = append(records[i].Keys, newKey("body"+strconv.Itoa(n))); sender%2 == 0 {
				slices.Reverse(records[i].Keys)
			}
		}
		results[sender], err = s.store.Append(s.t.Context(), s.now, records)
		return err
	})
	ids, newCount := map[int]driver.EventID{}, 0
	for sender, stored := range results {
		for i, result := range stored {
			n := (i + sender) % events
			if id, ok := ids[n]; ok {
				assertEqual(s, "ID of a duplicate", result.ID, id)
			}
			if ids[n] = result.ID; !result.Duplicate {
				newCount++
			}
		}
	}
	assertEqual(s, "new events", newCount, events)
	assertEqual(s, "deliveries", len(s.requestClaims(newClaimRequest(billing, 1000)).Claims), events)
}

func (s *suite) AppendStoresNoKeyOnError() {
	ctx, cancel := context.WithCancel(s.t.Context())
	cancel()
	if _, err := s.store.Append(ctx, s.now, []driver.Record{newRecord("a")}); err == nil {
		s.t.Fatal("Append returned no error for a cancelled context")
	}
	s.addEvent("a")
}

func (s *suite) AppendDoesNotQueueDeadOrUnroutedDeliveries() {
	s.addEvent("a", driver.NewDelivery{Destination: billing, State: driver.Dead, RoutingError: "when: no such key"})
	s.addEvent("b", newUnroutedDelivery())
	s.assertClaims(billing)
	s.assertClaims(driver.Router(sourceName))
}

package storetest

import (
	"math/rand/v2"
	"strconv"
	"time"

	"github.com/go-hookwell/hookwell/inbox/driver"
)

func newDiscriminatedKey(name string, discriminator int64) driver.Key {
	k := newKey(name)
	k.Discriminator = discriminator
	return k
}

func (s *suite) AppendSeparatesEventsWithOneIDByDiscriminator() {
	first, second := newRecordWithKeys("first", newDiscriminatedKey("id", 1)), newRecordWithKeys("second", newDiscriminatedKey("id", -2))
	firstID := s.appendRecords(first)[0].ID
	s.advanceClock(time.Millisecond)
	secondID := s.appendRecords(second)[0].ID
	assertEqual(s, "retries", s.appendRecords(second, first, newRecordWithKeys("none", newKey("id"))), []driver.AppendResult{
		{ID: secondID, Duplicate: true}, {ID: firstID, Duplicate: true}, {ID: firstID, Duplicate: true},
	})
	s.assertClaims(billing, "first", "second")

	hash := newKey("id").Hash
	found, err := s.store.FindKeysByPrefix(s.t.Context(), hash[:6])
	s.requireNoError(err)
	assertEqual(s, "keys with the ID's prefix", len(found), 2)
}

func (s *suite) AppendMatchesStoredKeyWithoutDiscriminator() {
	id := s.addEvent("a")
	assertEqual(s, "resend", s.appendRecords(newRecordWithKeys("b", newDiscriminatedKey("a", 5))), []driver.AppendResult{{ID: id, Duplicate: true}})
}

func (s *suite) AppendSeparatesConcurrentEventsWithOneID() {
	const eventCount = 4
	s.runConcurrently(3*eventCount, func(i int) error {
		_, err := s.store.Append(s.t.Context(), s.now, []driver.Record{newRecordWithKeys("a", newDiscriminatedKey("id", int64(1+i%eventCount)))})
		return err
	})
	s.assertClaims(billing, "a", "a", "a", "a")
}

// The model appends records one by one. Its keys map a name to the events that have it, by discriminator.
func (s *suite) AppendMatchesDiscriminatorModel() {
	type entry struct {
		name          string
		discriminator int64
	}
	random := rand.New(rand.NewPCG(1, 2))
	model, hasKey := map[entry]driver.EventID{}, map[string]driver.EventID{}
	var acceptedCount int64
	for round := range 120 {
		s.advanceClock(time.Millisecond)
		records, entries := make([]driver.Record, 1+random.IntN(5)), [][]entry{}
		for i := range records {
			records[i], entries = newRecord("a"), append(entries, nil)
			if records[i].Keys = nil; random.IntN(4) == 0 {
				records[i].Deliveries = []driver.NewDelivery{newOrderedDelivery(1)}
			}
			for kind := range 1 + random.IntN(2) {
				e := entry{strconv.Itoa(kind) + "/" + strconv.Itoa(round/3+random.IntN(3)), random.Int64N(5)}
				records[i].Keys, entries[i] = append(records[i].Keys, newDiscriminatedKey(e.name, e.discriminator)), append(entries[i], e)
			}
		}
		for i, actual := range s.appendRecords(records...) {
			expected := driver.AppendResult{ID: actual.ID}
			for index, e := range entries[i] {
				first := max(model[e], model[entry{e.name, 0}])
				if e.discriminator == 0 {
					first = hasKey[e.name]
				}
				if first != 0 && !expected.Duplicate {
					expected = driver.AppendResult{ID: first, Duplicate: true, KeyIndex: index}
				}
			}
			assertEqual(s, "result in round "+strconv.Itoa(round), actual, expected)
			if expected.Duplicate {
				continue
			}
			acceptedCount++
			for _, e := range entries[i] {
				if model[e] = actual.ID; hasKey[e.name] == 0 {
					hasKey[e.name] = actual.ID
				}
			}
		}
	}
	pending, err := s.store.ListPending(s.t.Context(), billing)
	s.requireNoError(err)
	assertEqual(s, "deliveries", int64(len(pending)), acceptedCount)
	assertEqual(s, "accepted total", s.readTotals()[driver.CounterAccepted], acceptedCount)
}

func (s *suite) PruneKeepsKeySharedWithLaterEvent() {
	second := newRecordWithKeys("second", newDiscriminatedKey("id", 2))
	prune := func() {
		bound := driver.EventIDAt(s.now.Add(-time.Hour))
		_, err := s.store.PruneEvents(s.t.Context(), 0, map[driver.State]driver.EventID{driver.Done: bound}, 100)
		s.requireNoError(err)
		_, err = s.store.PruneKeys(s.t.Context(), nil, bound, 100)
		s.requireNoError(err)
	}
	s.appendRecords(newRecordWithKeys("first", newDiscriminatedKey("id", 1)))
	s.advanceClock(2 * time.Hour)
	s.appendRecords(second)
	s.finishClaims(driver.Done, s.assertClaims(billing, "first", "second")...)
	prune()
	assertEqual(s, "a retry is a duplicate", s.appendRecords(second)[0].Duplicate, true)

	s.advanceClock(2 * time.Hour)
	prune()
	keys, err := s.store.ListKeys(s.t.Context(), nil, driver.EventIDAt(s.now), 10)
	s.requireNoError(err)
	assertEqual(s, "keys past retention", len(keys), 0)
}

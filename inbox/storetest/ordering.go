package storetest

import (
	"fmt"
	"strconv"
	"sync"
	"time"

	"github.com/go-hookwell/hookwell/inbox/driver"
)

func (s *suite) OrderingKeyRunsOneDeliveryAtATime() {
	s.appendRecords(newRecord("a1", newOrderedDelivery(1)), newRecord("a2", newOrderedDelivery(1)), newRecord("b1", newOrderedDelivery(-1<<63)), newRecord("free"))
	s.addEvent("a3", newOrderedDelivery(1))
	s.addEvent("b2", newOrderedDelivery(-1<<63))
	claims := s.assertClaims(billing, "a1", "b1", "free")
	assertEqual(s, "ordering key hashes", []int64{claims[0].Lease.OrderingKeyHash, claims[1].Lease.OrderingKeyHash, claims[2].Lease.OrderingKeyHash}, []int64{1, -1 << 63, 0})
	s.assertClaims(billing)
	s.finishClaims(driver.Done, claims...)
	s.finishClaims(driver.Done, s.assertClaims(billing, "a2", "b2")...)
	s.finishClaims(driver.Done, s.assertClaims(billing, "a3")...)
	s.addEvent("a4", newOrderedDelivery(1))
	s.assertClaims(billing, "a4")
}

func (s *suite) OrderingKeyIsBlockedByRetryUntilDead() {
	s.addEvents(2, newOrderedDelivery(1))
	s.recordResults(s.newResult(s.assertClaims(billing, "0")[0], driver.Waiting, time.Minute))
	s.addEvent("other", newOrderedDelivery(2))
	s.finishClaims(driver.Done, s.assertClaims(billing, "other")...)
	s.advanceClock(time.Minute)
	s.recordResults(driver.Result{Lease: s.assertClaims(billing, "0")[0].Lease, State: driver.Ready})
	s.assertClaims(billing, "0")
	s.advanceClock(leaseDuration)
	s.finishClaims(driver.Dead, s.assertExpired(1)...)
	s.assertClaims(billing, "1")
}

func (s *suite) OrderingKeyIsScopedToDestination() {
	other := newOrderedDelivery(1)
	other.Destination = mailer
	s.addEvents(2, newOrderedDelivery(1), other)
	s.assertClaims(billing, "0")
	s.finishClaims(driver.Done, s.assertClaims(mailer, "0")...)
	s.assertClaims(billing)
	s.assertClaims(mailer, "1")
}

func (s *suite) OrderingKeyUsesCommitOrder() {
	for i := range 4 {
		s.advanceClock(-time.Hour)
		s.addEvent(strconv.Itoa(i), newOrderedDelivery(1))
	}
	for i := range 4 {
		s.finishClaims(driver.Done, s.assertClaims(billing, strconv.Itoa(i))...)
	}
}

func (s *suite) OrderingKeyIgnoresDuplicates() {
	s.appendRecords(newRecord("a", newOrderedDelivery(1)), newRecord("a", newOrderedDelivery(1)), newRecord("b", newOrderedDelivery(1)))
	s.finishClaims(driver.Done, s.assertClaims(billing, "a")...)
	s.appendRecords(newRecord("a", newOrderedDelivery(1)), newRecord("c", newOrderedDelivery(1)))
	s.finishClaims(driver.Done, s.assertClaims(billing, "b")...)
	s.assertClaims(billing, "c")
}

// A head that finishes while its successor is appended must not leave the successor blocked.
func (s *suite) OrderingKeyKeepsOrderWithConcurrentAppendAndWork() {
	const keyCount, events = 3, 25
	var (
		mu      sync.Mutex
		next    = map[int64]int{}
		sending = keyCount
	)
	send := func(keyHash int64) error {
		defer func() {
			mu.Lock()
			sending--
			mu.Unlock()
		}()
		for i := range events {
			r := newRecord(fmt.Sprint(keyHash, "/", i), newOrderedDelivery(keyHash))
			if _, err := s.store.Append(s.t.Context(), s.now, []driver.Record{r}); err != nil {
				return err
			}
		}
		return nil
	}
	s.runConcurrently(keyCount+2, func(i int) error {
		if i < keyCount {
			return send(int64(i + 1))
		}
		for results := []driver.Result(nil); ; {
			mu.Lock()
			last := sending == 0
			mu.Unlock()
			got, err := s.store.Work(s.t.Context(), s.fillRequest(driver.WorkRequest{Results: results, ClaimRequests: []driver.ClaimRequest{newClaimRequest(billing, 2)}}))
			if err != nil || last && len(got.ClaimResults[0].Claims) == 0 {
				return err
			}
			results = nil
			mu.Lock()
			for _, c := range got.ClaimResults[0].Claims {
				actual := s.loadClaimedEvent(c).ProviderID
				if expected := fmt.Sprint(c.Lease.OrderingKeyHash, "/", next[c.Lease.OrderingKeyHash]); actual != expected {
					s.t.Errorf("claimed %s, expected %s", actual, expected)
				}
				next[c.Lease.OrderingKeyHash]++
				results = append(results, s.newResult(c, driver.Done, 0))
			}
			mu.Unlock()
		}
	})
	assertEqual(s, "claims by ordering key", next, map[int64]int{1: events, 2: events, 3: events})
}

package storetest

import (
	"cmp"
	"math"
	"sync/atomic"
	"time"

	"github.com/go-hookwell/hookwell/inbox/driver"
)

func (s *suite) TokenNamesAreUnique() {
	ctx := s.t.Context()
	token := driver.Token{Name: "worker", Role: "consumer", Destination: "billing", Source: "shop", Hash: "hash", Salt: "salt", CreatedAt: s.now}
	var addedCount atomic.Int64
	s.runConcurrently(4, func(int) error {
		added, err := s.store.AddToken(ctx, token)
		if added {
			addedCount.Add(1)
		}
		return err
	})
	assertEqual(s, "tokens added", addedCount.Load(), 1)
	for _, expected := range [][]driver.Token{{token}, nil} {
		tokens, err := s.store.ListTokens(ctx)
		s.requireNoError(err)
		assertEqual(s, "tokens", tokens, expected)
		deleted, err := s.store.DeleteToken(ctx, token.Name)
		s.requireNoError(err)
		assertEqual(s, "deleted", deleted, expected != nil)
	}
}

func (s *suite) SessionEndsOnceAndIsDeletedAfterExpiry() {
	ctx := s.t.Context()
	var endedCount atomic.Int64
	s.runConcurrently(4, func(int) error {
		ended, err := s.store.EndSession(ctx, "first", s.now, s.now)
		if ended {
			endedCount.Add(1)
		}
		return err
	})
	assertEqual(s, "sessions ended", endedCount.Load(), 1)
	_, err := s.store.EndSession(ctx, "second", s.now.Add(time.Hour), s.now.Add(time.Second))
	s.requireNoError(err)
	for id, expected := range map[string]bool{"first": false, "second": true, "third": false} {
		ended, err := s.store.IsSessionEnded(ctx, id)
		s.requireNoError(err)
		assertEqual(s, id+" is stored", ended, expected)
	}
}

func (s *suite) AuditRecordsAreFilteredAndPruned() {
	ctx := s.t.Context()
	for i, fields := range [][2]string{{"a", "pause"}, {"b", "pause"}, {"a", "resume"}} {
		s.requireNoError(s.store.AppendAuditRecord(ctx, driver.AuditRecord{
			At: s.now.Add(time.Duration(i) * time.Hour), Actor: fields[0], Address: "::1", Action: fields[1], Target: "destination='é'",
		}))
	}
	listRecords := func(q driver.AuditQuery) []driver.AuditRecord {
		q.BeforeID, q.Limit = cmp.Or(q.BeforeID, math.MaxInt64), cmp.Or(q.Limit, 10)
		records, err := s.store.ListAuditRecords(ctx, q)
		s.requireNoError(err)
		return records
	}
	all := listRecords(driver.AuditQuery{})
	assertEqual(s, "oldest", all[2], driver.AuditRecord{ID: all[2].ID, At: s.now, Actor: "a", Address: "::1", Action: "pause", Target: "destination='é'"})
	assertEqual(s, "by actor", listRecords(driver.AuditQuery{Actor: "b"}), all[1:2])
	assertEqual(s, "by action", listRecords(driver.AuditQuery{Action: "pause"}), all[1:])
	assertEqual(s, "since", listRecords(driver.AuditQuery{Since: s.now.Add(time.Hour)}), all[:2])
	assertEqual(s, "page", listRecords(driver.AuditQuery{BeforeID: all[0].ID, Limit: 1}), all[1:2])
	for _, expected := range []int{1, 1, 0} {
		deletedCount, err := s.store.PruneAuditRecords(ctx, all[0].At, 1)
		s.requireNoError(err)
		assertEqual(s, "records deleted", deletedCount, expected)
	}
	assertEqual(s, "after pruning", listRecords(driver.AuditQuery{}), all[:1])
}

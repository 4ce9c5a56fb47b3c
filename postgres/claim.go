package postgres

import (
	"context"
	"hash/crc32"
	"math"
	"strings"
	"time"

	"github.com/go-hookwell/hookwell/inbox/driver"
	"github.com/go-hookwell/hookwell/internal/sqlstore"
)

// inState selects the deliveries of destination $2 in the state that follows, through their index.
const inState = `FROM @deliveries WHERE state <> {done} AND destination = $2 AND state = `

// Work implements driver.Queue. It takes two round trips, and calls ClaimLimit between them.
//
// It waits for locks in the order ordering keys, deliveries, destinations. Once it has
// the destinations it skips any delivery that is locked, so it waits for nothing more.
func (s *Store) Work(ctx context.Context, request driver.WorkRequest) (driver.WorkResponse, error) {
	response := driver.WorkResponse{ClaimResults: make([]driver.ClaimResult, len(request.ClaimRequests))}
	renewed := make(map[driver.Lease]bool, len(request.Renew))
	claimers := make([]claimer, len(request.ClaimRequests))
	err := s.queuePool.withConn(ctx, func(c *conn) error {
		c.begin()
		c.holdsLocks = true
		c.lockOrderingKeys(listOrderingKeys(request))
		queueResults(c, request.Now, s.encryption.EncryptResults(request.Results...), new(int64))
		queueRenewals(c, request, renewed)

		locks := make([]int64, len(claimers))
		for i, r := range request.ClaimRequests {
			locks[i] = c.schema.getLockKey(lockDestination, crc32.ChecksumIEEE([]byte(r.Destination)))
		}
		c.queueAdvisoryLocks(locks)
		for i := range claimers {
			claimers[i] = claimer{conn: c, work: &request, request: &request.ClaimRequests[i], result: &response.ClaimResults[i]}
			claimers[i].queueSweep()
			claimers[i].queueReads(s.claimCursors.get(&request, claimers[i].request))
		}
		if len(claimers) > 0 {
			if err := c.flush(ctx); err != nil {
				return err
			}
		}
		for i := range claimers {
			claimers[i].queueClaims()
		}
		c.commit()
		return c.flush(ctx)
	})
	if err != nil {
		return driver.WorkResponse{}, err
	}
	for i := range claimers {
		s.claimCursors.advance(&claimers[i])
	}
	for _, lease := range request.Renew {
		if !renewed[lease] {
			response.Lost = append(response.Lost, lease)
		}
	}
	return response, nil
}

// listOrderingKeys includes those of renewals, since debounce changes running deliveries too.
func listOrderingKeys(request driver.WorkRequest) (keys []sqlstore.OrderingKey) {
	for _, result := range request.Results {
		keys = appendOrderingKey(keys, result.Lease)
	}
	for _, lease := range request.Renew {
		keys = appendOrderingKey(keys, lease)
	}
	return keys
}

// claimer carries out one ClaimRequest.
type claimer struct {
	conn    *conn
	work    *driver.WorkRequest
	request *driver.ClaimRequest
	result  *driver.ClaimResult

	state      sqlstore.StateRow
	candidates []driver.Claim
	// These are Unix microseconds: the server's time, and the first due times among candidates and leases.
	now, firstDue, firstExpiry int64
	shortestLease              int64
}

// buildSweep updates the first $3 deliveries that a step selects, with {at} as the clock plus $4.
func buildSweep(step sqlstore.SweepStep) string {
	return strings.ReplaceAll(`UPDATE @deliveries SET `+step.Set+`
		WHERE ctid = ANY(ARRAY(SELECT ctid `+inState+step.Where+` ORDER BY due LIMIT $3 FOR UPDATE SKIP LOCKED))`, `{at}`, nowMicros+` + $4`)
}

func (c *claimer) queueSweep() {
	const limit = int64(driver.SweepLimit)
	now, result := encodeTime(c.work.Now), c.result
	for _, step := range sqlstore.ListSweepSteps(c.request, c.work.Lease) {
		var rowCount int64
		c.conn.queue(statement{
			query: `WITH swept AS (` + buildSweep(step) + ` RETURNING 1) SELECT count(*) FROM swept`,
			args:  []any{now, c.request.Destination, limit, step.Offset.Microseconds()},
			dest:  []any{&rowCount},
			row:   func() { result.More = result.More || rowCount == limit },
		})
	}
	if !c.request.Sweep {
		return
	}
	expired, dest := sqlstore.NewClaim(c.request.Destination, c.work.Token)
	c.conn.queue(statement{
		query: buildSweep(sqlstore.SweepStep{Set: `due = {at}, token = $5`, Where: `{running} AND due <= ` + nowMicros}) + ` RETURNING ` + sqlstore.ClaimColumns,
		args:  []any{now, c.request.Destination, limit, c.work.Lease.Microseconds(), c.work.Token},
		dest:  dest,
		row: func() {
			result.Expired = append(result.Expired, *expired)
			result.More = result.More || len(result.Expired) == driver.SweepLimit
		},
	})
}

// selectState counts the leases that expire at $3 or later. That cursor is ignored if a
// worker has used leases shorter than $4, or if the clock is before $5, when it was set.
const selectState = `
	SELECT ` + sqlstore.StateColumns + `, now, coalesce(shortest_lease, 0), running, coalesce(first_expiry, now + $4)
	FROM (SELECT ` + nowMicros + ` AS now) AS clock LEFT JOIN @destinations ON name = $2, LATERAL (
		SELECT count(*) AS running, min(due) AS first_expiry FROM (
			SELECT due ` + inState + `{running} AND due >= CASE WHEN shortest_lease >= $4 AND now >= $5 THEN $3 ELSE -9223372036854775807 END
			ORDER BY due) AS leases) AS leases`

// queueReads reads what ClaimLimit needs, and locks the candidates.
func (c *claimer) queueReads(cursor claimCursor) {
	c.conn.queue(statement{
		query: selectState,
		args:  []any{encodeTime(c.work.Now), c.request.Destination, cursor.minExpiry, c.work.Lease.Microseconds(), cursor.setAt},
		dest:  append(c.state.Fields(), &c.now, &c.shortestLease, &c.state.Running, &c.firstExpiry),
	})
	if c.firstDue = math.MaxInt64; c.request.Max == 0 {
		return
	}
	var due int64
	candidate, dest := sqlstore.NewClaim(c.request.Destination, c.work.Token)
	c.conn.queue(statement{
		query: sqlstore.SelectCandidates[c.request.Order] + ` FOR UPDATE SKIP LOCKED`,
		args:  sqlstore.CandidateArgs(cursor.minDue, c.request),
		dest:  append(dest, &due, &candidate.PayloadSize),
		row:   func() { c.candidates, c.firstDue = append(c.candidates, *candidate), min(c.firstDue, due) },
	})
}

func (c *claimer) queueClaims() {
	now, lease := c.work.Now, c.work.Lease.Microseconds()
	if now.IsZero() {
		now = time.UnixMicro(c.now)
	}
	claims, events, upsertArgs := c.state.LimitClaims(now, c.request, c.candidates)
	if c.result.Claims = claims; upsertArgs != nil {
		c.conn.queueExec(sqlstore.UpsertState, upsertArgs...)
	}
	if events == nil && c.result.Expired == nil {
		return
	}
	if c.shortestLease == 0 || lease < c.shortestLease {
		c.conn.queueExec(`UPDATE @destinations SET shortest_lease = $2 WHERE name = $1`, c.request.Destination, lease)
	}
	c.conn.queueExec(sqlstore.StartLeases, c.now+lease, c.work.Token, c.request.Destination, events)
}

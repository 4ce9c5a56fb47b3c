package sqlstore

import (
	"context"
	"time"

	"github.com/go-hookwell/hookwell/inbox/driver"
)

// ClaimColumns are the columns of a delivery that NewClaim scans.
const ClaimColumns = `event, coalesce(lane, 0), nonce, attempts, attempts - spent`

// NewClaim returns a claim with the given destination and lease token, and its scan
// destinations for ClaimColumns.
func NewClaim(destination string, token int64) (claim *driver.Claim, dest []any) {
	claim = &driver.Claim{Lease: driver.Lease{Destination: destination, Token: token}}
	return claim, []any{(*int64)(&claim.Lease.Event), &claim.Lease.OrderingKeyHash, &claim.Nonce, &claim.Attempt, &claim.AttemptSinceReplay}
}

// SelectCandidates returns the query for each order's candidates. Its parameters are the
// least due time, the destination, and ClaimRequest's Max, Below and MaxAttempts. Its
// columns are ClaimColumns as they are after the claim, the due time and the payload's size.
var SelectCandidates = func() (queries [3]string) {
	for order, condition := range [...]string{
		driver.OldestFirst:        `{ready} AND $5 >= 0 ORDER BY due, event`,
		driver.NewestFirst:        `{ready} AND $5 >= 0 AND attempts = spent ORDER BY due DESC, event DESC`,
		driver.OutageDelayedFirst: `{waiting} AND outage AND not_before IS NULL AND attempts - spent < $5 ORDER BY due, event`,
	} {
		queries[order] = `
			SELECT event, coalesce(lane, 0), nonce, attempts + 1, attempts + 1 - spent, due,
				coalesce((SELECT length(payload) FROM @events WHERE id = event), 0)
			FROM @deliveries WHERE state <> {done} AND destination = $2 AND due >= $1 AND (event < $4 OR $4 = 0) AND state = ` + condition + ` LIMIT $3`
	}
	return queries
}()

// CandidateArgs returns the parameters of SelectCandidates.
func CandidateArgs(minDue int64, r *driver.ClaimRequest) []any {
	return []any{minDue, r.Destination, int64(r.Max), int64(r.Below), int64(r.MaxAttempts)}
}

// StateColumns are those that StateRow.Fields scans, from an outer join with
// @destinations. The destination is parameter $2.
const StateColumns = `name IS NOT NULL, coalesce(paused, FALSE), coalesce(down, FALSE), coalesce(next_at, 0),
	coalesce(throttle_interval, 0), coalesce(throttled_at, 0),
	coalesce((SELECT due FROM @deliveries WHERE state <> {done} AND destination = $2 AND state = {waiting} ORDER BY due LIMIT 1), 0)`

// StateRow is a destination's state as it is read.
type StateRow struct {
	driver.DestinationState
	exists                              bool
	nextAttemptAt, throttledAt, nextDue int64
}

// Fields returns the scan destinations of StateColumns.
func (r *StateRow) Fields() []any {
	return []any{&r.exists, &r.Paused, &r.CircuitOpen, &r.nextAttemptAt, (*int64)(&r.ThrottleInterval), &r.throttledAt, &r.nextDue}
}

// UpsertState saves a destination's driver.Shared.
const UpsertState = `
	INSERT INTO @destinations (name, down, next_at, throttle_interval, throttled_at) VALUES ($1, $2, $3, $4, $5)
	ON CONFLICT (name) DO UPDATE
	SET down = excluded.down, next_at = excluded.next_at, throttle_interval = excluded.throttle_interval, throttled_at = excluded.throttled_at`

// LimitClaims calls ClaimLimit. It returns the claims to make, their event IDs and,
// if the state has to be saved, the parameters of UpsertState.
func (r *StateRow) LimitClaims(now time.Time, request *driver.ClaimRequest, candidates []driver.Claim) (claims []driver.Claim, events []int64, upsertArgs []any) {
	r.Now, r.NextDue, r.NextAttemptAt, r.ThrottledAt = now, decodeTime(r.nextDue), time.Unix(0, r.nextAttemptAt), time.Unix(0, r.throttledAt)
	before := r.Shared
	claims = candidates[:request.ClaimLimit(&r.DestinationState, candidates)]
	for _, claim := range claims {
		events = append(events, int64(claim.Lease.Event))
	}
	if !r.exists || r.Shared != before {
		upsertArgs = []any{request.Destination, r.CircuitOpen, r.NextAttemptAt.UnixNano(), int64(r.ThrottleInterval), r.ThrottledAt.UnixNano()}
	}
	return claims, events, upsertArgs
}

// StartLeases takes the expiry, the token, the destination and its event IDs.
const StartLeases = `
	UPDATE @deliveries SET state = {running}, due = $1, token = $2, attempts = attempts + 1 WHERE destination = $3 AND event = ANY($4)`

// SweepStep is one bounded update of a destination's deliveries. In Set and Where,
// {at} is the current time plus Offset. Where starts with the state.
type SweepStep struct {
	Set, Where string
	Offset     time.Duration
}

// ListSweepSteps returns the updates that a request needs before its candidates are read.
func ListSweepSteps(request *driver.ClaimRequest, lease time.Duration) (steps []SweepStep) {
	if request.EndOutageDelays {
		steps = append(steps, SweepStep{`outage = NULL, due = CASE WHEN not_before > {at} THEN not_before ELSE {at} END`, `{waiting} AND outage`, 0})
	}
	if !request.Sweep {
		return steps
	}
	return append(steps,
		SweepStep{`state = {ready}`, `{waiting} AND due <= {at}`, 0},
		SweepStep{`due = {at}`, `{waiting} AND due > {at} AND coalesce(not_before, 0) <= {at}`, request.MaxDelay},
		SweepStep{`due = {at}, not_before = NULL`, `{waiting} AND due > {at}`, max(request.MaxDelay, driver.MaxRequestedDelay)},
		SweepStep{`due = {at}`, `{running} AND due > {at}`, lease},
	)
}

// LoadEvents implements driver.Queue.
func (s *Store) LoadEvents(ctx context.Context, ids []driver.EventID) (map[driver.EventID]*driver.Event, error) {
	loaded, err := loadEvents(ctx, s.db.Reader(), toInt64s(ids))
	byID := make(map[driver.EventID]*driver.Event, len(loaded))
	keyring := s.encryption.keyring.Load()
	for _, e := range loaded {
		// A payload whose key is missing stays encrypted, so that the worker postpones only that event.
		_ = decryptPayload(keyring, &e.Event)
		byID[e.ID] = new(e.Event)
	}
	return byID, err
}

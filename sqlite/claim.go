package sqlite

import (
	"context"
	"math"
	"strings"

	"github.com/go-hookwell/hookwell/inbox/driver"
	"github.com/go-hookwell/hookwell/internal/sqlstore"
)

// inState selects the deliveries of destination $2 in the state that follows, through their index.
const inState = `FROM @deliveries WHERE state <> {done} AND destination = $2 AND state = `

// Work implements driver.Queue.
func (s *Store) Work(ctx context.Context, request driver.WorkRequest) (driver.WorkResponse, error) {
	var response driver.WorkResponse
	request.Results = s.encryption.EncryptResults(request.Results...)
	err := s.writer.writeBatched(ctx, len(request.Results), func(c sqlstore.Conn) (err error) {
		tx := workTx{c, request}
		tx.Now = resolveTime(request.Now)
		response = driver.WorkResponse{ClaimResults: make([]driver.ClaimResult, len(request.ClaimRequests))}
		if _, err := recordResults(ctx, c, tx.Now, request.Results...); err != nil {
			return err
		}
		response.Lost, err = tx.renewLeases(ctx)
		for i := 0; err == nil && i < len(request.ClaimRequests); i++ {
			err = tx.claimDeliveries(ctx, &request.ClaimRequests[i], &response.ClaimResults[i])
		}
		return err
	})
	if err != nil {
		return driver.WorkResponse{}, err
	}
	return response, nil
}

// workTx is one WorkRequest in its transaction.
type workTx struct {
	conn sqlstore.Conn
	driver.WorkRequest
}

func (tx *workTx) leaseExpiry() int64 { return tx.Now.Add(tx.Lease).UnixMicro() }

func (tx *workTx) renewLeases(ctx context.Context) (lost []driver.Lease, err error) {
	for _, lease := range tx.Renew {
		rowCount, err := tx.conn.Exec(ctx, `UPDATE @deliveries SET due = ? WHERE event = ? AND destination = ? AND token = ?`,
			tx.leaseExpiry(), int64(lease.Event), lease.Destination, lease.Token)
		if err != nil {
			return nil, err
		}
		if rowCount == 0 {
			lost = append(lost, lease)
		}
	}
	return lost, nil
}

func (tx *workTx) claimDeliveries(ctx context.Context, request *driver.ClaimRequest, result *driver.ClaimResult) error {
	if err := tx.sweep(ctx, request, result); err != nil {
		return err
	}
	var (
		candidates []driver.Claim
		state      sqlstore.StateRow
	)
	candidate, dest := sqlstore.NewClaim(request.Destination, tx.Token)
	err := tx.conn.Query(ctx, sqlstore.SelectCandidates[request.Order], sqlstore.CandidateArgs(math.MinInt64, request),
		append(dest, new(int64), &candidate.PayloadSize), func() { candidates = append(candidates, *candidate) })
	if err != nil {
		return err
	}
	err = tx.conn.Query(ctx, `
		SELECT `+sqlstore.StateColumns+`, running FROM (SELECT count(*) AS running `+inState+`{running}) LEFT JOIN @destinations ON name = $1`,
		[]any{request.Destination, request.Destination}, append(state.Fields(), &state.Running), nil)
	if err != nil {
		return err
	}
	claims, events, upsertArgs := state.LimitClaims(tx.Now, request, candidates)
	if result.Claims = claims; upsertArgs != nil {
		_, err = tx.conn.Exec(ctx, sqlstore.UpsertState, upsertArgs...)
	}
	if err == nil && events != nil {
		_, err = tx.conn.Exec(ctx, sqlstore.StartLeases, tx.leaseExpiry(), tx.Token, request.Destination, events)
	}
	return err
}

// buildSweep updates the first $3 deliveries that a step selects, with {at} as $1.
func buildSweep(step sqlstore.SweepStep) string {
	return strings.ReplaceAll(`UPDATE @deliveries SET `+step.Set+`
		WHERE destination = $2 AND event IN (SELECT event `+inState+step.Where+` ORDER BY due LIMIT $3)`, `{at}`, `$1`)
}

func (tx *workTx) sweep(ctx context.Context, request *driver.ClaimRequest, result *driver.ClaimResult) error {
	const limit = int64(driver.SweepLimit)
	for _, step := range sqlstore.ListSweepSteps(request, tx.Lease) {
		rowCount, err := tx.conn.Exec(ctx, buildSweep(step), tx.Now.Add(step.Offset).UnixMicro(), request.Destination, limit)
		if err != nil {
			return err
		}
		result.More = result.More || rowCount == limit
	}
	if !request.Sweep {
		return nil
	}
	expired, dest := sqlstore.NewClaim(request.Destination, tx.Token)
	err := tx.conn.Query(ctx, buildSweep(sqlstore.SweepStep{Set: `due = $4, token = $5`, Where: `{running} AND due <= {at}`})+` RETURNING `+sqlstore.ClaimColumns,
		[]any{tx.Now.UnixMicro(), request.Destination, limit, tx.leaseExpiry(), tx.Token}, dest,
		func() { result.Expired = append(result.Expired, *expired) })
	result.More = result.More || len(result.Expired) == driver.SweepLimit
	return err
}

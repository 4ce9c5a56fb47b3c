package sqlstore

import (
	"context"
	"time"

	"github.com/go-hookwell/hookwell/inbox/driver"
)

// AppendAuditRecord implements driver.Access.
func (s *Store) AppendAuditRecord(ctx context.Context, r driver.AuditRecord) error {
	return s.writeAt(ctx, r.At, func(c Conn, now time.Time) error {
		_, err := c.Exec(ctx, `INSERT INTO @audit (at, actor, address, action, target) VALUES ($1, $2, $3, $4, $5)`,
			now.UnixMicro(), r.Actor, r.Address, r.Action, r.Target)
		return err
	})
}

// ListAuditRecords implements driver.Access.
func (s *Store) ListAuditRecords(ctx context.Context, q driver.AuditQuery) (records []driver.AuditRecord, err error) {
	var (
		r  driver.AuditRecord
		at int64
	)
	err = s.db.Reader().Query(ctx, `SELECT id, at, actor, address, action, target FROM @audit
		WHERE id < $1 AND at >= $2 AND $3 IN ('', actor) AND $4 IN ('', action) ORDER BY id DESC LIMIT $5`,
		[]any{q.BeforeID, q.Since.UnixMicro(), q.Actor, q.Action, int64(q.Limit)},
		[]any{&r.ID, &at, &r.Actor, &r.Address, &r.Action, &r.Target}, func() {
			r.At = time.UnixMicro(at).UTC()
			records = append(records, r)
		})
	return records, err
}

// PruneAuditRecords implements driver.Access.
func (s *Store) PruneAuditRecords(ctx context.Context, before time.Time, limit int) (int, error) {
	rowCount, err := s.execStatement(ctx, `DELETE FROM @audit WHERE id IN (SELECT id FROM @audit WHERE at < $1 ORDER BY at LIMIT $2)`,
		before.UnixMicro(), int64(limit))
	return int(rowCount), err
}

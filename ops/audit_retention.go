package ops

import (
	"context"
	"log/slog"
	"time"
)

// auditPruneBatchSize is small so that intake can commit between batches.
const auditPruneBatchSize = 500

// RunAuditRetention deletes the audit records that are older than retention, now and then
// periodically, until ctx ends. Nothing else deletes them. Unless retention is positive it
// returns immediately. Failures go to log, which may be nil.
func (o *Ops) RunAuditRetention(ctx context.Context, retention time.Duration, log *slog.Logger) {
	if retention <= 0 {
		return
	}
	if log == nil {
		log = slog.Default()
	}
	for {
		if err := o.pruneAudit(ctx, o.Now().Add(-retention)); err != nil && ctx.Err() == nil {
			log.Warn("pruning the audit log failed and will be retried", "error", err)
		}
		select {
		case <-ctx.Done():
			return
		case <-time.After(min(max(retention/10, time.Second), 10*time.Minute)):
		}
	}
}

func (o *Ops) pruneAudit(ctx context.Context, before time.Time) error {
	var throttle writeThrottle
	for deletedCount := auditPruneBatchSize; deletedCount == auditPruneBatchSize; {
		err := throttle.runCommit(ctx, func() (err error) {
			deletedCount, err = o.store.PruneAuditRecords(ctx, before, auditPruneBatchSize)
			return err
		})
		if err != nil {
			return err
		}
	}
	return nil
}

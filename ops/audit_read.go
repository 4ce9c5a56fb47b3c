package ops

import (
	"context"
	"crypto/sha256"
	"sync"
	"time"
)

const (
	// repeatedReadWindow is how long one record covers identical reads, such as the dashboard's polls.
	repeatedReadWindow = 5 * time.Minute
	// maxRecentReads bounds the memory of recentReads. Beyond it, a repeated read may be recorded again.
	maxRecentReads = 4096
	// optionalAuditTimeout bounds how long a read waits for another writer, with WithUnauditedReads.
	optionalAuditTimeout = 2 * time.Second
)

// WithUnauditedReads lets a read of senders' content proceed if its audit record cannot be written
// in two seconds, and passes the error to report. It is for a read-only copy or replica. By default the read fails.
func WithUnauditedReads(report func(error)) Option {
	return func(o *Ops) { o.reportUnauditedRead = report }
}

type readKey struct {
	actor      Actor
	action     AuditAction
	target     string
	searchHash [sha256.Size]byte
}

// recentReads contains the time of each read's latest record.
type recentReads struct {
	mutex      sync.Mutex
	recordedAt map[readKey]time.Time
}

func (r *recentReads) contains(key readKey, now time.Time) bool {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	at, ok := r.recordedAt[key]
	return ok && now.Sub(at).Abs() < repeatedReadWindow
}

func (r *recentReads) add(key readKey, now time.Time) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	if r.recordedAt == nil || len(r.recordedAt) >= maxRecentReads {
		r.recordedAt = map[readKey]time.Time{}
	}
	r.recordedAt[key] = now
}

// auditRead must succeed before senders' content is returned. It checks the actor's role and records the read.
func (o *Ops) auditRead(ctx context.Context, action AuditAction, target string) error {
	if actor := ActorFromContext(ctx); !actor.canReadContent() {
		return newErrorf(ErrForbidden, "the role %s may not read or search bodies: use a token with the role %s", actor.Role, RoleOperator)
	}
	if o.reportUnauditedRead == nil {
		return o.RecordAudit(ctx, action, target)
	}
	writeCtx, cancel := context.WithTimeout(ctx, optionalAuditTimeout)
	defer cancel()
	if err := o.RecordAudit(writeCtx, action, target); err != nil && ctx.Err() == nil {
		o.reportUnauditedRead(err)
	}
	return ctx.Err()
}

// RecordBackup audits a copy of the whole database to targetPath. Call it before sqlite.Backup,
// which works on files and has no actor.
func (o *Ops) RecordBackup(ctx context.Context, targetPath string) error {
	return o.auditRead(ctx, AuditBackup, formatAuditTarget("file", targetPath))
}

// auditPolledRead is auditRead, at most once per repeatedReadWindow for identical arguments and actor.
func (o *Ops) auditPolledRead(ctx context.Context, action AuditAction, target, searchText string) error {
	key, now := readKey{ActorFromContext(ctx), action, target, sha256.Sum256([]byte(searchText))}, o.Now()
	if o.recentReads.contains(key, now) {
		return nil
	}
	err := o.auditRead(ctx, action, target)
	if err == nil {
		o.recentReads.add(key, now)
	}
	return err
}

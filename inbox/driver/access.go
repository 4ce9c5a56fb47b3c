package driver

import (
	"context"
	"time"
)

// Access is the part of a store that contains named tokens, ended sessions and the audit log.
type Access interface {
	// AddToken stores a token, unless one has its name.
	AddToken(ctx context.Context, token Token) (added bool, err error)

	// DeleteToken deletes the token with a name, if there is one.
	DeleteToken(ctx context.Context, name string) (deleted bool, err error)

	// ListTokens returns every token, by name.
	ListTokens(ctx context.Context) ([]Token, error)

	// EndSession stores a session's ID. Of any concurrent calls with one ID, one returns true.
	// It also deletes the IDs that expired before deleteBefore.
	EndSession(ctx context.Context, id string, expiresAt, deleteBefore time.Time) (ended bool, err error)

	// IsSessionEnded reports whether EndSession stored the ID.
	IsSessionEnded(ctx context.Context, id string) (bool, error)

	// AppendAuditRecord stores a record under a new ID, with its At as now.
	AppendAuditRecord(ctx context.Context, record AuditRecord) error

	// ListAuditRecords returns the records that match, by descending ID.
	ListAuditRecords(ctx context.Context, q AuditQuery) ([]AuditRecord, error)

	// PruneAuditRecords deletes up to limit records that are older than before, and counts them.
	PruneAuditRecords(ctx context.Context, before time.Time, limit int) (int, error)
}

// Token is a named credential, without its secret.
type Token struct {
	Name, Role, Destination, Source string
	// Hash is the secret's digest, and Salt a random input to its sessions' signatures.
	Hash, Salt string
	CreatedAt  time.Time
}

// AuditRecord is one action of an operator. Its strings are valid UTF-8 without NUL.
type AuditRecord struct {
	ID                             int64
	At                             time.Time
	Actor, Address, Action, Target string
}

// AuditQuery selects up to Limit records with an ID below BeforeID. Any other zero field selects all.
type AuditQuery struct {
	Actor, Action string
	Since         time.Time
	BeforeID      int64
	Limit         int
}

package ops

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"regexp"
	"slices"
	"time"

	"github.com/go-hookwell/hookwell/inbox/driver"
	"github.com/go-hookwell/hookwell/internal/names"
)

// Token describes a named credential for package admin.
type Token struct {
	Name string `json:"name"`
	Role Role   `json:"role" enum:"metrics,viewer,operator,consumer,admin"`
	// Destination and Source are the scope of a [RoleConsumer], which needs at least one of them.
	Destination string    `json:"destination,omitempty"`
	Source      string    `json:"source,omitempty"`
	CreatedAt   time.Time `json:"created_at"`

	salt string
}

// Salt returns a random value that is unique to a stored token and unknown to its holder.
// Package admin signs the token's sessions with it, so that they end with the token.
func (t Token) Salt() string { return t.salt }

// tokenPrefix lets secret scanners recognize a token.
const tokenPrefix = "hookwell_"

var tokenNamePattern = regexp.MustCompile(`^\w[\w.@+-]{0,63}$`)

func newToken(t driver.Token) Token {
	return Token{t.Name, Role(t.Role), t.Destination, t.Source, t.CreatedAt, t.Salt}
}

// hashToken needs no key stretching, since a secret has at least 128 random bits.
func hashToken(secret string) string {
	digest := sha256.Sum256([]byte(secret))
	return hex.EncodeToString(digest[:])
}

func (t Token) validate() error {
	hasScope := t.Destination != "" || t.Source != ""
	switch {
	case !tokenNamePattern.MatchString(t.Name):
		return newErrorf(ErrInvalid, "%.100q cannot be a token's name: use 1 to 64 letters, digits and _.@+-, starting with a letter, digit or _", t.Name)
	case t.Name == ActorAdminToken || t.Name == ActorApplication:
		return newErrorf(ErrInvalid, "the name %q is reserved in the audit log: choose another", t.Name)
	case !slices.Contains(Roles(), t.Role):
		return newErrorf(ErrInvalid, "%.100q is not a role: use one of %v", t.Role, Roles())
	case t.Role == RoleConsumer && !hasScope:
		return newErrorf(ErrInvalid, "the role %s needs a destination or a source", RoleConsumer)
	case t.Role != RoleConsumer && hasScope:
		return newErrorf(ErrInvalid, "only the role %s can be limited to a destination or a source, and %s applies to all", RoleConsumer, t.Role)
	case t.Destination != "" && !names.IsValidDestination(t.Destination):
		return newErrorf(ErrInvalid, "%.100q cannot be the name of a destination", t.Destination)
	case t.Source != "" && !names.IsValidSource(t.Source):
		return newErrorf(ErrInvalid, "%.100q cannot be the name of a source", t.Source)
	}
	return nil
}

// CreateToken stores a new token and returns its secret, of which only a hash is kept.
// It ignores t.CreatedAt. If the name is in use, the error wraps [ErrExists].
func (o *Ops) CreateToken(ctx context.Context, t Token) (secret string, err error) {
	if err := t.validate(); err != nil {
		return "", err
	}
	errExists := newErrorf(ErrExists, "a token is already named %q: revoke it, or choose another name", t.Name)
	if exists, err := o.hasToken(ctx, t.Name); err != nil {
		return "", err
	} else if exists {
		return "", errExists
	}
	target := formatAuditTarget("token", t.Name, "role", string(t.Role), "destination", t.Destination, "source", t.Source)
	if err := o.RecordAudit(ctx, AuditCreateToken, target); err != nil {
		return "", err
	}
	defer o.tokenCache.invalidate()
	secret = tokenPrefix + rand.Text()
	added, err := o.store.AddToken(ctx, driver.Token{
		Name: t.Name, Role: string(t.Role), Destination: t.Destination, Source: t.Source,
		Hash: hashToken(secret), Salt: rand.Text(), CreatedAt: o.Now(),
	})
	switch {
	case err != nil:
		return "", err
	case !added:
		return "", errExists
	}
	return secret, nil
}

// RevokeToken deletes a token. Within two seconds, every instance rejects it and its sessions.
func (o *Ops) RevokeToken(ctx context.Context, name string) error {
	if exists, err := o.hasToken(ctx, name); err != nil {
		return err
	} else if !exists {
		return newErrorf(ErrNotFound, "no token has that name: list the tokens to find it") // name may be a secret, pasted by mistake.
	}
	if err := o.RecordAudit(ctx, AuditRevokeToken, formatAuditTarget("token", name)); err != nil {
		return err
	}
	defer o.tokenCache.invalidate()
	_, err := o.store.DeleteToken(ctx, name) // A concurrent revocation has the same result.
	return err
}

// ListTokens returns the tokens, by name.
func (o *Ops) ListTokens(ctx context.Context) ([]Token, error) {
	stored, err := o.store.ListTokens(ctx)
	tokens := make([]Token, len(stored))
	for i, t := range stored {
		tokens[i] = newToken(t)
	}
	return tokens, err
}

func (o *Ops) hasToken(ctx context.Context, name string) (bool, error) {
	stored, err := o.store.ListTokens(ctx)
	return slices.ContainsFunc(stored, func(t driver.Token) bool { return t.Name == name }), err
}

package ops

import (
	"context"
	"errors"
	"regexp"

	"github.com/go-hookwell/hookwell/inbox/driver"
)

// AuditForgetKey is the action of [Ops.ForgetEncryptionKey].
const AuditForgetKey AuditAction = "forget_key"

// Reencryption is the progress or the result of [Ops.Reencrypt].
type Reencryption = driver.Reencryption

// Reencrypt rewrites all content that is plaintext or has an older key with the store's first
// encryption key, and then overwrites the old copies in a SQLite file. It runs beside live traffic,
// and after an interruption a second call finishes the work. onProgress may be nil.
//
// It first waits three seconds for other instances to report their first key, and fails if one differs.
func (o *Ops) Reencrypt(ctx context.Context, onProgress func(Reencryption)) (Reencryption, error) {
	store, err := o.startEncryptionAction(ctx, AuditReencrypt, formatAuditTarget("all", "true"))
	if err != nil {
		return Reencryption{}, err
	}
	if onProgress == nil {
		onProgress = func(Reencryption) {}
	}
	result, err := store.Reencrypt(ctx, onProgress)
	if err != nil {
		return result, err
	}
	// This runs even if nothing was rewritten, since an earlier call may have been interrupted here.
	return result, o.store.Scrub(ctx)
}

// ForgetEncryptionKey lets the database open without a key that was lost. The events that
// the key encrypted stay unreadable, and their deliveries stay pending until they are discarded.
func (o *Ops) ForgetEncryptionKey(ctx context.Context, keyID string) error {
	// This also keeps a key that was passed by mistake out of the audit log.
	if !keyIDPattern.MatchString(keyID) {
		return newErrorf(ErrInvalid, "the key ID must be 16 hex digits, as in the error about the missing key")
	}
	store, err := o.startEncryptionAction(ctx, AuditForgetKey, formatAuditTarget("key_id", keyID))
	if err != nil {
		return err
	}
	found, err := store.ForgetEncryptionKey(ctx, keyID)
	if err == nil && !found {
		return newErrorf(ErrNotFound, "the database needs no encryption key with ID %s", keyID)
	}
	return err
}

var keyIDPattern = regexp.MustCompile(`^[0-9a-f]{16}$`)

func (o *Ops) startEncryptionAction(ctx context.Context, action AuditAction, target string) (driver.Encrypter, error) {
	store, ok := o.store.(driver.Encrypter)
	if !ok {
		return nil, errors.New("the store does not implement driver.Encrypter")
	}
	return store, o.RecordAudit(ctx, action, target)
}

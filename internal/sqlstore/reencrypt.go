package sqlstore

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"

	"github.com/go-hookwell/hookwell/inbox/driver"
	"github.com/go-hookwell/hookwell/internal/encryption"
	"github.com/go-hookwell/hookwell/internal/wait"
)

// retireDelay is the time that other stores get to set a retiring key back to keyActive.
const retireDelay = 3 * keyRefreshInterval

// Reencrypt implements driver.Encrypter.
func (s *Store) Reencrypt(ctx context.Context, onProgress func(driver.Reencryption)) (driver.Reencryption, error) {
	keyring := s.encryption.keyring.Load()
	if keyring == nil {
		return driver.Reencryption{}, errors.New("re-encryption needs a key: set encryption.keys (EncryptionKeys in Go)")
	}
	pass := reencryption{store: s, keyring: keyring, retiringValue: "retiring " + rand.Text()}
	pass.KeyID, pass.RemovableKeyIDs = string(keyring.PrimaryID()), []string{}
	err := pass.run(ctx, onProgress)
	return pass.Reencryption, err
}

// reencryption is one call of Reencrypt.
type reencryption struct {
	driver.Reencryption
	store   *Store
	keyring *encryption.Keyring
	// retiringValue is unique, so that a concurrent call cannot hide a store's change of an entry.
	retiringValue string
	// lastOldEvent is the last event stored before the call, and lastEvent the last to scan.
	lastOldEvent, lastEvent int64
	foundNewPlaintext       bool
}

func (r *reencryption) run(ctx context.Context, onProgress func(driver.Reencryption)) error {
	if err := r.markRetiringKeys(ctx); err != nil {
		return err
	}
	if err := r.store.db.Reader().Query(ctx, `SELECT coalesce(max(id), 0) FROM @events`, nil, []any{&r.lastOldEvent}, nil); err != nil {
		return err
	}
	if err := wait.Sleep(ctx, retireDelay); err != nil {
		return err
	}
	// Rewriting would be harmful if an instance that still encrypts with an old key lacks the new one.
	if _, err := r.listRetiringKeys(ctx); err != nil {
		return err
	}
	if err := r.countEvents(ctx); err != nil {
		return err
	}
	for cursor := int64(-1); cursor < r.lastEvent; onProgress(r.Reencryption) {
		var err error
		if cursor, err = r.rewriteBatch(ctx, cursor); err != nil {
			return err
		}
	}
	if r.foundNewPlaintext {
		return errors.New("a running instance still stores events in plaintext: set encryption.keys on every instance, then re-encrypt again")
	}
	return r.deleteRetiringKeys(ctx)
}

// countEvents sets TotalEvents and lastEvent. It counts in steps, so that no query runs for long.
func (r *reencryption) countEvents(ctx context.Context) error {
	const step = 100_000
	r.lastEvent = -1
	for rowCount := int64(step); rowCount == step; r.TotalEvents += rowCount {
		err := r.store.db.Reader().Query(ctx, `
			SELECT count(*), coalesce(max(id), $1) FROM (SELECT id FROM @events WHERE id > $1 ORDER BY id LIMIT $2) AS page`,
			[]any{r.lastEvent, int64(step)}, []any{&rowCount, &r.lastEvent}, nil)
		if err != nil {
			return err
		}
	}
	return nil
}

func (r *reencryption) markRetiringKeys(ctx context.Context) error {
	registry, err := r.store.loadKeyRegistry(ctx)
	if err != nil {
		return err
	}
	delete(registry, r.keyring.PrimaryID())
	for id := range registry {
		if !r.keyring.HasKey(id) {
			return encryption.MissingKeyError{ID: id}
		}
		if err := r.store.setKeyEntry(ctx, id, r.retiringValue); err != nil {
			return err
		}
	}
	return nil
}

// listRetiringKeys returns the registered keys other than the first. It fails if one is in use.
func (r *reencryption) listRetiringKeys(ctx context.Context) (ids []encryption.KeyID, err error) {
	registry, err := r.store.loadKeyRegistry(ctx)
	delete(registry, r.keyring.PrimaryID())
	for id, value := range registry {
		if value != r.retiringValue {
			return nil, r.newKeyInUseError(id)
		}
		ids = append(ids, id)
	}
	return ids, err
}

func (r *reencryption) newKeyInUseError(id encryption.KeyID) error {
	return fmt.Errorf("the encryption key with ID %s is in use by a running instance or another re-encryption: "+
		"make the key with ID %s the first on every instance, then re-encrypt again", id, r.KeyID)
}

func (r *reencryption) deleteRetiringKeys(ctx context.Context) error {
	ids, err := r.listRetiringKeys(ctx)
	if err != nil {
		return err
	}
	for _, id := range ids {
		if deleted, err := r.store.CompareAndSwapMetadata(ctx, keyEntryPrefix+string(id), r.retiringValue, ""); err != nil {
			return err
		} else if !deleted {
			return r.newKeyInUseError(id)
		}
	}
	for _, id := range r.keyring.ListIDs()[1:] {
		r.RemovableKeyIDs = append(r.RemovableKeyIDs, string(id))
	}
	return nil
}

package sqlstore

import (
	"context"
	"errors"

	"github.com/go-hookwell/hookwell/inbox/driver"
	"github.com/go-hookwell/hookwell/internal/encryption"
)

// These replace a value that fails authentication. For damagedPayload, payload.Unpack returns
// ErrDamaged, since no payload version is as low as its first byte.
const (
	damagedText    = "(the stored value is damaged: it failed authentication)"
	damagedPayload = "\x00" + damagedText
)

// decryptPayload replaces e's payload with its plaintext. After an error, which is an
// encryption.MissingKeyError, the payload is unchanged.
func decryptPayload(keyring *encryption.Keyring, e *driver.Event) error {
	if _, isEncrypted := encryption.ParseKeyID(e.Payload); !isEncrypted {
		return nil
	}
	plaintext, err := keyring.Decrypt(e.Payload, encryption.BindPayload(e))
	switch {
	case err == nil:
		e.Payload = plaintext
	case errors.Is(err, encryption.ErrAuthentication):
		e.Payload = []byte(damagedPayload)
	default:
		return err
	}
	return nil
}

// decrypter decrypts for operators, and collects the IDs of the keys that it lacks.
type decrypter struct {
	keyring       *encryption.Keyring
	missingKeyIDs []encryption.KeyID
}

func (s *Store) newDecrypter() *decrypter { return &decrypter{keyring: s.encryption.keyring.Load()} }

func (d *decrypter) recordMissingKey(err error) {
	if missing, ok := errors.AsType[encryption.MissingKeyError](err); ok {
		d.missingKeyIDs = append(d.missingKeyIDs, missing.ID)
	}
}

// decryptText returns text unchanged if its key is missing, and false if it fails authentication.
func (d *decrypter) decryptText(text string, binding encryption.Binding) (plaintext string, isIntact bool) {
	decrypted, err := d.keyring.Decrypt([]byte(text), binding)
	switch d.recordMissingKey(err); {
	case err == nil:
		return string(decrypted), true
	case errors.Is(err, encryption.ErrAuthentication):
		return damagedText, false
	}
	return text, true
}

// decryptEvent decrypts all of e in place.
func (d *decrypter) decryptEvent(e *driver.EventDetail) {
	d.recordMissingKey(decryptPayload(d.keyring, &e.Event))
	for i, delivery := range e.Deliveries {
		if delivery.RoutingError != "" {
			e.Deliveries[i].RoutingError, _ = d.decryptText(delivery.RoutingError, encryption.BindRoutingError(&e.Event, delivery.Destination))
		}
		for j, a := range delivery.History {
			if a.Error != "" || a.Output != "" {
				errorBinding, outputBinding := encryption.BindAttempt(e.ID, delivery.Destination, a.Number)
				delivery.History[j].Error, _ = d.decryptText(a.Error, errorBinding)
				delivery.History[j].Output, _ = d.decryptText(a.Output, outputBinding)
			}
		}
	}
}

// checkMissingKeys fails if d lacked a registered key. A value with any other key ID has a forgotten
// key, or is plaintext that starts like a ciphertext, as a destination's response may.
func (s *Store) checkMissingKeys(ctx context.Context, d *decrypter) error {
	if len(d.missingKeyIDs) == 0 {
		return nil
	}
	registry, err := s.loadKeyRegistry(ctx)
	for _, id := range d.missingKeyIDs {
		if registry[id] != "" {
			return encryption.MissingKeyError{ID: id}
		}
	}
	return err
}

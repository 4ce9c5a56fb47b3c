package encryption

import (
	"bytes"
	"encoding/base64"
	"errors"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/go-hookwell/hookwell/inbox/driver"
)

func formatKey(fill byte) string {
	return "whsec_" + base64.StdEncoding.EncodeToString(bytes.Repeat([]byte{fill}, keySize))
}

func newTestKeyring(t testing.TB, secrets ...string) *Keyring {
	t.Helper()
	keyring, err := NewKeyring(secrets)
	if err != nil {
		t.Fatal(err)
	}
	return keyring
}

var sampleEvent = driver.Event{Source: "pay", ProviderID: "evt_1", Type: "paid"}

func TestRoundTripWithAnyKeyOfTheRing(t *testing.T) {
	old, rotated := newTestKeyring(t, formatKey(1)), newTestKeyring(t, formatKey(2), formatKey(1))
	rapid.Check(t, func(t *rapid.T) {
		plaintext, binding := rapid.SliceOf(rapid.Byte()).Draw(t, "plaintext"), newBinding(rapid.String().Draw(t, "binding"))
		for _, writer := range []*Keyring{nil, old, rotated} {
			if got, err := rotated.Decrypt(writer.Encrypt(plaintext, binding), binding); err != nil || !bytes.Equal(got, plaintext) {
				t.Fatalf("got %q and %v, expected %q", got, err, plaintext)
			}
		}
	})
}

// Existing databases contain this format and these bindings, so every later version must read them.
func TestDecryptReadsVersion1(t *testing.T) {
	errorBinding, outputBinding := BindAttempt(5, "app", 2)
	for value, binding := range map[string]Binding{
		"/mh3ZW4B4fju6zcHt/hw9SGkSQHr2X+jDHEWqOdAPF1wCX0zAH8kfUDJtERUv0Xv0EjbZfNWUiNt3my5o30=": BindPayload(&sampleEvent),
		"/mh3ZW4B4fju6zcHt/i1DiOB04MSF5LjehPtcFcaCUF3vMdwM6k2c9/aP/hayyupRhv7gwZOSQdO67x4E/k=": BindRoutingError(&sampleEvent, "app"),
		"/mh3ZW4B4fju6zcHt/jdCB11vYMap6drgqipQs7b+nqgxgbzmLeySxwNnpFgcnpjzNkuji8fw6U4RO/Oipw=": errorBinding,
		"/mh3ZW4B4fju6zcHt/jQXvNNiMP6oiX8/BNZf5xkLgmdBxJtN1P7/WJD8QSrgkZJMWsgU7gAGtu8Ni+P4kI=": outputBinding,
	} {
		raw, _ := base64.StdEncoding.DecodeString(value)
		if got, err := newTestKeyring(t, formatKey(1)).Decrypt(raw, binding); err != nil || string(got) != "text" {
			t.Errorf("binding %q: got %q and %v", binding, got, err)
		}
	}
}

func TestDecryptRejectsModifiedValues(t *testing.T) {
	keyring, binding := newTestKeyring(t, formatKey(1)), BindPayload(&sampleEvent)
	intact := keyring.Encrypt([]byte("text"), binding)
	for i := PrefixSize; i < len(intact); i++ {
		flipped := bytes.Clone(intact)
		flipped[i] ^= 1
		for _, value := range [][]byte{flipped, bytes.Clone(intact[:i])} {
			if _, err := keyring.Decrypt(value, binding); !errors.Is(err, ErrAuthentication) {
				t.Errorf("byte %d of %d: got %v, expected ErrAuthentication", i, len(value), err)
			}
		}
	}
	for _, other := range []Binding{
		BindPayload(&driver.Event{Source: "bank", ProviderID: "evt_1", Type: "paid"}),
		BindPayload(&driver.Event{Source: "pay", ProviderID: "evt_2", Type: "paid"}),
		BindPayload(&driver.Event{Source: "pay", ProviderID: "evt_1p", Type: "aid"}),
		BindRoutingError(&sampleEvent, "paid"),
	} {
		if _, err := keyring.Decrypt(bytes.Clone(intact), other); !errors.Is(err, ErrAuthentication) {
			t.Errorf("binding %q: got %v, expected ErrAuthentication", other, err)
		}
	}
	for _, other := range []*Keyring{nil, newTestKeyring(t, formatKey(2))} {
		if _, err := other.Decrypt(intact, binding); !errors.Is(err, MissingKeyError{keyring.PrimaryID()}) {
			t.Errorf("got %v, expected a MissingKeyError", err)
		}
	}
}

func TestSubkeyIsReplacedAtItsLimit(t *testing.T) {
	keyring := newTestKeyring(t, formatKey(1))
	first := keyring.Encrypt([]byte("text"), nil)
	keyring.keys[0].current.Load().useCount.Store(maxSubkeyUses - 1)
	last, next := keyring.Encrypt([]byte("text"), nil), keyring.Encrypt([]byte("text"), nil)
	if bytes.Equal(first, last) || !bytes.Equal(first[:headerSize], last[:headerSize]) || bytes.Equal(last[:headerSize], next[:headerSize]) {
		t.Fatalf("expected a new nonce and then a new salt, got\n%x\n%x\n%x", first, last, next)
	}
	for _, value := range [][]byte{first, next, last} {
		if got, err := keyring.Decrypt(value, nil); err != nil || string(got) != "text" {
			t.Errorf("got %q and %v", got, err)
		}
	}
}

func TestNewKeyringRejectsInvalidKeysWithoutQuotingThem(t *testing.T) {
	for _, secret := range []string{"", "correct horse battery staple, repeated until it is long", formatKey(1)[:30]} {
		_, err := NewKeyring([]string{formatKey(2), secret})
		if err == nil || !strings.Contains(err.Error(), "key 2 of 2") || secret != "" && strings.Contains(err.Error(), secret) {
			t.Errorf("%q: got %v", secret, err)
		}
	}
	if _, err := NewKeyring(nil); err == nil {
		t.Error("an empty list was accepted")
	}
	if ids := newTestKeyring(t, formatKey(1), formatKey(1)+"\r\n").ListIDs(); len(ids) != 1 {
		t.Errorf("a repeated key has the IDs %v, expected one", ids)
	}
}

// BenchmarkEncrypt uses about the size of a 2 KiB JSON event after compression.
func BenchmarkEncrypt(b *testing.B) {
	keyring, plaintext := newTestKeyring(b, formatKey(1)), make([]byte, 1200)
	for b.Loop() {
		keyring.Encrypt(plaintext, BindPayload(&sampleEvent))
	}
}

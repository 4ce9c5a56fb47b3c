// Package encryption encrypts stored values with AES-256-GCM.
//
// A value is: a 6-byte magic number that includes the format's version, the 8-byte key ID, a 16-byte
// salt, a random 12-byte nonce, the ciphertext and a 16-byte tag. The AES key is a subkey, derived
// from the configured key and the salt with HKDF-SHA256. The additional data is the [Binding].
package encryption

import (
	"bytes"
	"crypto/aes"
	"crypto/cipher"
	"crypto/hkdf"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
)

const (
	// The first byte is above every payload version, so payload.Unpack never decodes a ciphertext.
	magic = "\xfehwen\x01"

	keySize, keyIDSize, saltSize = 32, 8, 16

	// PrefixSize is the number of leading bytes that [ParseKeyID] reads.
	PrefixSize = len(magic) + keyIDSize
	headerSize = PrefixSize + saltSize

	// maxSubkeyUses is far below GCM's limit of 2^32 random nonces per key. A configured key
	// therefore has no practical limit.
	maxSubkeyUses = 1 << 24
)

// KeyID identifies a key without revealing it. It has 16 hex digits.
type KeyID string

// ParseKeyID returns the ID of the key that encrypted value, or false if value is not a ciphertext.
func ParseKeyID(value []byte) (id KeyID, isEncrypted bool) {
	if len(value) < PrefixSize || string(value[:len(magic)]) != magic {
		return "", false
	}
	return KeyID(hex.EncodeToString(value[len(magic):PrefixSize])), true
}

// ErrAuthentication means that a value was modified, or belongs to another [Binding].
var ErrAuthentication = errors.New("the encrypted value failed authentication")

// MissingKeyError means that stored data needs a key that is not configured.
type MissingKeyError struct{ ID KeyID }

func (e MissingKeyError) Error() string {
	return fmt.Sprintf("the encryption key with ID %s is missing or wrong: stored data is encrypted with it, so add it to encryption.keys (EncryptionKeys in Go)", e.ID)
}

// Keyring is an immutable list of keys, of which the first encrypts. A nil Keyring has no keys.
// It is safe for concurrent use.
type Keyring struct{ keys []*key }

// NewKeyring parses secrets in the format of `hookwell secret`. Its errors never quote one.
func NewKeyring(secrets []string) (*Keyring, error) {
	if len(secrets) == 0 {
		return nil, errors.New("the list of encryption keys is empty: generate a key with `hookwell secret`")
	}
	ring := new(Keyring)
	for i, secret := range secrets {
		material, err := base64.StdEncoding.DecodeString(strings.TrimPrefix(strings.TrimSpace(secret), "whsec_"))
		if err != nil || len(material) < keySize {
			return nil, fmt.Errorf("encryption key %d of %d is not %d or more bytes in base64: generate one with `hookwell secret`", i+1, len(secrets), keySize)
		}
		rawID := deriveBytes(material, nil, "hookwell key id", keyIDSize)
		if id := KeyID(hex.EncodeToString(rawID)); !ring.HasKey(id) {
			ring.keys = append(ring.keys, &key{id: id, prefix: append([]byte(magic), rawID...), material: material})
		}
	}
	return ring, nil
}

// ListIDs returns the keys' IDs, in order.
func (r *Keyring) ListIDs() (ids []KeyID) {
	if r != nil {
		for _, k := range r.keys {
			ids = append(ids, k.id)
		}
	}
	return ids
}

// PrimaryID returns the ID of the key that encrypts. The keyring must not be nil.
func (r *Keyring) PrimaryID() KeyID { return r.keys[0].id }

// HasKey reports whether the keyring has the key with this ID.
func (r *Keyring) HasKey(id KeyID) bool { return r.findKey(id) != nil }

func (r *Keyring) findKey(id KeyID) *key {
	if r != nil {
		for _, k := range r.keys {
			if k.id == id {
				return k
			}
		}
	}
	return nil
}

// Encrypt returns plaintext encrypted with the first key. It returns plaintext itself if that is
// empty, or if the keyring is nil.
func (r *Keyring) Encrypt(plaintext []byte, binding Binding) []byte {
	if r == nil || len(plaintext) == 0 {
		return plaintext
	}
	sub := r.keys[0].acquireSubkey()
	value := append(make([]byte, 0, headerSize+len(plaintext)+sub.aead.Overhead()), sub.header...)
	return sub.aead.Seal(value, nil, plaintext, binding)
}

// Decrypt is the inverse of Encrypt, and returns a value that is not a ciphertext unchanged. It
// decrypts in place, to bound memory: value is overwritten unless the error is a [MissingKeyError].
func (r *Keyring) Decrypt(value []byte, binding Binding) ([]byte, error) {
	id, isEncrypted := ParseKeyID(value)
	if !isEncrypted {
		return value, nil
	}
	k := r.findKey(id)
	if k == nil {
		return nil, MissingKeyError{id}
	}
	if len(value) < headerSize {
		return nil, ErrAuthentication
	}
	header, ciphertext := value[:headerSize], value[headerSize:]
	sub := k.lastDecrypted.Load()
	if sub == nil || !bytes.Equal(sub.header, header) {
		sub = k.deriveSubkey(header[PrefixSize:])
		k.lastDecrypted.Store(sub)
	}
	plaintext, err := sub.aead.Open(ciphertext[:0], nil, ciphertext, binding)
	if err != nil {
		return nil, ErrAuthentication
	}
	return plaintext, nil
}

type key struct {
	id               KeyID
	prefix, material []byte
	// current encrypts. lastDecrypted is a cache, since adjacent rows usually share a subkey.
	current, lastDecrypted atomic.Pointer[subkey]
}

type subkey struct {
	header   []byte
	aead     cipher.AEAD
	useCount atomic.Int64
}

// acquireSubkey returns a subkey for one encryption.
func (k *key) acquireSubkey() *subkey {
	for {
		sub := k.current.Load()
		if sub != nil && sub.useCount.Add(1) <= maxSubkeyUses {
			return sub
		}
		salt := make([]byte, saltSize)
		rand.Read(salt)
		k.current.CompareAndSwap(sub, k.deriveSubkey(salt))
	}
}

func (k *key) deriveSubkey(salt []byte) *subkey {
	// Neither call fails for a 32-byte AES key.
	block, _ := aes.NewCipher(deriveBytes(k.material, salt, "hookwell subkey", keySize))
	aead, _ := cipher.NewGCMWithRandomNonce(block)
	return &subkey{header: slices.Concat(k.prefix, salt), aead: aead}
}

func deriveBytes(material, salt []byte, purpose string, size int) []byte {
	derived, _ := hkdf.Key(sha256.New, material, salt, purpose, size) // It fails only for a short key or a huge size.
	return derived
}

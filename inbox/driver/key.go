package driver

import (
	"crypto/sha256"
	"encoding/binary"
)

// ConflictsWith reports whether k belongs to another event than the stored key that
// has the same hash and the given discriminator. The store then uses k.Derive() for k.
func (k Key) ConflictsWith(discriminator int64) bool {
	return k.Discriminator != 0 && discriminator != 0 && k.Discriminator != discriminator
}

// Derive returns the key of a further event with k's hash. It keeps the prefix by
// which events are found from their provider's ID. The layout must never change.
func (k Key) Derive() Key {
	const prefixSize = 6
	sum := sha256.Sum256(binary.BigEndian.AppendUint64(k.Hash[:], uint64(k.Discriminator)))
	copy(k.Hash[prefixSize:], sum[:])
	k.Discriminator = 0
	return k
}

package hookwell

import (
	"crypto/sha256"
	"sync"
)

// sealCacheSize is the minimum number of recent seals that a source remembers, and half the maximum.
const sealCacheSize = 50_000

// Seal returns a key for the signature of e, if the scheme signs no part of the body
// or only a checksum. A caller that stores the key with a hash of the body can reject
// that signature with any other body, as the inbox and [Source.Handler] do.
func (s *Source) Seal(e Event) (token Key, ok bool) {
	if !s.verifier.Def.BodyUnsigned {
		return Key{}, false
	}
	signed, ok := s.verifier.HashSignedContent(e.toMessage())
	return s.computeKey("seal", string(signed[:])), ok
}

// sealCache maps recent seals to the hash of their body. The zero value is empty.
//
// Only verified requests reach it, so a client without the secret cannot evict
// entries by making up new seals.
type sealCache struct {
	mu sync.Mutex
	// When current is full it replaces previous, which evicts the least recently used seals.
	current, previous map[[sha256.Size]byte][sha256.Size]byte
}

// bindBody associates seal with body. It returns false if seal has a different body.
func (c *sealCache) bindBody(seal Key, body []byte) bool {
	bodyHash := sha256.Sum256(body)
	c.mu.Lock()
	defer c.mu.Unlock()
	boundHash, found := c.current[seal.Sum]
	if !found {
		if boundHash, found = c.previous[seal.Sum]; !found {
			boundHash = bodyHash
		}
		if c.current == nil || len(c.current) >= sealCacheSize {
			c.previous, c.current = c.current, map[[sha256.Size]byte][sha256.Size]byte{}
		}
		c.current[seal.Sum] = boundHash
	}
	return boundHash == bodyHash
}

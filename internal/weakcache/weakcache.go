// Package weakcache shares immutable or synchronized values for as long as they are in use.
package weakcache

import (
	"runtime"
	"sync"
	"weak"
)

// Cache is a map whose entries are deleted once their values are unreachable. The zero value is empty.
type Cache[K comparable, V any] struct {
	mu      sync.Mutex
	entries map[K]weak.Pointer[V]
}

// GetOrCreate returns the value for key, and calls create if there is none. An error is not cached.
func (c *Cache[K, V]) GetOrCreate(key K, create func() (*V, error)) (*V, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if value := c.entries[key].Value(); value != nil {
		return value, nil
	}
	value, err := create()
	if err != nil {
		return nil, err
	}
	if c.entries == nil {
		c.entries = map[K]weak.Pointer[V]{}
	}
	c.entries[key] = weak.Make(value)
	runtime.AddCleanup(value, c.deleteIfUnused, key)
	return value, nil
}

func (c *Cache[K, V]) deleteIfUnused(key K) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.entries[key].Value() == nil {
		delete(c.entries, key)
	}
}

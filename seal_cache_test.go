package hookwell

import (
	"encoding/binary"
	"testing"
)

func TestSealCacheIsBoundedAndKeepsRecentSeals(t *testing.T) {
	var cache sealCache
	bindBody := func(index int, body string) bool {
		var seal Key
		binary.BigEndian.PutUint64(seal.Sum[:], uint64(index))
		return cache.bindBody(seal, []byte(body))
	}
	for index := range 3*sealCacheSize + 10 {
		if !bindBody(index, "original") {
			t.Fatalf("new seal %d was rejected", index)
		}
	}
	if size := len(cache.current) + len(cache.previous); size > 2*sealCacheSize {
		t.Errorf("the cache has %d entries, expected at most %d", size, 2*sealCacheSize)
	}
	const oldestRetained = 2*sealCacheSize + 10
	if bindBody(oldestRetained, "changed") || !bindBody(oldestRetained, "original") {
		t.Error("a recent seal is not bound to its original body")
	}
}

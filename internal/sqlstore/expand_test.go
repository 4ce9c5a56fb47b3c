package sqlstore

import (
	"strings"
	"testing"
)

// The numbers are stored in existing databases and in partial indexes, so they must never change.
func TestExpandStatesUsesStoredNumbers(t *testing.T) {
	got := ExpandStates(`{dead} {ready} {waiting} {running} {blocked} {unrouted} {discarded} {done} {superseded} '{other}'`)
	if expected := `0 1 2 3 4 5 6 7 8 '{other}'`; got != expected {
		t.Errorf("got %q, expected %q", got, expected)
	}
}

func TestQueryCacheStoresOnlyShortQueries(t *testing.T) {
	for length, expectedCalls := range map[int]int{maxCachedQueryBytes: 1, maxCachedQueryBytes + 1: 2} {
		callCount := 0
		cache := NewQueryCache(func(query string) string {
			callCount++
			return strings.ToUpper(query)
		})
		for range 2 {
			if cache.Get(strings.Repeat("a", length)) != strings.Repeat("A", length) {
				t.Errorf("a query of %d bytes was not expanded", length)
			}
		}
		if callCount != expectedCalls {
			t.Errorf("a query of %d bytes was expanded %d times, expected %d", length, callCount, expectedCalls)
		}
	}
}

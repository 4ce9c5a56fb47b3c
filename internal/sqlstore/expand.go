package sqlstore

import (
	"strconv"
	"strings"
	"sync"

	"github.com/go-hookwell/hookwell/inbox/driver"
)

var stateReplacer = strings.NewReplacer(
	"{dead}", formatState(driver.Dead),
	"{ready}", formatState(driver.Ready),
	"{waiting}", formatState(driver.Waiting),
	"{running}", formatState(driver.Running),
	"{blocked}", formatState(driver.Blocked),
	"{unrouted}", formatState(driver.Unrouted),
	"{discarded}", formatState(driver.Discarded),
	"{done}", formatState(driver.Done),
	"{superseded}", formatState(driver.Superseded),
)

// ExpandStates replaces each state placeholder in query, such as {ready}, with the number
// of that driver.State. States are literals because a parameter cannot match a partial index.
//
// It also replaces inside quotes, so write an array as ARRAY['done'], not as '{done}'.
func ExpandStates(query string) string { return stateReplacer.Replace(query) }

func formatState(state driver.State) string { return strconv.Itoa(int(state)) }

// maxCachedQueryBytes bounds a QueryCache: only generated queries, whose text grows with
// their argument count, are longer.
const maxCachedQueryBytes = 8 << 10

// QueryCache memoizes a store's expansion of query text. It is safe for concurrent use.
type QueryCache struct {
	expand   func(query string) string
	expanded sync.Map
}

// NewQueryCache returns an empty cache for expand, which must be a pure function.
func NewQueryCache(expand func(query string) string) *QueryCache {
	return &QueryCache{expand: expand}
}

// Get returns the expansion of query. Entries are never evicted, so values belong in
// the query's arguments, not in its text.
func (c *QueryCache) Get(query string) string {
	if expanded, ok := c.expanded.Load(query); ok {
		return expanded.(string)
	}
	expanded := c.expand(query)
	if len(query) <= maxCachedQueryBytes {
		c.expanded.Store(query, expanded)
	}
	return expanded
}

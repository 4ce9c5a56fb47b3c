package sqlstore

import (
	"context"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/go-hookwell/hookwell/inbox/driver"
	"github.com/go-hookwell/hookwell/internal/glob"
	"github.com/go-hookwell/hookwell/internal/payload"
)

// Find implements driver.Archive.
//
// No index covers two filters, since indexes slow intake. Each filter instead yields a page of
// candidates from its own index, and the page that covers the larger ID range is checked against the
// whole query.
func (s *Store) Find(ctx context.Context, q driver.Query) ([]driver.Summary, driver.Range, error) {
	f := finder{s.db.Reader(), q}
	page, err := f.findCandidates(ctx)
	if err != nil {
		return nil, q.Range, err
	}
	found, err := f.loadSummaries(ctx, page.ids)
	found = slices.DeleteFunc(found, func(e driver.Summary) bool { return !f.matchesType(e.Type) })
	if !q.OldestFirst {
		slices.Reverse(found)
	}
	return found, page.remaining, err
}

type finder struct {
	Conn
	q driver.Query
}

// candidatePage contains, in order, every candidate in the query's range that is outside remaining.
type candidatePage struct {
	ids       []int64
	remaining driver.Range
}

func (f finder) matchesType(t string) bool { return f.q.Type == "" || glob.Match(f.q.Type, t) }

func (f finder) findCandidates(ctx context.Context) (candidatePage, error) {
	byKind, byDelivery := f.q.Source != "" || f.q.Type != "", f.q.State != nil || f.q.Destination != ""
	switch {
	case f.q.IDs != nil:
		return f.buildPage(slices.DeleteFunc(toInt64s(f.q.IDs), func(id int64) bool {
			return id < int64(f.q.From) || id >= int64(f.q.To)
		})), nil
	case !byDelivery && byKind:
		return f.findByKind(ctx)
	case !byDelivery:
		return f.findByID(ctx)
	}
	wider, err := f.findByDelivery(ctx)
	if err != nil || !byKind || wider.remaining.Empty() {
		return wider, err
	}
	narrower, err := f.findByKind(ctx)
	if narrower.remaining.To-narrower.remaining.From < wider.remaining.To-wider.remaining.From {
		narrower, wider = wider, narrower
	}
	// In the range that both pages cover, a match must be on both.
	wider.ids = slices.DeleteFunc(wider.ids, func(id int64) bool {
		_, both := slices.BinarySearchFunc(narrower.ids, id, f.compareIDs)
		return !both && (id < int64(narrower.remaining.From) || id >= int64(narrower.remaining.To))
	})
	return wider, err
}

func (f finder) compareIDs(a, b int64) int {
	switch {
	case a == b:
		return 0
	case a < b == f.q.OldestFirst:
		return -1
	}
	return 1
}

// buildPage keeps the first Query.Step IDs. If there are fewer, the range is exhausted.
func (f finder) buildPage(ids []int64) candidatePage {
	slices.SortFunc(ids, f.compareIDs)
	if len(ids) < f.q.Step {
		return candidatePage{ids: slices.Compact(ids)}
	}
	remaining, last := f.q.Range, driver.EventID(ids[f.q.Step-1])
	if f.q.OldestFirst {
		remaining.From = last + 1
	} else {
		remaining.To = last
	}
	return candidatePage{slices.Compact(ids[:f.q.Step]), remaining}
}

// buildRangeClause returns SQL that restricts column to [$1, $2), sorts by it and applies limit.
func (f finder) buildRangeClause(column, limit string) string {
	return column + ` >= $1 AND ` + column + ` < $2 ORDER BY ` + column + f.getSortDirection() + ` LIMIT ` + limit
}

func (f finder) getSortDirection() string {
	if f.q.OldestFirst {
		return ` ASC`
	}
	return ` DESC`
}

// mergePages runs query, which selects up to $3 IDs, once for each of argLists, and merges the results.
func (f finder) mergePages(ctx context.Context, query string, argLists ...[]any) (candidatePage, error) {
	var ids []int64
	idRange := f.q.Range
	for _, args := range argLists {
		more, err := QueryColumn[int64](ctx, f, query, append([]any{int64(idRange.From), int64(idRange.To), int64(f.q.Step)}, args...)...)
		if err != nil {
			return candidatePage{}, err
		}
		ids = append(ids, more...)
		if len(more) == 0 || len(ids) < f.q.Step {
			continue
		}
		// The page is full, so later queries need only search for IDs that sort before its last.
		slices.SortFunc(ids, f.compareIDs)
		ids = ids[:f.q.Step]
		if last := driver.EventID(ids[len(ids)-1]); f.q.OldestFirst {
			idRange.To = last
		} else {
			idRange.From = last
		}
	}
	return f.buildPage(ids), nil
}

func (f finder) findByID(ctx context.Context) (candidatePage, error) {
	return f.mergePages(ctx, `SELECT id FROM @events WHERE `+f.buildRangeClause(`id`, `$3`), nil)
}

// maxKinds bounds the number of index scans to merge. Senders choose the types, so their number is unbounded.
const maxKinds = 2000

func (f finder) findByKind(ctx context.Context) (candidatePage, error) {
	all := []driver.EventKind{{Source: f.q.Source, Type: f.q.Type}}
	if f.q.Source == "" || f.q.Type == "" || strings.Contains(f.q.Type, "*") {
		var err error
		if all, err = listEventKinds(ctx, f, f.q.Source, maxKinds); err != nil {
			return candidatePage{}, err
		}
	}
	if len(all) == maxKinds {
		return f.findByID(ctx)
	}
	var argLists [][]any
	for _, k := range all {
		if f.matchesType(k.Type) {
			argLists = append(argLists, []any{k.Source, []byte(k.Type)})
		}
	}
	return f.mergePages(ctx, `SELECT id FROM @events WHERE source = $4 AND type = $5 AND `+f.buildRangeClause(`id`, `$3`), argLists...)
}

// findByDelivery lists the events that have a delivery that the query selects.
func (f finder) findByDelivery(ctx context.Context) (candidatePage, error) {
	// The concatenation stops the planner from using the queue index, which is not ordered by event.
	const destinationCondition = `$4 IN ('', destination || '') AND `
	if f.q.State == nil || !f.q.State.Pending() {
		condition := destinationCondition
		if f.q.State != nil {
			condition += `state = ` + formatState(*f.q.State) + ` AND `
		}
		return f.mergePages(ctx, `SELECT event FROM @deliveries WHERE `+condition+f.buildRangeClause(`event`, `$3`), []any{f.q.Destination})
	}
	// If many deliveries are pending, a short scan of the primary key fills much of a page.
	window := 20 * min(f.q.Step, 256)
	scanned, err := QueryColumn[int64](ctx, f, `
		SELECT event FROM (SELECT event, destination, state FROM @deliveries WHERE `+f.buildRangeClause(`event`, `$5`)+`) AS next
		WHERE `+destinationCondition+pendingCondition+` AND `+f.buildRangeClause(`event`, `$3`),
		int64(f.q.From), int64(f.q.To), int64(f.q.Step), f.q.Destination, int64(window))
	if err != nil {
		return candidatePage{}, err
	}
	if 20*len(scanned) >= window {
		f.q.Step = len(scanned)
		return f.buildPage(scanned), nil
	}
	// Otherwise each queue is sorted, which is fastest if it is read nearly in order. The inner LIMIT
	// stops the planner from using the primary key.
	names := []string{f.q.Destination}
	if f.q.Destination == "" {
		if names, err = listQueuedDestinations(ctx, f); err != nil {
			return candidatePage{}, err
		}
	}
	argLists := make([][]any, len(names))
	for i, name := range names {
		argLists[i] = []any{name}
	}
	return f.mergePages(ctx, `
		SELECT event FROM (
			SELECT event FROM @deliveries WHERE state <> {done} AND destination = $4 AND `+pendingCondition+`
			ORDER BY state`+f.getSortDirection()+`, due`+f.getSortDirection()+` LIMIT `+strconv.FormatInt(math.MaxInt64, 10)+`) AS queue
		WHERE `+f.buildRangeClause(`event`, `$3`), argLists...)
}

const pendingCondition = `state BETWEEN {ready} AND {blocked}`

// loadSummaries returns the events among ids that match the query, ignoring Query.Type.
func (f finder) loadSummaries(ctx context.Context, ids []int64) (all []driver.Summary, err error) {
	if len(ids) == 0 {
		return nil, nil
	}
	var (
		byEvent     = make(map[driver.EventID]*driver.Summary, len(ids))
		matching    []int64
		event       driver.EventID
		destination string
		state       driver.State
		attempts    int
	)
	err = f.Query(ctx, `SELECT event, destination, state, attempts FROM @deliveries WHERE event = ANY($1)`,
		[]any{ids}, []any{(*int64)(&event), &destination, (*int16)(&state), &attempts}, func() {
			e := byEvent[event]
			if e == nil {
				e = &driver.Summary{ID: event, State: state, States: map[string]driver.State{}}
				byEvent[event] = e
			}
			e.State, e.Attempts, e.States[destination] = min(e.State, state), max(e.Attempts, attempts), state
			if f.q.Matches(destination, state) {
				matching = append(matching, int64(event))
			}
		})
	if err != nil || len(matching) == 0 {
		return nil, err
	}
	var (
		source                string
		eventType, providerID []byte
		size                  int64
		isErased              bool
	)
	// The concatenation stops the planner from using the index on source.
	err = f.Query(ctx, `
		SELECT id, source, type, provider_id, length(payload), `+buildErasedTest(`$3`)+` FROM @events
		WHERE id = ANY($1) AND $2 IN ('', source || '') ORDER BY id`,
		[]any{slices.Compact(matching), f.q.Source, []byte(payload.ErasedMarker)}, []any{(*int64)(&event), &source, &eventType, &providerID, &size, &isErased}, func() {
			e := *byEvent[event]
			e.Source, e.Type, e.ProviderID, e.Size, e.Erased = source, string(eventType), string(providerID), size, isErased
			all = append(all, e)
		})
	return all, err
}

func toInt64s(ids []driver.EventID) []int64 {
	list := make([]int64, len(ids))
	for i, id := range ids {
		list[i] = int64(id)
	}
	return list
}

package sqlstore

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"github.com/go-hookwell/hookwell/inbox/driver"
)

var (
	incrementTable = newBulkInserter(`@increments (at, kind, name, count)`, ``)
	counterTable   = newBulkInserterOfSize(`@tallies AS t (span, start, kind, name, detail, count, last)`, `
		ON CONFLICT (span, start, kind, name, detail) DO UPDATE
		SET count = t.count + excluded.count, last = CASE WHEN excluded.last > t.last THEN excluded.last ELSE t.last END`, 512)
)

// Increments collects the counter increments of one transaction. The zero value is empty.
type Increments struct{ counts map[[2]string]int64 }

// Add increments the counter of a source or destination by one.
func (in *Increments) Add(kind, name string) {
	if in.counts == nil {
		in.counts = map[[2]string]int64{}
	}
	in.counts[[2]string{kind, name}]++
}

// AddAttempt counts the attempt of a result that was recorded.
func (in *Increments) AddAttempt(r driver.Result) {
	if r.State == driver.Done {
		in.Add(driver.CounterDone, r.Destination)
		return
	}
	if in.Add(driver.CounterFailed, r.Destination); r.State == driver.Dead {
		in.Add(driver.CounterDead, r.Destination)
	}
}

// Insert writes the increments in the transaction of c.
func (in *Increments) Insert(ctx context.Context, c Conn, now time.Time) error {
	var values []any
	for key, count := range in.counts {
		values = append(values, now.UnixMicro(), key[0], key[1], count)
	}
	_, err := incrementTable.insert(ctx, c, values)
	return err
}

// counterSet sums counters that have the same span, start, kind, name and detail.
type counterSet map[counterKey]driver.Counter

type counterKey struct {
	span               time.Duration
	start              int64
	kind, name, detail string
}

func (set counterSet) add(counter driver.Counter) {
	key := counterKey{counter.Span, counter.Start.UnixMicro(), counter.Kind, counter.Name, counter.Detail}
	previous := set[key]
	if counter.Count += previous.Count; previous.Last.After(counter.Last) {
		counter.Last = previous.Last
	}
	set[key] = counter
}

// sorted returns the counters in primary key order, in which all instances lock them.
func (set counterSet) sorted() []driver.Counter {
	return slices.SortedFunc(maps.Values(set), func(a, b driver.Counter) int {
		return cmp.Or(cmp.Compare(a.Span, b.Span), a.Start.Compare(b.Start),
			cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.Name, b.Name), cmp.Compare(a.Detail, b.Detail))
	})
}

func (set counterSet) upsert(ctx context.Context, c Conn) error {
	counters := set.sorted()
	var values []any
	for _, counter := range counters {
		values = append(values, counter.Span.Microseconds(), counter.Start.UnixMicro(), counter.Kind, counter.Name, counter.Detail, counter.Count, counter.Last.UnixMicro())
	}
	_, err := counterTable.insert(ctx, c, values)
	for i, counter := range counters {
		if err == nil && counter.Retention > 0 && (i == 0 || counters[i-1].Span != counter.Span) {
			_, err = c.Exec(ctx, `DELETE FROM @tallies WHERE span = $1 AND start < $2`, counter.Span.Microseconds(), counter.Start.Add(-counter.Retention).UnixMicro())
		}
	}
	return err
}

// AddCounters implements driver.Queue.
func (s *Store) AddCounters(ctx context.Context, counters []driver.Counter) error {
	if len(counters) == 0 {
		// An idle instance must not write.
		if rows, err := QueryColumn[int64](ctx, s.db.Reader(), `SELECT at FROM @increments LIMIT 1`); err != nil || len(rows) == 0 {
			return err
		}
	}
	return s.db.Write(ctx, func(c Conn) error {
		set := counterSet{}
		for _, counter := range counters {
			set.add(counter)
		}
		var (
			increment driver.Counter
			at        int64
		)
		err := c.Query(ctx, `DELETE FROM @increments RETURNING at, kind, name, count`, nil,
			[]any{&at, &increment.Kind, &increment.Name, &increment.Count}, func() {
				increment.Last = decodeTime(at)
				for _, counter := range increment.SplitBySpan() {
					set.add(counter)
				}
			})
		if err != nil {
			return err
		}
		return set.upsert(ctx, c)
	})
}

// ListCounters implements driver.Archive.
func (s *Store) ListCounters(ctx context.Context, span time.Duration, since time.Time) ([]driver.Counter, error) {
	return s.queryCounters(ctx, span, `start >= $2`, since.UnixMicro())
}

// ListTotals implements driver.Archive.
func (s *Store) ListTotals(ctx context.Context, kind string) ([]driver.Counter, error) {
	return s.queryCounters(ctx, 0, `start = 0 AND kind = $2`, kind)
}

// queryCounters returns the counters of span that match condition, in which $2 is argument.
func (s *Store) queryCounters(ctx context.Context, span time.Duration, condition string, argument any) ([]driver.Counter, error) {
	var (
		set         = counterSet{}
		counter     = driver.Counter{Span: span}
		start, last int64
	)
	// One statement has one snapshot, so an increment that is being merged is read exactly once.
	err := s.db.Reader().Query(ctx, `
		SELECT start, kind, name, detail, count, last FROM @tallies WHERE span = $1 AND `+condition+`
		UNION ALL
		SELECT start, kind, name, '', CAST(sum(count) AS bigint), max(at)
		FROM (SELECT coalesce(at - at % nullif($1, 0), 0) AS start, kind, name, count, at FROM @increments) AS increments
		WHERE `+condition+` GROUP BY start, kind, name`,
		[]any{span.Microseconds(), argument}, []any{&start, &counter.Kind, &counter.Name, &counter.Detail, &counter.Count, &last}, func() {
			counter.Start, counter.Last = time.UnixMicro(start).UTC(), decodeTime(last)
			set.add(counter)
		})
	return set.sorted(), err
}

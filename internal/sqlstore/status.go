package sqlstore

import (
	"context"
	"math"
	"time"

	"github.com/go-hookwell/hookwell/inbox/driver"
)

// SetPaused implements driver.Archive.
func (s *Store) SetPaused(ctx context.Context, destination string, paused bool) error {
	return s.db.Write(ctx, func(c Conn) error {
		_, err := c.Exec(ctx, `
			INSERT INTO @destinations (name, paused) VALUES ($1, $2)
			ON CONFLICT (name) DO UPDATE SET paused = excluded.paused`, destination, paused)
		return err
	})
}

// ListDestinations implements driver.Archive.
func (s *Store) ListDestinations(ctx context.Context) (map[string]driver.DestinationFlags, error) {
	c := s.db.Reader()
	names, err := listQueuedDestinations(ctx, c)
	if err != nil {
		return nil, err
	}
	all := map[string]driver.DestinationFlags{}
	for _, name := range names {
		all[name] = driver.DestinationFlags{}
	}
	var (
		name   string
		flags  driver.DestinationFlags
		nextAt int64
	)
	err = c.Query(ctx, `SELECT name, paused, down, next_at FROM @destinations`, nil, []any{&name, &flags.Paused, &flags.CircuitOpen, &nextAt}, func() {
		flags.NextAttemptAt = time.Unix(0, nextAt)
		all[name] = flags
	})
	return all, err
}

// listQueuedDestinations returns the destinations and routers that have a delivery that is not Done.
func listQueuedDestinations(ctx context.Context, c Conn) ([]string, error) {
	return QueryColumn[string](ctx, c, buildDistinctQuery(`destination`, `@deliveries WHERE state <> {done}`), int64(math.MaxInt32))
}

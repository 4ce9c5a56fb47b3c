package sqlite

import (
	"context"

	"github.com/go-hookwell/hookwell/internal/sqlstore"
)

// ScrubAroundWrite calls write after a scrub has read the file's size, and before its first pass.
func ScrubAroundWrite(ctx context.Context, s *Store, write func()) error {
	var sc scrubber
	if err := s.writer.write(ctx, func(c sqlstore.Conn) error { return sc.start(ctx, c) }); err != nil {
		return err
	}
	write()
	return sc.runPasses(ctx, s.writer)
}

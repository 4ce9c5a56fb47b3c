package sqlite

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"time"

	"github.com/go-hookwell/hookwell/inbox/driver"
	"github.com/go-hookwell/hookwell/internal/sqlstore"
)

// recoveryCheckpointTimeout bounds the wait for readers, which block a full checkpoint.
const recoveryCheckpointTimeout = 3 * time.Second

// ListDueDestinations implements driver.Queue. Workers poll it, so an idle store also detects a lost
// file, and recovers its events before the process can be killed.
func (s *Store) ListDueDestinations(ctx context.Context, now time.Time, limits driver.ClockLimits) ([]string, error) {
	if files := s.writer.files.Load(); files != nil {
		if _, err := files.check(); err != nil {
			if err := s.writer.write(ctx, func(sqlstore.Conn) error { return nil }); err != nil {
				return nil, err
			}
		}
	}
	return s.shared.ListDueDestinations(ctx, now, limits)
}

// verifyFiles fails if the next start would not find what was committed. It must pass
// between each commit and its acknowledgement. The first failure recovers the earlier
// commits. The caller holds the writer's lock.
func (w *writer) verifyFiles() error {
	files := w.files.Load()
	if files == nil || errors.Is(w.filesErr, errOverwritten) {
		return w.filesErr
	}
	database, err := files.check()
	if err == nil && !database.ModTime().Equal(w.modTime) {
		w.modTime = database.ModTime()
		err = files.checkSchemaCookie(context.Background(), w.conn)
	}
	if err == nil {
		w.filesErr = nil // A file that was moved back is valid again.
	} else if w.filesErr == nil {
		w.filesErr = fmt.Errorf("sqlite: %w while the store was open: %s", err, w.recoverCommits(files, err))
		cmp.Or(w.log, slog.Default()).Error("the database rejects all writes", "error", w.filesErr)
	}
	return w.filesErr
}

// recoverCommits saves the committed data through the open descriptors, and returns
// instructions for the operator.
func (w *writer) recoverCommits(files *fileSet, cause error) string {
	ctx, contents := context.Background(), "every acknowledged event"
	if errors.Is(cause, errOverwritten) {
		contents = "what could still be read" // A checkpoint would mix valid pages with invalid ones.
	} else if checkpointed := w.checkpointAll(); checkpointed {
		if _, err := files.checkDatabase(); err == nil {
			return "the database file contains every acknowledged event: restart Hookwell"
		}
	}
	// A file that seems moved may have been copied to another file system without its WAL.
	name := filepath.Base(files.resolvedPath) + time.Now().UTC().Format(".rescued-20060102T150405.000000Z")
	directory := filepath.Dir(files.resolvedPath)
	var firstErr error
	for _, directory := range []string{directory, filepath.Dir(directory), os.TempDir()} {
		targetPath := filepath.Join(directory, name)
		err := copyDatabase(ctx, w.conn, targetPath)
		if err == nil {
			return fmt.Sprintf("%s contains %s: stop Hookwell, remove any -wal and -shm file of %s, move the copy there, and start it",
				targetPath, contents, files.path)
		}
		firstErr = cmp.Or(firstErr, err)
	}
	return fmt.Sprintf("no copy could be saved (%v): put the files back, or restore a backup, and restart Hookwell", firstErr)
}

// checkpointAll moves the whole WAL into the open database file. It also empties the
// WAL, which SQLite would otherwise apply to a file that has replaced the database.
func (w *writer) checkpointAll() bool {
	for deadline := time.Now().Add(recoveryCheckpointTimeout); time.Now().Before(deadline); time.Sleep(10 * time.Millisecond) {
		var busy bool
		err := w.conn.QueryRowContext(context.Background(), `PRAGMA wal_checkpoint(TRUNCATE)`).Scan(&busy, new(int), new(int))
		if err != nil || !busy {
			return err == nil
		}
	}
	return false
}

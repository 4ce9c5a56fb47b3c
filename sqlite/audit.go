package sqlite

import (
	"context"
	"errors"
	"os"
	"path/filepath"

	"github.com/go-hookwell/hookwell/inbox/driver"
	"github.com/go-hookwell/hookwell/internal/sqlstore"
)

// AppendAuditRecord implements [driver.Access]. In a read-only mode it opens the file again for
// this one write, unless the file is write-protected or a backup, which must stay unchanged.
func (s *Store) AppendAuditRecord(ctx context.Context, record driver.AuditRecord) error {
	if !s.mode.ReadOnly() {
		return s.shared.AppendAuditRecord(ctx, record)
	}
	var path, journalMode string
	err := backend{s}.Reader().Query(ctx, `SELECT file, journal_mode FROM pragma_database_list, pragma_journal_mode WHERE name = 'main'`,
		nil, []any{&path, &journalMode}, nil)
	if err != nil {
		return err
	}
	info, err := os.Stat(path)
	switch {
	case err != nil:
		return err
	case info.Mode().Perm()&0o222 == 0 || !isWritable(path) || !isWritable(filepath.Dir(path)):
		return errors.New("the database is read-only")
	case journalMode != "wal": // Every writable open selects WAL mode, and Backup does not.
		return errors.New("the database is a backup, which is left unchanged")
	}
	writable, err := Open(ctx, path, Mode(sqlstore.ModeWrite), Logger(s.log), SkipKeyCheck())
	if err != nil {
		return err
	}
	return errors.Join(writable.AppendAuditRecord(ctx, record), writable.Close())
}

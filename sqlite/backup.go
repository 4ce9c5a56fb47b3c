package sqlite

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"os"
	"path/filepath"
)

// Backup writes a consistent snapshot of the store at path to the new file targetPath, with mode 0600.
// The store may be in use by any process, and its writers are not blocked. It is not modified, and may
// be read-only. The copy has no free pages, needs no WAL file, and appears only once it is complete
// and synced.
func Backup(ctx context.Context, path, targetPath string) error {
	// SQLite would apply a leftover WAL file to the copy.
	for _, name := range []string{targetPath, targetPath + "-wal"} {
		if _, err := os.Lstat(name); err == nil {
			return fmt.Errorf("sqlite: %s exists, and a backup replaces nothing: choose another name", name)
		}
	}
	if err := writeBackup(ctx, path, targetPath); err != nil {
		return fmt.Errorf("sqlite: back up %s: %w", path, err)
	}
	return nil
}

func writeBackup(ctx context.Context, path, targetPath string) error {
	path, sourceErr := filepath.Abs(path)
	targetPath, targetErr := filepath.Abs(targetPath)
	if err := errors.Join(sourceErr, targetErr); err != nil {
		return err
	}
	access, err := selectReadAccess(path)
	if err != nil {
		return err
	}
	db, err := sql.Open("sqlite", buildFileURL(path, access.params+"&_pragma=busy_timeout(10000)"))
	if err != nil {
		return err
	}
	defer db.Close()
	c, err := db.Conn(ctx)
	if err == nil {
		defer c.Close()
		_, err = c.ExecContext(ctx, `SELECT version FROM hookwell_version`)
	}
	if err != nil {
		return fmt.Errorf("it cannot be read as Hookwell's database: %w", err)
	}
	if err := copyDatabase(ctx, c, targetPath); err != nil {
		return err
	}
	if err := access.checkUnchanged(); err != nil {
		return errors.Join(err, os.Remove(targetPath))
	}
	return nil
}

// copyDatabase writes a snapshot of c's database to the absolute targetPath, atomically.
func copyDatabase(ctx context.Context, c *sql.Conn, targetPath string) error {
	partial, err := os.CreateTemp(filepath.Dir(targetPath), filepath.Base(targetPath)+".partial-*")
	if err != nil {
		return err
	}
	defer os.Remove(partial.Name())
	if _, err = c.ExecContext(ctx, `VACUUM INTO ?`, partial.Name()); err == nil {
		err = partial.Sync()
	}
	if err := errors.Join(err, partial.Close()); err != nil {
		return err
	}
	if err := os.Rename(partial.Name(), targetPath); err != nil {
		return err
	}
	if dir, err := os.Open(filepath.Dir(targetPath)); err == nil {
		_ = dir.Sync() // Not every system can sync a directory.
		_ = dir.Close()
	}
	return nil
}

package sqlite

import (
	"context"
	"database/sql"
	sqldriver "database/sql/driver"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"modernc.org/sqlite"
	sqlite3 "modernc.org/sqlite/lib"
)

// errOverwritten means that another program wrote into a file, or truncated it.
var errOverwritten = errors.New("was truncated or overwritten")

// fileSet identifies the files that SQLite has open. SQLite keeps committing to
// a file that was deleted, moved or replaced, where the next start cannot find it.
type fileSet struct {
	// path is the one given to Open, and resolvedPath has its symlinks resolved.
	path, resolvedPath string
	database, wal, shm fs.FileInfo
	// walFile is safe to open and close, as SQLite keeps no POSIX lock on the WAL.
	walFile *os.File
}

// openFileSet must be called while a connection has the WAL open. database is the
// result of os.Stat from before that connection was made.
func openFileSet(path string, database fs.FileInfo) (f *fileSet, err error) {
	f = &fileSet{path: path, database: database}
	if f.resolvedPath, err = filepath.EvalSymlinks(path); err != nil {
		return nil, err
	}
	if f.shm, err = os.Lstat(f.resolvedPath + "-shm"); err != nil {
		return nil, err
	}
	if f.wal, err = os.Lstat(f.resolvedPath + "-wal"); err != nil {
		return nil, err
	}
	if f.walFile, err = os.Open(f.resolvedPath + "-wal"); err != nil {
		return nil, err
	}
	return f, nil
}

// check fails unless a new process would open the same files. It returns the database
// file's current state, and is safe for concurrent use.
func (f *fileSet) check() (fs.FileInfo, error) {
	database, err := f.checkDatabase()
	if err == nil && !isSameInode(f.resolvedPath+"-wal", f.wal) {
		_, err = checkIdentity(os.Lstat, f.resolvedPath+"-wal", f.wal)
	}
	if err == nil {
		_, err = checkIdentity(os.Lstat, f.resolvedPath+"-shm", f.shm)
	}
	// SQLite may empty the WAL. Only a write past another program's truncation leaves zeros for its magic number.
	var magic [4]byte
	if n, _ := f.walFile.ReadAt(magic[:], 0); n == len(magic) && magic == [4]byte{} {
		err = fmt.Errorf("%s-wal %w", f.resolvedPath, errOverwritten)
	}
	return database, err
}

func (f *fileSet) checkDatabase() (fs.FileInfo, error) {
	if f.path != f.resolvedPath {
		if _, err := checkIdentity(os.Stat, f.path, f.database); err != nil {
			return nil, err
		}
	}
	// Lstat rejects a new symlink to the moved file, whose WAL SQLite would look for beside the target.
	current, err := checkIdentity(os.Lstat, f.resolvedPath, f.database)
	if err == nil && current.Size() == 0 {
		err = fmt.Errorf("%s %w", f.resolvedPath, errOverwritten)
	}
	return current, err
}

func checkIdentity(stat func(string) (fs.FileInfo, error), path string, expected fs.FileInfo) (fs.FileInfo, error) {
	current, err := stat(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil, fmt.Errorf("%s was deleted or moved", path)
	case err == nil && !os.SameFile(current, expected):
		return nil, fmt.Errorf("%s was replaced", path)
	}
	return current, err
}

// checkSchemaCookie detects a backup that was copied over the open file, which keeps its
// inode. A checkpoint never writes a schema cookie above the one that c reads, whereas
// VACUUM INTO increments it. Only SQLite may read the file: closing another descriptor
// would release this process's locks.
func (f *fileSet) checkSchemaCookie(ctx context.Context, c *sql.Conn) error {
	db, err := sql.Open("sqlite", buildFileURL(f.resolvedPath, "mode=ro&immutable=1"))
	if err != nil {
		return err
	}
	defer db.Close()
	var onDisk, current int64
	if err = db.QueryRowContext(ctx, `PRAGMA schema_version`).Scan(&onDisk); err == nil {
		err = c.QueryRowContext(ctx, `PRAGMA schema_version`).Scan(&current)
	}
	// Another error proves nothing, as the file is inconsistent during another process's checkpoint.
	if e, ok := errors.AsType[*sqlite.Error](err); ok && e.Code() == sqlite3.SQLITE_NOTADB || err == nil && onDisk > current {
		return fmt.Errorf("%s %w", f.resolvedPath, errOverwritten)
	}
	return nil
}

// checkedConnector keeps a pool from opening a file that has replaced the store's,
// and so from pairing it with the store's WAL.
type checkedConnector struct {
	sqldriver.Connector
	store *Store
}

func (c checkedConnector) Connect(ctx context.Context) (sqldriver.Conn, error) {
	if files := c.store.writer.files.Load(); files != nil {
		if _, err := files.check(); err != nil {
			return nil, err
		}
	}
	return c.Connector.Connect(ctx)
}

// createFile creates the file with mode 0600, which SQLite also gives the WAL. It never opens an
// existing file, as closing that would release this process's locks on it.
func createFile(path string) error {
	f, err := os.OpenFile(path, os.O_CREATE|os.O_EXCL|os.O_WRONLY, 0o600)
	if errors.Is(err, fs.ErrExist) {
		info, statErr := os.Stat(path)
		if statErr == nil && info.Mode().IsRegular() && info.Size() == 0 && info.Mode()&0o007 != 0 {
			_ = os.Chmod(path, 0o600) // An empty file may come from touch. Chmod fails, harmlessly, if another user owns it.
		}
		if !errors.Is(statErr, fs.ErrNotExist) {
			return nil
		}
		f, err = os.OpenFile(path, os.O_CREATE|os.O_WRONLY, 0o600) // The path is a dangling symlink.
	}
	if err != nil {
		return err
	}
	return f.Close()
}

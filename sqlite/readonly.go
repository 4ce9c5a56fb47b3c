package sqlite

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/go-hookwell/hookwell/internal/sqlstore"
)

// readAccess is a way to read a database without changing it.
type readAccess struct {
	// params are for the database's URL.
	params string
	// unlockedFiles is set if params take no locks. It maps each path to its state
	// before the first read, or to nil if there was no such file.
	unlockedFiles map[string]fs.FileInfo
}

// selectReadAccess picks parameters that read the WAL if there is one, work without
// write permission, and leave no new -wal file behind.
func selectReadAccess(path string) (readAccess, error) {
	path, err := filepath.EvalSymlinks(path)
	if err != nil {
		return readAccess{}, err
	}
	files := map[string]fs.FileInfo{}
	for _, name := range []string{path, path + "-wal", path + "-shm"} {
		if files[name], err = os.Stat(name); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return readAccess{}, err
		}
	}
	writable := isWritable(path) && isWritable(filepath.Dir(path))
	switch hasWAL := files[path+"-wal"] != nil; {
	case hasWAL && (writable || files[path+"-shm"] != nil):
		return readAccess{params: "mode=ro"}, nil
	case hasWAL: // In exclusive mode, the WAL's index is built in memory.
		return readAccess{"mode=ro&vfs=" + unlockedVFS + "&_pragma=locking_mode(EXCLUSIVE)", files}, nil
	case writable: // Only a writable connection removes the -wal and -shm files that it creates.
		return readAccess{params: "mode=rw"}, nil
	default:
		return readAccess{"mode=ro&immutable=1", files}, nil
	}
}

// checkUnchanged fails if a writer may have invalidated what was read without locks.
func (a readAccess) checkUnchanged() error {
	for path, before := range a.unlockedFiles {
		after, _ := os.Stat(path) // It is nil for a missing file, as before is.
		if (before == nil) != (after == nil) || before != nil && !before.ModTime().Equal(after.ModTime()) {
			return fmt.Errorf("%s changed while it was read without write permission: run the command again", path)
		}
	}
	return nil
}

// unlockedConn checks after each query that no writer has started.
type unlockedConn struct {
	sqlstore.Conn
	access readAccess
}

func (c unlockedConn) Query(ctx context.Context, query string, args, dest []any, row func()) error {
	err := c.Conn.Query(ctx, query, args, dest, row)
	return errors.Join(c.access.checkUnchanged(), err)
}

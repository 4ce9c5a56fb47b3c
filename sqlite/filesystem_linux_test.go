package sqlite

import (
	"path/filepath"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/go-hookwell/hookwell/internal/testutil/logtest"
)

// Nothing is mounted: statfs runs on the real file, and only the type in its result is replaced.
func TestOpenWarnsOnNetworkFileSystem(t *testing.T) {
	for _, c := range []struct {
		setType  func(*unix.Statfs_t)
		expected string
	}{
		{func(fs *unix.Statfs_t) { fs.Type = unix.NFS_SUPER_MAGIC }, "NFS"},
		{func(fs *unix.Statfs_t) { fs.Type = unix.V9FS_MAGIC }, "9P"},
		{func(fs *unix.Statfs_t) { fs.Type = unix.EXT4_SUPER_MAGIC }, ""},
		{func(fs *unix.Statfs_t) { fs.Type = unix.OVERLAYFS_SUPER_MAGIC }, ""},
	} {
		statfs := func(path string, fs *unix.Statfs_t) error {
			defer c.setType(fs)
			return unix.Statfs(path, fs)
		}
		var logs logtest.Buffer
		s, err := Open(t.Context(), filepath.Join(t.TempDir(), "a.db"), Logger(logs.Logger()), func(s *Store) {
			s.detectSharedFileSystem = func(path string) string { return classifyFileSystem(statfs, path) }
		})
		if err != nil {
			t.Fatal(err)
		}
		if err := s.Close(); err != nil {
			t.Fatal(err)
		}
		if warned := logs.Count("file_system="+c.expected) == 1; warned != (c.expected != "") {
			t.Errorf("expected a warning for file system %q (none if empty), got log: %s", c.expected, &logs)
		}
	}
}

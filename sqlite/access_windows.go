package sqlite

import "os"

// unlockedVFS is SQLite's VFS that takes no file locks.
const unlockedVFS = "win32-none"

// isWritable tests the read-only attribute, which has no effect on a directory.
func isWritable(path string) bool {
	info, err := os.Stat(path)
	return err == nil && (info.IsDir() || info.Mode()&0o200 != 0)
}

//go:build unix

package sqlite

import "golang.org/x/sys/unix"

// unlockedVFS is SQLite's VFS that takes no file locks.
const unlockedVFS = "unix-none"

// isWritable does not open path, as closing it would release this process's locks.
func isWritable(path string) bool { return unix.Access(path, unix.W_OK) == nil }

package sqlite

import (
	"io/fs"
	"syscall"

	"golang.org/x/sys/unix"
)

// isSameInode is a cheaper os.SameFile, and returns false on any error. It does not ask for
// timestamps: after those are read, Linux updates the inode on the next write, which slows the sync.
func isSameInode(path string, expected fs.FileInfo) bool {
	var current unix.Statx_t
	stat, ok := expected.Sys().(*syscall.Stat_t)
	return ok && unix.Statx(unix.AT_FDCWD, path, unix.AT_SYMLINK_NOFOLLOW, unix.STATX_INO, &current) == nil &&
		current.Ino == stat.Ino && unix.Mkdev(current.Dev_major, current.Dev_minor) == uint64(stat.Dev) //nolint:unconvert // Its type depends on the architecture.
}

//go:build !linux

package sqlite

import "io/fs"

// isSameInode leaves the check to checkIdentity.
func isSameInode(string, fs.FileInfo) bool { return false }

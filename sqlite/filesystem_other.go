//go:build !linux

package sqlite

// detectSharedFileSystem is implemented only on Linux.
func detectSharedFileSystem(string) string { return "" }

package sqlite

import "golang.org/x/sys/unix"

// detectSharedFileSystem returns the name of path's file system if its locks or shared memory are
// unreliable for SQLite, and otherwise "".
func detectSharedFileSystem(path string) string { return classifyFileSystem(unix.Statfs, path) }

func classifyFileSystem(statfs func(string, *unix.Statfs_t) error, path string) string {
	var fs unix.Statfs_t
	if statfs(path, &fs) != nil {
		return ""
	}
	return map[uint32]string{
		unix.NFS_SUPER_MAGIC:  "NFS",
		unix.SMB_SUPER_MAGIC:  "SMB",
		unix.SMB2_SUPER_MAGIC: "SMB",
		unix.CIFS_SUPER_MAGIC: "SMB",
		unix.CEPH_SUPER_MAGIC: "Ceph",
		unix.V9FS_MAGIC:       "9P",
		unix.FUSE_SUPER_MAGIC: "FUSE or virtiofs",
	}[uint32(fs.Type)]
}

//go:build linux

package faults

import (
	"bytes"
	"encoding/binary"
	"errors"
	"log"
	"math/rand/v2"
	"os"
	"runtime"
	"slices"
	"sync"
	"unsafe"

	"modernc.org/libc"
	sqlite3 "modernc.org/sqlite/lib"
)

// A node uses SQLite's default VFS with three changes. Writes and syncs can fail. Each write first
// appends the bytes that it overwrites to an undo file, which all nodes share. A sync truncates
// that file, so it contains exactly the writes that a power failure can lose. The power failure is
// simulated, so no real sync is needed.

type diskFault string

const (
	diskFull     diskFault = "a full disk"
	failedWrites diskFault = "writes that fail halfway"
	failedSyncs  diskFault = "failed syncs"
)

const (
	undoSuffix = ".undo"
	// undoMarker starts each entry, so that an entry truncated by a kill does not corrupt the next.
	undoMarker = "\xf1\x9d\x00undo\xc3\x7e\xa5"
)

// The transpiled C code represents pointers, including function pointers, as uintptr.
func fromC[T any](p uintptr) T   { return *(*T)(unsafe.Pointer(&p)) }
func toC[T any](value T) uintptr { return *(*uintptr)(unsafe.Pointer(&value)) }

type (
	openFunc   = func(tls *libc.TLS, vfs, name, file uintptr, flags int32, outFlags uintptr) int32
	deleteFunc = func(tls *libc.TLS, vfs, name uintptr, syncDir int32) int32
	ioFunc     = func(tls *libc.TLS, file, data uintptr, size int32, offset int64) int32
)

// installFaultyVFS registers the fault-injecting VFS as the default, until release is called.
func (n *node) installFaultyVFS() (release func()) {
	tls := libc.NewTLS()
	base := sqlite3.Xsqlite3_vfs_find(tls, 0)
	baseVFS := fromC[*sqlite3.Tsqlite3_vfs](base)
	var (
		mu     sync.Mutex
		tables = map[string]uintptr{} // by path
		// keepAlive keeps the functions that only C code references from being garbage collected.
		keepAlive []any
	)
	open := func(tls *libc.TLS, _, name, file uintptr, flags int32, outFlags uintptr) int32 {
		code := fromC[openFunc](baseVFS.FxOpen)(tls, base, name, file, flags, outFlags)
		if code != sqlite3.SQLITE_OK || name == 0 || flags&(sqlite3.SQLITE_OPEN_MAIN_DB|sqlite3.SQLITE_OPEN_WAL) == 0 {
			return code
		}
		mu.Lock()
		defer mu.Unlock()
		path, f := libc.GoString(name), fromC[*sqlite3.Tsqlite3_file](file)
		if tables[path] == 0 {
			methods := *fromC[*sqlite3.Tsqlite3_io_methods](f.FpMethods)
			write, sync := n.wrapFile(path, methods, flags&sqlite3.SQLITE_OPEN_WAL != 0)
			methods.FxWrite, methods.FxSync = toC(write), toC(sync)
			tables[path], keepAlive = copyToC(tls, methods), append(keepAlive, write, sync)
		}
		f.FpMethods = tables[path]
		return code
	}
	remove := func(tls *libc.TLS, _, name uintptr, syncDir int32) int32 {
		_ = os.Truncate(libc.GoString(name)+undoSuffix, 0) // Most files have none.
		return fromC[deleteFunc](baseVFS.FxDelete)(tls, base, name, syncDir)
	}
	keepAlive = append(keepAlive, open, remove)
	vfs := *baseVFS
	vfs.FzName, vfs.FxOpen, vfs.FxDelete = copyToC(tls, [...]byte{'f', 'a', 'u', 'l', 't', 's', 0}), toC(open), toC(remove)
	faultyVFS := copyToC(tls, vfs)
	if code := sqlite3.Xsqlite3_vfs_register(tls, faultyVFS, 1); code != sqlite3.SQLITE_OK {
		log.Fatalf("register the VFS: code %d", code)
	}
	return func() {
		sqlite3.Xsqlite3_vfs_unregister(tls, faultyVFS)
		runtime.KeepAlive(&keepAlive)
	}
}

func copyToC[T any](tls *libc.TLS, value T) uintptr {
	p := libc.Xmalloc(tls, libc.Tsize_t(unsafe.Sizeof(value)))
	*fromC[*T](p) = value
	return p
}

func (n *node) wrapFile(path string, base sqlite3.Tsqlite3_io_methods, isWAL bool) (ioFunc, func(*libc.TLS, uintptr, int32) int32) {
	fatalIf := func(err error) {
		if err != nil {
			log.Fatal(err)
		}
	}
	undo, err := os.OpenFile(path+undoSuffix, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	fatalIf(err)
	shouldInject := func(fault diskFault) bool {
		o := n.faults.Load()
		return o.Disk == fault && o.hits.Add(1) > 0
	}

	write := func(tls *libc.TLS, file, data uintptr, size int32, offset int64) int32 {
		if shouldInject(diskFull) {
			return sqlite3.SQLITE_FULL
		}
		// Read through SQLite, because closing a second descriptor would release its locks. Past the end
		// of the file, this reads zeros.
		old := tls.Alloc(int(size))
		fromC[ioFunc](base.FxRead)(tls, file, old, size, offset)
		entry, _ := binary.Append([]byte(undoMarker), binary.LittleEndian, []int64{offset, int64(size)})
		_, err := undo.Write(append(entry, libc.GoBytes(old, int(size))...))
		tls.Free(int(size))
		fatalIf(err)
		// Most writes succeed, so that the failure can occur at any point of a commit.
		if rand.N(4) == 0 && shouldInject(failedWrites) {
			fromC[ioFunc](base.FxWrite)(tls, file, data, size/2, offset)
			return sqlite3.SQLITE_IOERR_WRITE
		}
		return fromC[ioFunc](base.FxWrite)(tls, file, data, size, offset)
	}
	sync := func(*libc.TLS, uintptr, int32) int32 {
		if n.triggerFailpoint(beforeSync) != nil || shouldInject(failedSyncs) {
			return sqlite3.SQLITE_IOERR_FSYNC
		}
		if n.Bug != noSync || !isWAL {
			fatalIf(undo.Truncate(0))
		}
		return sqlite3.SQLITE_OK
	}
	return write, sync
}

// undoUnsyncedWrites reverts each unsynced write for which shouldLose returns true, and returns
// their number. No process may have the database open.
func undoUnsyncedWrites(database string, shouldLose func() bool) (lost int, err error) {
	for _, path := range []string{database, database + "-wal"} {
		entries, err := os.ReadFile(path + undoSuffix)
		if err != nil {
			return lost, err
		}
		f, err := os.OpenFile(path, os.O_WRONLY, 0)
		if err != nil {
			return lost, err
		}
		for _, entry := range slices.Backward(bytes.Split(entries, []byte(undoMarker))) {
			var header [2]int64 // the offset and the size
			n, decodeErr := binary.Decode(entry, binary.LittleEndian, &header)
			if decodeErr == nil && header[1] == int64(len(entry)-n) && shouldLose() && err == nil {
				_, err = f.WriteAt(entry[n:], header[0])
				lost++
			}
		}
		if err := errors.Join(err, f.Close(), os.Truncate(path+undoSuffix, 0)); err != nil {
			return lost, err
		}
	}
	// The WAL index is never synced.
	return lost, os.Remove(database + "-shm")
}

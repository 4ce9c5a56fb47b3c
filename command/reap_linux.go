package command

import (
	"bytes"
	"fmt"
	"os"
	"slices"
	"strconv"
	"sync/atomic"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

// orphanMinAge is how long a zombie child must remain unreaped to count as an orphan.
const orphanMinAge = 2 * time.Second

// reaper reaps orphans that left a command's process group, which this process inherits
// when it is PID 1. Waiting for any child would consume exit codes that os/exec needs.
type reaper struct{ requests atomic.Int64 }

// startReaping reaps orphans in the background.
func (r *reaper) startReaping() {
	if !isSubreaper() || r.requests.Add(1) > 1 {
		return
	}
	go func() {
		for n := int64(1); n > 0; n = r.requests.Add(-n) {
			before := listZombies()
			time.Sleep(orphanMinAge)
			for _, pid := range listZombies() {
				if slices.Contains(before, pid) {
					_, _ = unix.Wait4(pid, nil, unix.WNOHANG, nil)
				}
			}
		}
	}()
}

func isSubreaper() bool {
	var subreaper int32
	_, _, _ = unix.Syscall(unix.SYS_PRCTL, unix.PR_GET_CHILD_SUBREAPER, uintptr(unsafe.Pointer(&subreaper)), 0)
	return subreaper != 0 || os.Getpid() == 1
}

// listZombies returns this process's zombie children in other sessions. Commands never run in its own session.
func listZombies() (pids []int) {
	ownSessionID, _ := unix.Getsid(0)
	entries, _ := os.ReadDir("/proc")
	for _, entry := range entries {
		pid, err := strconv.Atoi(entry.Name())
		if err != nil {
			continue
		}
		stat, _ := os.ReadFile("/proc/" + entry.Name() + "/stat")
		var state string
		var parent, group, session int
		// The program's name precedes these fields, in parentheses, and may contain any character.
		_, err = fmt.Sscan(string(stat[bytes.LastIndexByte(stat, ')')+1:]), &state, &parent, &group, &session)
		if err == nil && state == "Z" && parent == os.Getpid() && session != ownSessionID {
			pids = append(pids, pid)
		}
	}
	return pids
}

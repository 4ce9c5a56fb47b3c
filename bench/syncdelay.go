//go:build linux

package main

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"runtime"
	"syscall"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

// delayedVariable is the environment variable that marks the child process whose syncs are
// delayed.
const delayedVariable = "HOOKWELL_BENCH_DELAYED"

// rerunWithSyncDelay runs this program as a child process, and delays each sync of the child and
// its descendants. A seccomp filter notifies this process before each sync, so the binary, the
// peers and PostgreSQL are slowed equally and run unmodified. See seccomp_unotify(2).
func rerunWithSyncDelay(delay time.Duration) error {
	// The filter applies to this thread and to the processes that it starts.
	runtime.LockOSThread()
	const equals = unix.BPF_JMP | unix.BPF_JEQ | unix.BPF_K
	filter := []unix.SockFilter{
		{Code: unix.BPF_LD | unix.BPF_W | unix.BPF_ABS}, // the call's number
		{Code: equals, K: unix.SYS_FSYNC, Jt: 2},
		{Code: equals, K: unix.SYS_FDATASYNC, Jt: 1},
		{Code: unix.BPF_RET, K: unix.SECCOMP_RET_ALLOW},
		{Code: unix.BPF_RET, K: unix.SECCOMP_RET_USER_NOTIF},
	}
	if err := unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0); err != nil {
		return err
	}
	// WAIT_KILLABLE_RECV keeps Go's preemption signal from interrupting a sync.
	listener, _, errno := unix.Syscall(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER,
		unix.SECCOMP_FILTER_FLAG_NEW_LISTENER|unix.SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV,
		uintptr(unsafe.Pointer(&unix.SockFprog{Len: uint16(len(filter)), Filter: &filter[0]})))
	if errno != 0 {
		return fmt.Errorf("-sync-delay needs seccomp notifications, from Linux 5.19: %w", errno)
	}
	go delaySyncs(listener, delay)

	self, err := os.Executable()
	if err != nil {
		return err
	}
	cmd := exec.Command(self, os.Args[1:]...)
	cmd.Env = append(os.Environ(), delayedVariable+"=1")
	cmd.Stdout, cmd.Stderr = os.Stdout, os.Stderr
	cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGTERM}
	// The child also receives SIGINT, and needs this process to resume its syncs during cleanup.
	signal.Notify(make(chan os.Signal, 1), os.Interrupt)
	return cmd.Run()
}

func delaySyncs(listener uintptr, delay time.Duration) {
	for {
		var call struct {
			id uint64
			_  [72]byte
		}
		if _, _, errno := unix.Syscall(unix.SYS_IOCTL, listener, unix.SECCOMP_IOCTL_NOTIF_RECV, uintptr(unsafe.Pointer(&call))); errno != 0 {
			continue // The caller was killed, or we were interrupted.
		}
		go func() {
			// Go's own timers are no finer than a millisecond.
			for left := unix.NsecToTimespec(int64(delay)); errors.Is(unix.Nanosleep(&left, &left), unix.EINTR); {
				continue
			}
			response := struct {
				id    uint64
				_     [12]byte
				flags uint32
			}{id: call.id, flags: unix.SECCOMP_USER_NOTIF_FLAG_CONTINUE}
			// It fails only if the caller has exited.
			_, _, _ = unix.Syscall(unix.SYS_IOCTL, listener, unix.SECCOMP_IOCTL_NOTIF_SEND, uintptr(unsafe.Pointer(&response)))
		}()
	}
}

package command

import (
	"errors"
	"syscall"

	"golang.org/x/sys/unix"
)

// setParentDeathSignal covers the program, but not its children, until killOnParentExit is called.
func setParentDeathSignal(attr *syscall.SysProcAttr) { attr.Pdeathsig = syscall.SIGKILL }

// killOnParentExit makes the kernel kill the group when this process exits, for any reason.
//
// This process owns both ends of a pipe, each set to send the group SIGKILL on any activity.
// Nothing is ever written, so the only activity is the closing of the other end.
func (g processGroup) killOnParentExit() (release func(), err error) {
	var pipe [2]int
	if err := unix.Pipe2(pipe[:], unix.O_CLOEXEC); err != nil {
		return nil, err
	}
	release = func() {
		for _, fd := range pipe {
			_, _ = unix.FcntlInt(uintptr(fd), unix.F_SETFL, 0)
		}
		_, _ = unix.Close(pipe[0]), unix.Close(pipe[1])
	}
	for _, fd := range pipe {
		for _, setting := range [][2]int{{unix.F_SETOWN, -int(g)}, {unix.F_SETSIG, int(unix.SIGKILL)}, {unix.F_SETFL, unix.O_ASYNC}} {
			// ESRCH means that the group has already exited.
			if _, err := unix.FcntlInt(uintptr(fd), setting[0], setting[1]); err != nil && !errors.Is(err, unix.ESRCH) {
				release()
				return nil, err
			}
		}
	}
	return release, nil
}

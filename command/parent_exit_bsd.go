//go:build unix && !linux

package command

import (
	"os/exec"
	"strconv"
	"syscall"
)

func setParentDeathSignal(*syscall.SysProcAttr) {}

// killOnParentExit starts a watcher process that kills the group when its stdin reaches
// EOF, which happens when this process exits.
func (g processGroup) killOnParentExit() (release func(), err error) {
	watcher := exec.Command("/bin/sh", "-c", `read line; kill -s KILL -- "-$0"`, strconv.Itoa(int(g)))
	watcher.Env, watcher.SysProcAttr = []string{}, &syscall.SysProcAttr{Setsid: true}
	if _, err := watcher.StdinPipe(); err != nil {
		return nil, err
	}
	if err := watcher.Start(); err != nil {
		return nil, err
	}
	return func() { _, _ = watcher.Process.Kill(), watcher.Wait() }, nil
}

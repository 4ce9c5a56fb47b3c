//go:build unix

package command

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"syscall"
	"time"
)

// childExitTimeout is how long the children of an exited program have to exit, or to leave the group.
const childExitTimeout = 250 * time.Millisecond

// processGroup is a process group ID.
type processGroup int

// runInProcessGroup runs cmd in a new process group, and then terminates the processes that remain in it.
func runInProcessGroup(cmd *exec.Cmd) error {
	// Linux sends the parent-death signal when the thread that started the child exits.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()

	// A new session has no controlling terminal, so a password prompt fails instead of
	// blocking, and Ctrl-C on this process does not interrupt the program.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	setParentDeathSignal(cmd.SysProcAttr)
	cmd.Cancel = func() error { return processGroup(cmd.Process.Pid).sendSignal(syscall.SIGTERM) }
	if err := cmd.Start(); err != nil {
		return err
	}
	g := processGroup(cmd.Process.Pid)
	release, err := g.killOnParentExit()
	if err != nil {
		return errors.Join(fmt.Errorf("set up termination of the command on parent exit: %w", err), g.sendSignal(syscall.SIGKILL), cmd.Wait())
	}
	err = cmd.Wait()
	g.terminate()
	release()
	return err
}

func (g processGroup) sendSignal(sig syscall.Signal) error {
	err := syscall.Kill(-int(g), sig)
	if errors.Is(err, syscall.ESRCH) {
		return os.ErrProcessDone
	}
	return err
}

// terminate stops the remaining processes of the group. Call it after waiting for the leader.
func (g processGroup) terminate() {
	if !g.waitUntilEmpty(childExitTimeout) && g.sendSignal(syscall.SIGTERM) == nil && !g.waitUntilEmpty(terminationTimeout) && g.sendSignal(syscall.SIGKILL) == nil {
		g.waitUntilEmpty(childExitTimeout)
	}
}

// waitUntilEmpty reports whether all processes of the group exited within timeout.
func (g processGroup) waitUntilEmpty(timeout time.Duration) bool {
	for deadline := time.Now().Add(timeout); ; time.Sleep(10 * time.Millisecond) {
		// As PID 1, this process inherits orphans and must reap them.
		for pid := 1; pid > 0; {
			pid, _ = syscall.Wait4(-int(g), nil, syscall.WNOHANG, nil)
		}
		if empty := g.sendSignal(0) != nil; empty || time.Now().After(deadline) {
			return empty
		}
	}
}

package command_test

import (
	"errors"
	"os/exec"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/go-hookwell/hookwell/command"
	"github.com/go-hookwell/hookwell/inbox"
)

func TestSubreaperReapsOrphans(t *testing.T) {
	t.Parallel()
	if _, err := exec.LookPath("setsid"); err != nil {
		t.Skip("this needs the setsid program")
	}
	if getSubprocessValue() == "" {
		if out, err := newSubprocess(t, "init").CombinedOutput(); err != nil {
			t.Fatalf("%v\n%s", err, out)
		}
		return
	}
	// A subreaper inherits orphans just as PID 1 does, and needs no privilege.
	if err := unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0); err != nil {
		t.Fatal(err)
	}
	d := newDestination(t, inbox.Destination{}, command.Config{Args: buildShellArgs(`(true &); (setsid true &); (sleep 60 >/dev/null 2>&1 &)`)})
	for range 2 {
		if err := d.Handler(t.Context(), inbox.Event{}); err != nil {
			t.Fatal(err)
		}
	}
	for deadline := time.Now().Add(20 * time.Second); ; time.Sleep(50 * time.Millisecond) {
		var child unix.Siginfo
		if errors.Is(unix.Waitid(unix.P_ALL, 0, &child, unix.WEXITED|unix.WNOHANG|unix.WNOWAIT, nil), unix.ECHILD) {
			return
		}
		if time.Now().After(deadline) {
			t.Fatal("running or zombie child processes remain")
		}
	}
}

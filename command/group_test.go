//go:build unix

package command_test

import (
	"bufio"
	"context"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/go-hookwell/hookwell"
	"github.com/go-hookwell/hookwell/command"
	"github.com/go-hookwell/hookwell/hookwelltest"
	"github.com/go-hookwell/hookwell/inbox"
	"github.com/go-hookwell/hookwell/inbox/driver"
)

// livenessPipe is a named pipe that a script and all its children keep open, so that EOF
// shows that all have exited.
type livenessPipe string

func newLivenessPipe(t *testing.T) livenessPipe {
	path := filepath.Join(t.TempDir(), "liveness")
	if err := syscall.Mkfifo(path, 0o600); err != nil {
		t.Fatal(err)
	}
	return livenessPipe(path)
}

func (p livenessPipe) buildScriptArgs(script string) []string {
	return append(buildShellArgs(`exec 3>"$0"; `+script), string(p))
}

// watchExit calls onStart when the script writes a line. The returned function waits for EOF.
func (p livenessPipe) watchExit(t *testing.T, onStart func()) (wait func()) {
	exited := make(chan error, 1)
	go func() {
		f, err := os.Open(string(p))
		if err == nil {
			defer f.Close()
			if _, err = bufio.NewReader(f).ReadString('\n'); err == nil {
				onStart()
				_, err = io.Copy(io.Discard, f)
			}
		}
		exited <- err
	}()
	return func() {
		t.Helper()
		select {
		case err := <-exited:
			if err != nil {
				t.Error(err)
			}
		case <-time.After(20 * time.Second):
			t.Error("a process of the command is still running")
		}
	}
}

func TestCancellationTerminatesTheProcessGroup(t *testing.T) {
	t.Parallel()
	for name, script := range map[string]string{
		"pipeline":        `(echo >&3; sleep 60) | cat`,
		"ignores SIGTERM": `trap '' TERM; (echo >&3; sleep 60) | cat`,
		"then exits 0":    `trap 'exit 0' TERM; (echo >&3; sleep 60) & wait`,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			ctx, cancel := context.WithCancel(t.Context())
			p := newLivenessPipe(t)
			wait := p.watchExit(t, cancel)
			d := newDestination(t, inbox.Destination{}, command.Config{Args: p.buildScriptArgs(script)})
			result := make(chan error, 1)
			go func() { result <- d.Handler(ctx, inbox.Event{}) }()
			wait()
			if <-result == nil {
				t.Error("the attempt counts as a success")
			}
		})
	}
}

func TestTimeoutIsRecorded(t *testing.T) {
	t.Parallel()
	r := newFixture(t, newDestination(t, inbox.Destination{Timeout: 200 * time.Millisecond}, command.Config{Args: buildShellArgs(`sleep 60 | cat`)}), hookwelltest.NewClock())
	r.Send(hookwell.Event{})
	if a := r.Result().Attempt; !strings.Contains(a.Error, "timeout") || a.Duration > 50*time.Second {
		t.Errorf("%+v", a)
	}
}

func TestBackgroundChildIsTerminatedAfterSuccess(t *testing.T) {
	t.Parallel()
	p := newLivenessPipe(t)
	wait := p.watchExit(t, func() {})
	r := runAttempt(t, command.Config{Args: p.buildScriptArgs(`sleep 60 & echo >&3; echo deployed`)}, hookwell.Event{})
	if r.State != driver.Done || r.Attempt.Output != "deployed\n" || r.Attempt.Duration > 50*time.Second {
		t.Errorf("%+v", r.Attempt)
	}
	wait()
}

// newSubprocess returns a command that runs the current test in a subprocess, where getSubprocessValue returns value.
func newSubprocess(t *testing.T, value string) *exec.Cmd {
	cmd := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$")
	cmd.Env = append(os.Environ(), "HOOKWELL_TEST_SUBPROCESS="+value)
	return cmd
}

func getSubprocessValue() string { return os.Getenv("HOOKWELL_TEST_SUBPROCESS") }

func TestCommandIsKilledOnParentExit(t *testing.T) {
	t.Parallel()
	if p := livenessPipe(getSubprocessValue()); p != "" {
		d := newDestination(t, inbox.Destination{}, command.Config{Args: p.buildScriptArgs(`trap '' TERM HUP; sleep 1; (echo >&3; sleep 60) | cat`)})
		t.Fatal(d.Handler(t.Context(), inbox.Event{}))
	}
	p := newLivenessPipe(t)
	server := newSubprocess(t, string(p))
	if err := server.Start(); err != nil {
		t.Fatal(err)
	}
	p.watchExit(t, func() { _ = server.Process.Kill() })()
	_ = server.Wait()
}

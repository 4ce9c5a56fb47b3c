//go:build unix

package command_test

import (
	"syscall"
	"testing"
	"time"

	"github.com/go-hookwell/hookwell/command"
	"github.com/go-hookwell/hookwell/inbox"
	"github.com/go-hookwell/hookwell/internal/testutil/inboxtest"
)

func TestAttemptWaitsForAFileDescriptor(t *testing.T) {
	handler := newDestination(t, inbox.Destination{}, command.Config{Args: buildShellArgs("exit 0")}).Handler
	var original syscall.Rlimit
	inboxtest.RequireNoError(t, syscall.Getrlimit(syscall.RLIMIT_NOFILE, &original))
	restoreLimit := func() { _ = syscall.Setrlimit(syscall.RLIMIT_NOFILE, &original) }
	defer restoreLimit()
	inboxtest.RequireNoError(t, syscall.Setrlimit(syscall.RLIMIT_NOFILE, &syscall.Rlimit{Max: original.Max}))
	defer time.AfterFunc(50*time.Millisecond, restoreLimit).Stop()
	inboxtest.RequireNoError(t, handler(t.Context(), inbox.Event{}))
}

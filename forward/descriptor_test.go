//go:build unix

package forward_test

import (
	"context"
	"errors"
	"net/http"
	"syscall"
	"testing"
	"time"

	"github.com/go-hookwell/hookwell/inbox"
)

func TestAttemptWaitsForAFileDescriptor(t *testing.T) {
	send := startCountingServer(t, false, func(http.ResponseWriter, *http.Request) {}).newHandler(t, "")
	var original syscall.Rlimit
	if err := syscall.Getrlimit(syscall.RLIMIT_NOFILE, &original); err != nil {
		t.Fatal(err)
	}
	restoreLimit := func() { _ = syscall.Setrlimit(syscall.RLIMIT_NOFILE, &original) }
	defer restoreLimit()
	if err := syscall.Setrlimit(syscall.RLIMIT_NOFILE, &syscall.Rlimit{Max: original.Max}); err != nil {
		t.Fatal(err)
	}

	ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
	defer cancel()
	if err := send(ctx, inbox.Event{}); err == nil || !errors.Is(ctx.Err(), context.DeadlineExceeded) {
		t.Errorf("the attempt ended before its timeout, or succeeded: %v", err)
	}
	defer time.AfterFunc(50*time.Millisecond, restoreLimit).Stop()
	mustSend(t, send)
}

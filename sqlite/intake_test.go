//go:build unix

package sqlite_test

import (
	"bytes"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"

	"github.com/go-hookwell/hookwell"
	"github.com/go-hookwell/hookwell/hookwelltest"
	"github.com/go-hookwell/hookwell/inbox"
	"github.com/go-hookwell/hookwell/internal/testutil/inboxtest"
)

func TestInboxRespondsWith503AfterFileIsDeleted(t *testing.T) {
	for _, suffix := range []string{"", "-wal"} {
		var logs bytes.Buffer
		path, source := newTempPath(t), hookwelltest.NewSource(t, hookwell.SourceConfig{Scheme: "github"})
		box := hookwelltest.NewInbox(t, inbox.Config{
			Store: openStore(t, path, discardLogs), Sources: []*hookwell.Source{source}, Logger: slog.New(slog.NewTextHandler(&logs, nil)),
		})
		box.Post(source, hookwell.Event{ID: "before"})
		inboxtest.RequireNoError(t, os.Remove(path+suffix))
		expected := path + suffix + " was deleted or moved"
		if err := box.Ready(t.Context()); err == nil || !strings.Contains(err.Error(), expected) {
			t.Errorf("Ready returned %v, expected an error with %q", err, expected)
		}
		response := httptest.NewRecorder()
		box.ServeHTTP(response, hookwelltest.Request(t, source, "/test", hookwell.Event{ID: "after"}))
		if response.Code != http.StatusServiceUnavailable || !strings.Contains(logs.String(), expected) {
			t.Errorf("status %d, expected 503 and %q in the log:\n%s", response.Code, expected, &logs)
		}
	}
}

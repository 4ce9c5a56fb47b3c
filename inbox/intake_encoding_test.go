package inbox_test

import (
	"bytes"
	"compress/gzip"
	"context"
	"io"
	"net/http"
	"testing"

	"github.com/go-hookwell/hookwell"
	"github.com/go-hookwell/hookwell/inbox"
	"github.com/go-hookwell/hookwell/internal/testutil/inboxtest"
)

func TestGzipBodyIsVerifiedAndStoredCompressed(t *testing.T) {
	runInBubble(t, func(t *testing.T, f *fixture) {
		var delivered [][]byte
		f.openInbox(inbox.Config{}, inbox.Destination{Handler: func(_ context.Context, e inbox.Event) error {
			delivered = append(delivered, e.Body)
			return nil
		}})
		plain := []byte(`{"type":"invoice.paid"}`)
		var packed bytes.Buffer
		w := gzip.NewWriter(&packed)
		_, _ = w.Write(plain)
		_ = w.Close()

		for expected, signed := range map[int][]byte{http.StatusNoContent: packed.Bytes(), http.StatusUnauthorized: plain} {
			request := f.NewRequest(hookwell.Event{Body: signed})
			request.Header.Set("Content-Encoding", "gzip")
			request.Body, request.ContentLength = io.NopCloser(bytes.NewReader(packed.Bytes())), int64(packed.Len())
			inboxtest.RequireEqual(t, "the status", inboxtest.Serve(f, request).Code, expected)
		}
		f.Drain()
		inboxtest.RequireEqual(t, "bodies", delivered, [][]byte{packed.Bytes()})
	})
}

package hookwell_test

import (
	"bytes"
	"encoding/binary"
	"hash/crc32"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	"github.com/go-hookwell/hookwell"
	"github.com/go-hookwell/hookwell/hookwelltest"
	"github.com/go-hookwell/hookwell/internal/testutil/logtest"
)

// appendChecksum appends the CRC-32 of data. All results have the same CRC-32, which is what PayPal signs.
func appendChecksum(data []byte) []byte {
	return binary.LittleEndian.AppendUint32(data, crc32.ChecksumIEEE(data))
}

func TestMiddlewareRejectsReusedSignature(t *testing.T) {
	for _, name := range []string{"mailgun", "mercadopago", "paypal"} {
		t.Run(name, func(t *testing.T) {
			var log logtest.Buffer
			source := hookwelltest.NewSource(t, hookwell.SourceConfig{Scheme: name, Logger: log.Logger()})
			var sample hookwell.Event
			if name == "paypal" {
				sample.Body = appendChecksum([]byte("amount=1"))
			}
			signed := hookwelltest.Request(t, source, "/", sample)
			original := peekBody(signed)
			changed := slices.Concat([]byte(`{"amount":9,`), original[1:])
			if name == "paypal" {
				changed = appendChecksum([]byte("amount=9"))
			}
			if _, err := source.Verify(signed, changed); err != nil {
				t.Fatalf("the signature alone rejects the changed body: %v", err)
			}

			for index, step := range []struct {
				request        *http.Request
				body           []byte
				expectedStatus int
			}{
				{signed, original, http.StatusTeapot},
				{signed, changed, http.StatusUnauthorized},
				{signed, original, http.StatusTeapot},
				{hookwelltest.Request(t, source, "/", hookwell.Event{}), nil, http.StatusTeapot},
			} {
				if step.body != nil {
					step.request.Body, step.request.ContentLength = io.NopCloser(bytes.NewReader(step.body)), int64(len(step.body))
				}
				// A new handler for each request shows that the source's handlers share their seals.
				handler := source.Middleware(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusTeapot) }))
				response := httptest.NewRecorder()
				if handler.ServeHTTP(response, step.request); response.Code != step.expectedStatus {
					t.Errorf("request %d: status %d, expected %d", index, response.Code, step.expectedStatus)
				}
			}
			if !strings.Contains(log.String(), "reason=signature_reused") {
				t.Errorf("logged %s", log.String())
			}
		})
	}
}

package hookwell_test

import (
	"bytes"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"runtime"
	"slices"
	"testing"
	"time"

	"github.com/go-hookwell/hookwell"
)

const unauthorizedBody = `{"error":"webhook_signature_invalid"}`

// signatureHeaders maps the three schemes that most tests use to their signature headers.
var signatureHeaders = map[string]string{"standard": "Webhook-Signature", "stripe": "Stripe-Signature", "github": "X-Hub-Signature-256"}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func computeHMACHex(key, message string) string {
	mac := hmac.New(sha256.New, []byte(key))
	mac.Write([]byte(message))
	return hex.EncodeToString(mac.Sum(nil))
}

func newPostRequest(body string, header ...string) *http.Request {
	r := httptest.NewRequest(http.MethodPost, "/", bytes.NewReader([]byte(body)))
	for pair := range slices.Chunk(header, 2) {
		r.Header.Add(pair[0], pair[1])
	}
	return r
}

// peekBody returns a request's body, and resets it for the next read.
func peekBody(r *http.Request) []byte {
	body := must(io.ReadAll(r.Body))
	r.Body = io.NopCloser(bytes.NewReader(body))
	return body
}

func getReason(err error) hookwell.Reason {
	if refusal, ok := errors.AsType[*hookwell.Refusal](err); ok {
		return refusal.Reason
	} else if err != nil {
		return hookwell.Reason("not a refusal: " + err.Error())
	}
	return ""
}

// assertAccepted reads r, which must verify.
func assertAccepted(t testing.TB, source *hookwell.Source, r *http.Request) hookwell.Event {
	t.Helper()
	e, err := source.Read(httptest.NewRecorder(), r, nil)
	if err != nil {
		t.Fatal(err)
	}
	return e
}

// assertRejected reads r, which must be rejected with the expected reason.
func assertRejected(t testing.TB, source *hookwell.Source, r *http.Request, expected hookwell.Reason) *httptest.ResponseRecorder {
	t.Helper()
	w := httptest.NewRecorder()
	if _, err := source.Read(w, r, nil); getReason(err) != expected {
		t.Errorf("got %v, expected %s", err, expected)
	}
	return w
}

// sendRequest sends r to a server, and returns the status.
func sendRequest(t testing.TB, server *httptest.Server, r *http.Request) int {
	response, err := server.Client().Do(r)
	if err != nil {
		t.Error(err)
		return 0
	}
	defer response.Body.Close()
	return response.StatusCode
}

// measureAllocatedBytes returns the bytes that f allocates.
func measureAllocatedBytes(f func()) uint64 {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	f()
	runtime.ReadMemStats(&after)
	return after.TotalAlloc - before.TotalAlloc
}

type fixedClock time.Time

func (c fixedClock) Now() time.Time { return time.Time(c) }

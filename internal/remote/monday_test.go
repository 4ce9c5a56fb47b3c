package remote_test

import (
	"crypto/rand"
	"errors"
	"net/http/httptest"
	"testing"
	"time"

	"github.com/go-hookwell/hookwell"
	"github.com/go-hookwell/hookwell/hookwelltest"
)

func TestMonday(t *testing.T) {
	secret := rand.Text()
	source := hookwelltest.NewSource(t, hookwell.SourceConfig{Scheme: "monday", Secrets: []string{secret}})
	now := time.Now().Unix()
	claims := fields{"aud": publicURL, "iat": now, "exp": now + 300}
	assertRead(t, source, newRequest("/", "{}", "Authorization", signHS256(secret, claims)), "")
	assertRead(t, source, newRequest("/", "{}", "Authorization", signHS256(secret, mergeFields(claims, fields{"aud": nil}))), hookwell.ReasonWrongAccount)
	assertRead(t, source, newRequest("/", "{}", "Authorization", signHS256(secret, mergeFields(claims, fields{"exp": now - 3600}))), hookwell.ReasonTimestampTooOld)

	w := httptest.NewRecorder()
	if _, err := source.Read(w, newRequest("/", `{"challenge":"abc","event":{}}`), nil); !errors.Is(err, hookwell.ErrHandshake) || w.Body.String() != `{"challenge":"abc"}` {
		t.Errorf("got %v and %s", err, w.Body)
	}
}

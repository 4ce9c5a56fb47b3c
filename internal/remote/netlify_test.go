package remote_test

import (
	"crypto/rand"
	"crypto/sha256"
	"fmt"
	"testing"

	"github.com/go-hookwell/hookwell"
	"github.com/go-hookwell/hookwell/hookwelltest"
)

func TestNetlify(t *testing.T) {
	secret := rand.Text()[:16]
	source := hookwelltest.NewSource(t, hookwell.SourceConfig{Scheme: "netlify", Secrets: []string{rand.Text(), secret}})
	claims := fields{"iss": "netlify", "sha256": fmt.Sprintf("%x", sha256.Sum256([]byte("{}")))}
	const header = "X-Webhook-Signature"
	if e := assertRead(t, source, newRequest("/", "{}", header, signHS256(secret, claims)), ""); e.SecretID != source.SecretIDs()[1] {
		t.Errorf("secret %q matched", e.SecretID)
	}
	assertRead(t, source, newRequest("/", "[]", header, signHS256(secret, claims)), hookwell.ReasonSignatureMismatch)
	assertRead(t, source, newRequest("/", "{}", header, signHS256("", claims)), hookwell.ReasonSignatureMismatch)
	assertRead(t, source, newRequest("/", "{}", header, signHS256(secret, mergeFields(claims, fields{"iss": "x"}))), hookwell.ReasonSignatureMalformed)
}

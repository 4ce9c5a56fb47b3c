package catalog_test

import (
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/go-hookwell/hookwell"
)

func TestSvixForwardVerifiesUnderBothHeaderNames(t *testing.T) {
	for _, name := range []string{"svix", "clerk", "resend"} {
		for _, eventID := range []string{"", "body.data.id"} {
			t.Run(name+"/id="+eventID, func(t *testing.T) {
				standard := newProvider(t, "standard")
				secrets := []string{standard.config.Secrets[0], newProvider(t, name).config.Secrets[0]}
				p := newProvider(t, name, withSecrets(secrets...), func(c *hookwell.SourceConfig) { c.ID = eventID })
				p.clock.Set(standard.clock.Now())
				event := must(standard.signSample("msg_1").verifyWith(p.source))
				p.clock.Advance(24 * time.Hour)
				event.Time = time.Time{}
				header := p.signEvent(event).header

				content := fmt.Sprint("msg_1.", p.clock.Now().Unix(), ".", string(event.Body))
				var signatures []string
				for _, text := range secrets {
					key := must(base64.StdEncoding.DecodeString(strings.TrimPrefix(text, "whsec_")))
					signatures = append(signatures, "v1,"+encodeBase64(computeMAC(sha256.New, string(key), content)))
				}
				expected := []string{"msg_1", fmt.Sprint(p.clock.Now().Unix()), strings.Join(signatures, " ")}
				for _, prefix := range []string{"Svix-", "Webhook-"} {
					actual := []string{header.Get(prefix + "Id"), header.Get(prefix + "Timestamp"), header.Get(prefix + "Signature")}
					if !slices.Equal(actual, expected) {
						t.Errorf("%s* headers are %q, expected %q", prefix, actual, expected)
					}
				}
			})
		}
	}
}

package remote_test

import (
	"crypto/rand"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/go-hookwell/hookwell"
	"github.com/go-hookwell/hookwell/hookwelltest"
)

func TestGeneratedKeysSignAndVerifyWithNoFetch(t *testing.T) {
	for _, name := range []string{"sns", "paypal", "pubsub", "plaid", "appstore", "netlify", "monday"} {
		t.Run(name, func(t *testing.T) {
			p := &mockProvider{t: t, handler: http.NotFound}
			config := hookwell.SourceConfig{Scheme: name, Client: &http.Client{Transport: p}}
			signing, verifying, err := hookwell.GenerateSecret(config)
			if err != nil {
				t.Fatal(err)
			}
			otherSender := hookwelltest.NewSource(t, config)
			config.Secrets = []string{signing}
			sender := hookwelltest.NewSource(t, config)
			config.Secrets = []string{verifying}
			receiver := hookwelltest.NewSource(t, config)

			e := assertRead(t, receiver, hookwelltest.Request(t, sender, "/", hookwell.Event{}), "")
			assertRead(t, receiver, hookwelltest.Request(t, otherSender, "/", hookwell.Event{}), hookwell.ReasonSignatureMismatch)
			forwarded := must(sender.Sign(receiver.Items(e)[0].Event, publicURL))
			if again, err := receiver.Verify(forwarded, must(io.ReadAll(forwarded.Body))); err != nil || again.ID != e.ID {
				t.Errorf("signed again: id %q, was %q: %v", again.ID, e.ID, err)
			}
			p.assertFetchCount(0)
		})
	}
}

func TestSourceRequiresAccountOption(t *testing.T) {
	for _, c := range []struct {
		scheme, expected string
		options          map[string]string
	}{
		{"sns", "topic_arn", nil},
		{"sns", "topic_arn", map[string]string{"topic_arn": "arn:aws:sns:s3-us-west-2:123456789012:t"}},
		{"paypal", "webhook_id", nil},
		{"paypal", "simulator", map[string]string{"webhook_id": "WEBHOOK_ID"}},
		{"pubsub", "service_account", nil},
		{"pubsub", "audience", map[string]string{"service_account": "a@example.com"}},
		{"plaid", "url_token", nil},
		{"plaid", "client_id", map[string]string{"url_token": rand.Text()}},
		{"appstore", "bundle_id", nil},
		{"appstore", "environment", map[string]string{"bundle_id": "b", "environment": "live"}},
	} {
		if _, err := hookwell.NewSource(hookwell.SourceConfig{Name: "s", Scheme: c.scheme, Options: c.options}); err == nil || !strings.Contains(err.Error(), c.expected) {
			t.Errorf("%s: got %v, expected an error that contains %q", c.scheme, err, c.expected)
		}
	}
}

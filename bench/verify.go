//go:build linux

package main

import (
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"io"
	"time"

	"github.com/stripe/stripe-go/v85/webhook"

	"github.com/go-hookwell/hookwell"
	"github.com/go-hookwell/hookwell/internal/testutil/harness"
)

func newDefaultBody() []byte { return harness.NewEventGenerator(2048, 1).AppendBody(nil, 0) }

// timeCalls calls f repeatedly for a tenth of -duration, which is enough because no other process
// competes.
func (run *trialRun) timeCalls(f func() error) sample {
	calls, startedAt := 0, time.Now()
	for ; time.Since(startedAt) < run.duration/10; calls += 100 {
		for range 100 {
			requireNoError(f())
		}
	}
	elapsed := time.Since(startedAt)
	return sample{nanos: float64(elapsed) / float64(calls), rate: float64(calls) / elapsed.Seconds()}
}

const publicURL = "https://hooks.example.com"

// newSourceConfig returns the configuration of a source that can also sign.
func newSourceConfig(scheme string) hookwell.SourceConfig {
	c := hookwell.SourceConfig{Name: harness.Source, Scheme: scheme, URL: publicURL + harness.Path, Options: map[string]string{}}
	for _, o := range must(hookwell.LookupScheme(scheme, "")).Options {
		if o.Required {
			c.Options[o.Name] = o.Example
		}
	}
	secret, _, err := hookwell.GenerateSecret(c)
	requireNoError(err)
	c.Secrets = []string{secret}
	return c
}

func newSource(scheme string) *hookwell.Source {
	return must(hookwell.NewSource(newSourceConfig(scheme)))
}

func (run *trialRun) timeVerify(source *hookwell.Source, e hookwell.Event, checkFields bool) sample {
	r := must(source.Sign(e, ""))
	body := must(io.ReadAll(r.Body))
	return run.timeCalls(func() error {
		got, err := source.Verify(r, body)
		if err == nil && checkFields && (got.ID != e.ID || got.Type != e.Type) {
			return errors.New("the verified event has a wrong ID or type")
		}
		return err
	})
}

func measureVerify(scheme string) trial {
	return func(run *trialRun) sample {
		return run.timeVerify(newSource(scheme), hookwell.Event{ID: harness.FormatID(0), Type: "invoice.paid", Body: newDefaultBody()}, true)
	}
}

func measureVerifySample(scheme string) trial {
	return func(run *trialRun) sample {
		source := newSource(scheme)
		return run.timeVerify(source, source.Sample("", ""), false)
	}
}

func measureBareHMAC(run *trialRun) sample {
	mac, body := hmac.New(sha256.New, []byte(rand.Text())), newDefaultBody()
	mac.Write(body)
	expected, got := mac.Sum(nil), mac.Sum(nil)
	return run.timeCalls(func() error {
		mac.Reset()
		mac.Write(body)
		if !hmac.Equal(mac.Sum(got[:0]), expected) {
			return errors.New("the HMAC changed")
		}
		return nil
	})
}

func measureConstructEvent(run *trialRun) sample {
	signed := webhook.GenerateTestSignedPayload(&webhook.UnsignedPayload{Payload: newDefaultBody(), Secret: rand.Text()})
	return run.timeCalls(func() error {
		_, err := webhook.ConstructEventWithOptions(signed.Payload, signed.Header, signed.Secret, webhook.ConstructEventOptions{IgnoreAPIVersionMismatch: true})
		return err
	})
}

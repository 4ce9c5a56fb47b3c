package hookwell_test

import (
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"net/http"
	"testing"

	"github.com/go-hookwell/hookwell"
	"github.com/go-hookwell/hookwell/hookwelltest"
)

func TestDiscriminatorOfCustomSchemesAndSourceIDs(t *testing.T) {
	type config = hookwell.SourceConfig
	newCustom := func(s hookwell.Scheme) config {
		s.Signature, s.ID = "header.X-Signature", "body.id"
		return config{Custom: &s}
	}
	withSourceType := newCustom(hookwell.Scheme{})
	withSourceType.Type = "body.type"
	// Each event differs from the first in one value.
	events := []hookwell.Event{
		{Body: []byte(`{"id":1,"type":"a","version":1}`), Header: http.Header{"X-Type": {"a"}}},
		{Body: []byte(`{"id":1,"type":"b","version":1}`), Header: http.Header{"X-Type": {"a"}}},
		{Body: []byte(`{"id":1,"type":"a","version":2}`), Header: http.Header{"X-Type": {"a"}}},
		{Body: []byte(`{"id":1,"type":"a","version":1}`), Header: http.Header{"X-Type": {"b"}}},
	}
	for name, c := range map[string]struct {
		config   config
		expected [4]int // items stored for each event
	}{
		"type in the body":      {newCustom(hookwell.Scheme{Type: "body.type"}), [4]int{1, 1, 0, 0}},
		"type from the source":  {withSourceType, [4]int{1, 1, 0, 0}},
		"unsigned type":         {newCustom(hookwell.Scheme{Type: "header.X-Type"}), [4]int{1, 0, 0, 0}},
		"partly signed type":    {newCustom(hookwell.Scheme{Type: "header.X-Type+body.type"}), [4]int{1, 1, 0, 0}},
		"signed header":         {newCustom(hookwell.Scheme{Type: "header.X-Type", Content: "{header.x-type}.{body}"}), [4]int{1, 0, 0, 1}},
		"token":                 {newCustom(hookwell.Scheme{Type: "header.X-Type", Algorithm: "token"}), [4]int{1, 0, 0, 1}},
		"listed field":          {newCustom(hookwell.Scheme{Type: "body.type", Discriminator: []string{"type", "body.version"}}), [4]int{1, 1, 1, 0}},
		"whole body":            {newCustom(hookwell.Scheme{Discriminator: []string{"body"}}), [4]int{1, 1, 1, 0}},
		"empty list":            {newCustom(hookwell.Scheme{Type: "body.type", Discriminator: []string{}}), [4]int{1, 0, 0, 0}},
		"built-in, its own ID":  {config{Scheme: "stripe"}, [4]int{1, 1, 1, 0}},
		"built-in, source's ID": {config{Scheme: "stripe", ID: "body.id"}, [4]int{1, 1, 0, 0}},
		"source's ID and type":  {config{Scheme: "stripe", ID: "body.id", Type: "header.X-Type"}, [4]int{1, 1, 0, 0}},
	} {
		source, stored := hookwelltest.NewSource(t, c.config), keyStore{}
		var actual [4]int
		for i, e := range events {
			actual[i] = len(stored.addEvent(t, source, e)) + len(stored.addEvent(t, source, e))
		}
		if actual != c.expected {
			t.Errorf("%s: stored %v, expected %v", name, actual, c.expected)
		}
	}
}

// Stores keep discriminators, so another layout would make retries across an upgrade new events.
func TestDiscriminatorLayoutIsFixed(t *testing.T) {
	custom := &hookwell.Scheme{Signature: "header.X-Signature", ID: "body.id", Discriminator: []string{"body.type", "body.account"}}
	source := hookwelltest.NewSource(t, hookwell.SourceConfig{Custom: custom})
	for data, encoded := range map[string]string{
		`{"type":"a"}`:                      "\x01a\x00",
		`{"type":"a","data":{"account":1}}`: "\x01a\x00",
		`{"type":"a","account":"bc"}`:       "\x01a\x02bc",
		`{"type":"a","\u0061ccount":"bc"}`:  "\x01a\x02bc",
	} {
		sum := sha256.Sum256([]byte(encoded))
		expected := int64(binary.BigEndian.Uint64(sum[:]) | 1)
		if actual := source.Items(hookwell.Event{ID: "1", Body: []byte(data)})[0].Keys[0].Discriminator; actual != expected {
			t.Errorf("%s: got %d, expected %d", data, actual, expected)
		}
	}
}

func TestInvalidDiscriminatorIsRejected(t *testing.T) {
	for _, input := range []string{"header.X-Account", "query.account", "type", "account", "", "body.a|header.X-Account"} {
		custom := &hookwell.Scheme{Signature: "header.X-Signature", ID: "body.id", Type: "header.X-Type", Discriminator: []string{input}}
		_, err := hookwell.NewSource(hookwell.SourceConfig{Name: "a", Secrets: []string{hookwelltest.Secret(t, "github")}, Custom: custom})
		if invalid, ok := errors.AsType[*hookwell.ConfigError](err); !ok || invalid.Field != "Custom.Discriminator[0]" {
			t.Errorf("%q: got %v", input, err)
		}
	}
}

func TestFormsWithDifferentIDsAreNotMerged(t *testing.T) {
	form := http.Header{"Content-Type": {"application/x-www-form-urlencoded"}}
	source, stored := hookwelltest.NewSource(t, hookwell.SourceConfig{Scheme: "stripe", ID: "body.id"}), keyStore{}
	for _, data := range []string{"id=%E8", "id=%E9"} { // invalid UTF-8
		if items := stored.addEvent(t, source, hookwell.Event{Header: form, Body: []byte(data)}); len(items) != 1 {
			t.Errorf("%s was not stored", data)
		}
	}
	// An application can pass its own IDs to Inbox.Receive.
	first, second := source.Items(hookwell.Event{ID: "1", Header: form, Body: []byte("a=b")}), source.Items(hookwell.Event{ID: "2", Header: form, Body: []byte("a=b")})
	for _, key := range first[0].Keys {
		stored[key.Sum] = append(stored[key.Sum], key)
	}
	for _, key := range second[0].Keys {
		if stored.hasMatch(key) {
			t.Error("two IDs chosen by the application share a key")
		}
	}
}

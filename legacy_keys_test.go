package hookwell_test

import (
	"encoding/hex"
	"net/http"
	"testing"
	"time"

	"github.com/go-hookwell/hookwell"
	"github.com/go-hookwell/hookwell/hookwelltest"
)

// gzipWithID is {"id":"a"} as one stored block, so that its bytes do not depend on a compressor.
const gzipWithID = "\x1f\x8b\x08\x00\x00\x00\x00\x00\x04\x03\x01\x0a\x00\xf5\xff\x7b\x22\x69\x64\x22\x3a\x22\x61\x22\x7d\x43\xe6\xa4\x9a\x0a\x00\x00\x00"

func TestKeysStoredByFirstReleaseMatchResends(t *testing.T) {
	type config = hookwell.SourceConfig
	form := http.Header{"Content-Type": {"application/x-www-form-urlencoded"}}
	envelopeID := &hookwell.Scheme{Signature: "header.X-Signature", Batch: "events", ID: "body.id", Type: "item.kind"}
	// Each storedKey is the first 16 bytes of the key that version 0.1.0 computes for the request.
	for name, c := range map[string]struct {
		config    config
		header    http.Header
		body      string
		itemCount int
		storedKey string
	}{
		"gzip":          {config{Scheme: "stripe"}, http.Header{"Content-Encoding": {"gzip"}}, gzipWithID, 1, "c1f8b24ce1cd3f8b7300f03163602fb4"},
		"BOM":           {config{Scheme: "stripe"}, nil, "\uFEFF" + `{"id":"a"}`, 1, "0fd78434517a7f7ac8125540c54468b0"},
		"form field":    {config{Scheme: "stripe", DedupeBody: true}, form, "id=a&type=paid&name=a;b", 1, "0346587cbd40bb735fa0d8c45fe9a1b7"},
		"Latin-1 ID":    {config{Scheme: "stripe"}, http.Header{"Content-Type": {"application/json; charset=latin1"}}, "{\"id\":\"\xe9\"}", 1, "de2e331d891afc3b5d32fe95421f9607"},
		"identity":      {config{Scheme: "jira"}, http.Header{"X-Atlassian-Webhook-Identifier": {"1"}}, "\uFEFF" + `{"timestamp":5}`, 1, "6b86b273ff3480e545a705716cff4cb5"},
		"added ID":      {config{Scheme: "zoom"}, nil, `{"event":"meeting.ended","event_ts":5}`, 1, "ae2562224fd80dec88f5376d09348005"},
		"added item ID": {config{Scheme: "hubspot"}, nil, `[{"eventId":1,"subscriptionType":"a"},{"eventId":2,"subscriptionType":"b"}]`, 2, "57fb73f54d37f656a2a6bb761f1a8134"},
		"shared type":   {config{Scheme: "hubspot", DedupeBody: true}, nil, `[{"eventId":1,"subscriptionType":"a"},{"eventId":2,"subscriptionType":"a"}]`, 2, "8f2420f79ea3b8102297fcfadb1000da"},
		"missing ID":    {config{Scheme: "sendgrid"}, nil, `[{"sg_event_id":"a","event":"open"},{"event":"bounce"}]`, 2, "891b9eefe07121d6fd10495555276ac0"},
		"batch and BOM": {config{Scheme: "sendgrid"}, nil, "\uFEFF" + `[{"sg_event_id":"a"},{"sg_event_id":"b"}]`, 2, "6c19ac4c8755a0f74a4b196d9e7d9e80"},
		"envelope ID":   {config{Custom: envelopeID}, nil, `{"id":1,"events":[{"kind":"a"},{"kind":"b"}]}`, 2, "6b86b273ff34d387d3745f65240a1cb9"},
	} {
		signedAt := time.Unix(1_800_000_000, 0)
		c.config.Name, c.config.URL, c.config.Clock = "a", "https://example.com/a", fixedClock(signedAt)
		source := hookwelltest.NewSource(t, c.config)
		e := hookwell.Event{Header: c.header, Body: []byte(c.body), Time: signedAt}
		items := source.Items(assertAccepted(t, source, hookwelltest.Request(t, source, "/", e)))
		if len(items) != c.itemCount {
			t.Errorf("%s: got %d items, expected %d", name, len(items), c.itemCount)
		}
		for index, item := range items {
			found := false
			for _, key := range item.Keys {
				found = found || hex.EncodeToString(key.Sum[:16]) == c.storedKey
			}
			if !found {
				t.Errorf("%s: item %d does not look up the stored key", name, index)
			}
		}
	}
}

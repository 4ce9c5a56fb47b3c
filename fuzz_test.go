package hookwell_test

import (
	"bufio"
	"bytes"
	"crypto/rand"
	"encoding/json"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"testing"
	"time"

	"github.com/go-hookwell/hookwell"
	"github.com/go-hookwell/hookwell/hookwelltest"
)

// FuzzRequest mutates each scheme's sample request, signed with another secret.
func FuzzRequest(f *testing.F) {
	var sources []*hookwell.Source
	logger := slog.New(slog.DiscardHandler)
	for i, info := range hookwell.Schemes() {
		config := hookwell.SourceConfig{Scheme: info.Name, Logger: logger}
		sources = append(sources, hookwelltest.NewSource(f, config))
		r := hookwelltest.Request(f, hookwelltest.NewSource(f, config), "/", hookwell.Event{})
		r.Header.Set("Content-Length", string(must(json.Marshal(r.ContentLength))))
		f.Add(uint(i), must(httputil.DumpRequest(r, true)))
	}
	f.Fuzz(func(t *testing.T, sourceIndex uint, raw []byte) {
		source := sources[sourceIndex%uint(len(sources))]
		r, err := http.ReadRequest(bufio.NewReader(bytes.NewReader(raw)))
		if err != nil {
			return
		}
		body, _ := io.ReadAll(r.Body)
		r.Body = io.NopCloser(bytes.NewReader(body))
		if _, err := source.Read(httptest.NewRecorder(), r, nil); err == nil {
			t.Fatalf("%s accepted a request made without its secret", source)
		}
		if source.Diagnose(r, body) == "" {
			t.Fatalf("%s has no hint", source)
		}
	})
}

// FuzzBody checks decoding and batch splitting of arbitrary verified bodies.
func FuzzBody(f *testing.F) {
	for _, seed := range []string{`{"events":[{"id":1},{"id":"\ud800"}]}`, ` [{"id":1}, {"id":2}]`, "{\"id\":1}\n{\"id\":2}", "payload=%7B%7D", `{"signedPayload":"e30.e30.e30"}`} {
		f.Add([]byte(seed))
	}
	var sources []*hookwell.Source
	for _, batch := range []string{"events", "@this", "@lines"} {
		sources = append(sources, hookwelltest.NewSource(f, hookwell.SourceConfig{Custom: &hookwell.Scheme{Signature: "header.X-Signature", Batch: batch, ID: "item.id"}}))
	}
	form := http.Header{"Content-Type": {"application/x-www-form-urlencoded"}}
	f.Fuzz(func(t *testing.T, body []byte) {
		for _, source := range sources {
			e := assertAccepted(t, source, must(source.Sign(hookwell.Event{Body: body, Header: form}, "")))
			if data, err := e.JSON(); err == nil && !json.Valid(data) {
				t.Fatalf("JSON returned %q", data)
			}
			items := source.Items(e)
			if len(items) == 1 && bytes.Equal(items[0].Body, body) {
				continue
			}
			for _, item := range items {
				alone := assertAccepted(t, source, must(source.Sign(hookwell.Event{Body: item.Body}, "")))
				if !json.Valid(item.Body) || item.ID == "" || alone.ID != item.ID {
					t.Fatalf("item %q has the ID %q, and alone %q", item.Body, item.ID, alone.ID)
				}
			}
		}
	})
}

// FuzzScheme checks that a custom scheme is either invalid or rejects a request signed with another secret.
func FuzzScheme(f *testing.F) {
	f.Add("header.X-Signature", "t={ts},v1={sig}", ",", "{ts}.{body}", "", "body.id")
	f.Add("header.A|query.b", "{sig}", "", "{id}{url}{body}{header.N?}", "body.at", "header.Id+body.n?")
	secrets := []string{rand.Text(), rand.Text()}
	f.Fuzz(func(t *testing.T, signature, format, separator, content, timeField, id string) {
		var sources []*hookwell.Source
		for _, secret := range secrets {
			source, err := hookwell.NewSource(hookwell.SourceConfig{
				Name: "s", Secrets: []string{secret}, URL: "https://example.com/", Clock: fixedClock(time.Unix(1e9, 0)),
				Custom: &hookwell.Scheme{Signature: signature, Format: format, Separator: separator, Content: content, Time: timeField, ID: id},
			})
			if err != nil {
				return
			}
			sources = append(sources, source)
		}
		if r, err := sources[0].Sign(sources[0].Sample("", ""), ""); err == nil {
			if _, err := sources[1].Verify(r, peekBody(r)); err == nil {
				t.Fatal("accepted")
			}
		}
	})
}

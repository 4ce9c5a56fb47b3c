package hookwell_test

import (
	"fmt"
	"net/http"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/go-hookwell/hookwell"
	"github.com/go-hookwell/hookwell/hookwelltest"
)

// keyStore implements the deduplication rule that Key documents.
type keyStore map[[32]byte][]hookwell.Key

// addEvent returns the items of e that are new.
func (s keyStore) addEvent(t *testing.T, source *hookwell.Source, e hookwell.Event) (added []hookwell.Item) {
	t.Helper()
	for _, item := range source.Items(assertAccepted(t, source, hookwelltest.Request(t, source, "/", e))) {
		if item.ID != "" && [6]byte(item.Keys[0].Sum[:]) != hookwell.IDPrefix(item.ID) {
			t.Errorf("no key has the prefix of ID %q", item.ID)
		}
		if slices.ContainsFunc(item.Keys, s.hasMatch) {
			continue
		}
		for _, k := range item.Keys {
			if stored := s[k.Sum]; stored == nil || !stored[0].LookupOnly {
				s[k.Sum] = append(stored, k)
			}
		}
		added = append(added, item)
	}
	return added
}

func (s keyStore) hasMatch(k hookwell.Key) bool {
	return slices.ContainsFunc(s[k.Sum], func(stored hookwell.Key) bool {
		return !stored.LookupOnly && (stored.Discriminator == k.Discriminator || stored.Discriminator == 0 || k.Discriminator == 0)
	})
}

func TestDeduplication(t *testing.T) {
	type config = hookwell.SourceConfig
	now := time.Now()
	newJSONEvent := func(body string, age time.Duration) hookwell.Event {
		return hookwell.Event{Body: []byte(body), Time: now.Add(-age)}
	}
	newGitHubEvent := func(id, kind string) hookwell.Event {
		return hookwell.Event{ID: id, Type: kind, Body: []byte("{}"), SecretID: "keep it blank"}
	}
	newEventWithoutID := func(kind string) hookwell.Event {
		e := newGitHubEvent("", "")
		e.Header = http.Header{"X-Github-Event": {kind}}
		return e
	}
	stripe, github, long := config{Scheme: "stripe"}, config{Scheme: "github"}, strings.Repeat("x", 100_000)
	for name, c := range map[string]struct {
		config config
		events []hookwell.Event
		stored int
	}{
		"one ID, signed again":             {stripe, []hookwell.Event{newJSONEvent(`{"id":"evt_a"}`, 0), newJSONEvent(`{"id":"evt_a","try":2}`, time.Minute)}, 1},
		"one ID, two escapings":            {stripe, []hookwell.Event{newJSONEvent(`{"id":"evt_a/b"}`, 0), newJSONEvent(`{"id":"evt_a\/b"}`, 0)}, 1},
		"numbers beyond float64 precision": {stripe, []hookwell.Event{newJSONEvent(`{"id":9007199254740992}`, 0), newJSONEvent(`{"id":9007199254740993}`, 0)}, 2},
		"lone surrogates":                  {stripe, []hookwell.Event{newJSONEvent(`{"id":"\ud800"}`, 0), newJSONEvent(`{"id":"\ud801"}`, 0)}, 2},
		"long IDs":                         {stripe, []hookwell.Event{newJSONEvent(`{"id":"`+long+`1"}`, 0), newJSONEvent(`{"id":"`+long+`2"}`, 0), newJSONEvent(`{"id":"`+long+`2"}`, time.Minute)}, 2},
		"blank IDs":                        {stripe, []hookwell.Event{newJSONEvent(`{"id":" ","n":1}`, 0), newJSONEvent(`{"id":" ","n":2}`, 0)}, 2},
		"null IDs":                         {stripe, []hookwell.Event{newJSONEvent(`{"id":null,"n":1}`, 0), newJSONEvent(`{"id":null,"n":2}`, 0)}, 2},
		"a nested object's ID":             {stripe, []hookwell.Event{newJSONEvent(`{"data":{"id":"a"},"n":1}`, 0), newJSONEvent(`{"data":{"id":"a"},"n":2}`, 0)}, 2},
		"text that quotes JSON":            {stripe, []hookwell.Event{newJSONEvent(`one {"id":"a"}`, 0), newJSONEvent(`two {"id":"a"}`, 0)}, 2},
		"no ID, replayed":                  {stripe, []hookwell.Event{newJSONEvent(`{}`, 0), newJSONEvent(`{}`, 0)}, 1},
		"no ID, another time":              {stripe, []hookwell.Event{newJSONEvent(`{}`, 0), newJSONEvent(`{}`, time.Second)}, 2},
		"no ID, DedupeBody":                {config{Scheme: "stripe", DedupeBody: true}, []hookwell.Event{newJSONEvent(`{}`, 0), newJSONEvent(`{}`, time.Second), newJSONEvent(`[]`, 0)}, 2},
		"a configured ID":                  {config{Scheme: "stripe", ID: "body.o+body.v"}, []hookwell.Event{newJSONEvent(`{"id":1,"o":1,"v":1}`, 0), newJSONEvent(`{"id":2,"o":1,"v":1}`, 0), newJSONEvent(`{"id":1,"o":1,"v":2}`, 0)}, 2},
		"parts with equal concatenation":   {config{Scheme: "stripe", ID: "body.o+body.v"}, []hookwell.Event{newJSONEvent(`{"o":"a.b","v":"c"}`, 0), newJSONEvent(`{"o":"a","v":"b.c"}`, 0)}, 2},
		"no ID and no time":                {github, []hookwell.Event{newGitHubEvent("", "ping"), newGitHubEvent("", "ping")}, 2},
		"a push with other IDs and types":  {github, []hookwell.Event{newGitHubEvent("1", "push"), newGitHubEvent("2", "push"), newGitHubEvent("", "push"), newGitHubEvent("3", "workflow_dispatch"), newGitHubEvent("4", "")}, 1},
		"equal bodies, a coarser type":     {config{Scheme: "github", Type: "body.kind", DedupeBody: true}, []hookwell.Event{newEventWithoutID("ping"), newEventWithoutID("watch"), newEventWithoutID("watch")}, 2},
		"equal dispatches":                 {github, []hookwell.Event{newGitHubEvent("1", "workflow_dispatch"), newGitHubEvent("2", "workflow_dispatch"), newGitHubEvent("2", "workflow_dispatch")}, 2},
		"a dispatch replayed as a push":    {github, []hookwell.Event{newGitHubEvent("1", "workflow_dispatch"), newGitHubEvent("2", "push"), newGitHubEvent("3", "workflow_dispatch")}, 3},
	} {
		source, keys, stored := hookwelltest.NewSource(t, c.config), keyStore{}, 0
		for _, e := range c.events {
			for _, item := range keys.addEvent(t, source, e) {
				if stored++; len(item.ID) > 512 {
					t.Errorf("%s: an ID of %d bytes", name, len(item.ID))
				}
			}
		}
		if stored != c.stored {
			t.Errorf("%s: stored %d, expected %d", name, stored, c.stored)
		}
	}
}

func TestTypeOverridePreservesKeys(t *testing.T) {
	for _, c := range []struct{ scheme, typ, field, body string }{
		{"github", "release", "header.X-GitHub-Event+body.action?", `{"action":"published"}`},
		{"github", "workflow_dispatch", "body.action", `{"action":"push"}`},
		{"shopify", "orders/paid", "body.status", `{"status":"open"}`},
		{"telegram", "", "body.message.text", `{"update_id":1,"message":{"text":"/start"}}`},
		{"quickbooks", "", "item.kind", `[{"id":"a","type":"x","kind":"k"},{"id":"a","type":"y","kind":"k"}]`},
	} {
		config := hookwell.SourceConfig{Scheme: c.scheme, Secrets: []string{hookwelltest.Secret(t, c.scheme)}}
		plain := hookwelltest.NewSource(t, config)
		config.Type = c.field
		listKeys := func(source *hookwell.Source) (all []hookwell.Key) {
			r := hookwelltest.Request(t, plain, "/", hookwell.Event{ID: "1", Type: c.typ, Body: []byte(c.body)})
			for _, item := range source.Items(assertAccepted(t, source, r)) {
				all = append(all, item.Keys...)
			}
			return all
		}
		if got, expected := listKeys(hookwelltest.NewSource(t, config)), listKeys(plain); len(expected) == 0 || !slices.Equal(got, expected) {
			t.Errorf("%s with the type %s: got %v, expected %v", c.scheme, c.field, got, expected)
		}
	}
}

func TestKeysAreScopedToSource(t *testing.T) {
	e := hookwell.Event{ID: "evt_1"}
	a := hookwelltest.NewSource(t, hookwell.SourceConfig{Name: "a", Scheme: "stripe"}).Items(e)[0]
	b := hookwelltest.NewSource(t, hookwell.SourceConfig{Name: "b", Scheme: "stripe"}).Items(e)[0]
	if [16]byte(a.Keys[0].Sum[:]) == [16]byte(b.Keys[0].Sum[:]) || a.Source != "a" {
		t.Errorf("got %v and %v", a, b)
	}
}

// Keys are persisted, so a new layout would make every resend of a stored event a new event.
func TestKeyLayoutIsFixed(t *testing.T) {
	key := hookwelltest.NewSource(t, hookwell.SourceConfig{Name: "a", Scheme: "stripe"}).Items(hookwell.Event{ID: "evt_1"})[0].Keys[0]
	if got := fmt.Sprintf("%x", key.Sum[:16]); got != "7d4e5a76eae69b05ec63232b14a151d4" {
		t.Errorf("got %s", got)
	}
}

func TestCredentialsAreNotStored(t *testing.T) {
	for _, field := range []string{"header.X-Token", "query.token"} {
		secret := hookwelltest.Secret(t, "github")
		source := hookwelltest.NewSource(t, hookwell.SourceConfig{Secrets: []string{secret}, Custom: &hookwell.Scheme{Algorithm: "token", Signature: field}})
		header := http.Header{"Authorization": {secret}, "Cookie": {secret}, "Proxy-Authorization": {secret}, "X-Kept": {"yes"}}
		e := assertAccepted(t, source, hookwelltest.Request(t, source, "/?b=%20&a=1", hookwell.Event{Header: header}))
		before := e.Header.Clone()
		item := source.Items(e)[0]
		if strings.Contains(fmt.Sprint(item.Event), secret) || item.Query != "b=%20&a=1" || item.Header.Get("X-Kept") != "yes" {
			t.Errorf("stored %+v", item.Event)
		}
		if !reflect.DeepEqual(e.Header, before) {
			t.Error("the request's header was changed")
		}
		assertAccepted(t, source, must(source.Sign(item.Event, "")))
	}
}

// These providers sign no ID, and nothing prevents two events from having the same body
// and signed time. A key on those two values would merge such events.
func TestUnsignedIDSeparatesEventsWithEqualSignatures(t *testing.T) {
	for name, idHeader := range map[string]string{
		"sanity": "Idempotency-Key", "recurly": "Recurly-Notification-Id", "zendesk": "X-Zendesk-Webhook-Invocation-Id",
	} {
		source, stored := hookwelltest.NewSource(t, hookwell.SourceConfig{Scheme: name}), keyStore{}
		signedAt := time.Now()
		var counts []int
		for _, id := range []string{"1", "2", "2"} {
			e := hookwell.Event{ID: id, Header: http.Header{idHeader: {id}}, Body: []byte(`{"status":"updated"}`), Time: signedAt}
			counts = append(counts, len(stored.addEvent(t, source, e)))
		}
		if expected := []int{1, 1, 0}; !slices.Equal(counts, expected) {
			t.Errorf("%s: stored %v, expected %v", name, counts, expected)
		}
	}
}

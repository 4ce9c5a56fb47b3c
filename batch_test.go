package hookwell_test

import (
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/go-hookwell/hookwell"
	"github.com/go-hookwell/hookwell/hookwelltest"
)

func newBatchSource(t *testing.T, batch, id string) *hookwell.Source {
	return hookwelltest.NewSource(t, hookwell.SourceConfig{Custom: &hookwell.Scheme{Signature: "header.X-Signature", Batch: batch, ID: id, Type: "item.kind"}})
}

func TestBatchIsSplitIntoEvents(t *testing.T) {
	for _, c := range []struct{ batch, before, after string }{
		{"@this", "\n [ ", " ]\r\n"},
		{"events", `{"account":"é", "events": [`, `], "last": true}`},
		{"body.data.events", ` {"data":{"events":[`, `]}}`},
	} {
		source, keys := newBatchSource(t, c.batch, "item.id"), keyStore{}
		buildItem := func(id string) string { return `{ "id":"` + id + `", "kind":"k` + id + `", "n":1.0 }` }
		var got, expected []string
		for _, items := range []string{buildItem("a") + ",\n" + buildItem("b"), buildItem("b") + "," + buildItem("c"), buildItem("c")} {
			for _, added := range keys.addEvent(t, source, hookwell.Event{Body: []byte(c.before + items + c.after)}) {
				got = append(got, added.ID, added.Type, string(added.Body))
			}
		}
		for _, id := range []string{"a", "b", "c"} {
			expected = append(expected, id, "k"+id, c.before+buildItem(id)+c.after)
		}
		if !slices.Equal(got, expected) {
			t.Errorf("got %q, expected %q", got, expected)
		}
	}
}

func TestUnsplittableBatchIsOneEvent(t *testing.T) {
	buildEvents := func(n int) string { return `"events":[` + strings.Repeat(`{"id":1},`, n) + `{"id":2}]}` }
	for name, c := range map[string]struct{ id, body string }{
		"broken JSON":           {"item.id", `{"events":[{"id":1},{"id":2},`},
		"no items":              {"item.id", `{"events":[]}`},
		"too buildEvents items": {"item.id", "{" + buildEvents(10_000)},
		"a large envelope":      {"item.id", `{"pad":"` + strings.Repeat("x", 500_000) + `",` + buildEvents(5000)},
	} {
		added := keyStore{}.addEvent(t, newBatchSource(t, "events", c.id), hookwell.Event{Body: []byte(c.body)})
		if len(added) != 1 || string(added[0].Body) != c.body {
			t.Errorf("%s: got %d items", name, len(added))
		}
	}
}

func listTypes(items []hookwell.Item) (types []string) {
	for _, item := range items {
		types = append(types, item.Type)
	}
	return types
}

func TestBatchItemsWithoutOwnIDAreSplit(t *testing.T) {
	form := http.Header{"Content-Type": {"application/x-www-form-urlencoded"}}
	const list = `[{"kind":"a"},{"kind":"b"},{"kind":"a"}]`
	for name, c := range map[string]struct {
		batch, id, body string
		header          http.Header
		resentCount     int // of items that a resend stores again
	}{
		"no ID field":      {"@this", "", list, nil, 3},
		"one item with ID": {"@this", "item.id", strings.Replace(list, "{", `{"id":1,`, 1), nil, 2},
		"envelope ID":      {"events", "body.id", `{"id":1,"events":` + list + `}`, nil, 0},
		"fallback ID":      {"events", "item.id|body.id", `{"id":1,"events":` + list + `}`, nil, 0},
		"ID after a BOM":   {"events", "body.id", "\uFEFF" + `{"id":1,"events":` + list + `}`, nil, 0},
		"JSON lines":       {"@lines", "", "\uFEFF{\"kind\":\"a\"}\r\n{\"kind\":\"b\"}\r\n{\"kind\":\"a\"}\r\n", nil, 3},
		"payload field":    {"@this", "", "payload=" + url.QueryEscape(list), form, 3},
		"form field":       {"form.events", "form.id", "id=1&events=" + url.QueryEscape(list), form, 0},
	} {
		source, stored := newBatchSource(t, c.batch, c.id), keyStore{}
		e := hookwell.Event{Header: c.header, Body: []byte(c.body)}
		items := stored.addEvent(t, source, e)
		if types := listTypes(items); !slices.Equal(types, []string{"a", "b", "a"}) {
			t.Errorf("%s: got types %q", name, types)
		}
		for _, item := range items {
			if data, err := item.JSON(); err != nil || strings.Count(string(data), "kind") != 1 {
				t.Errorf("%s: an item's JSON is %s, %v", name, data, err)
			}
		}
		if count := len(stored.addEvent(t, source, e)); count != c.resentCount {
			t.Errorf("%s: a resend stored %d items, expected %d", name, count, c.resentCount)
		}
	}
}

func TestBatchPastLimitsIsSplitByType(t *testing.T) {
	const pair = `{"id":1,"kind":"a"},{"id":2,"kind":"b"}`
	for name, c := range map[string]struct{ paddingSize, pairCount int }{"item count": {0, 5001}, "envelope size": {500_000, 50}} {
		data := fmt.Appendf(nil, `{"id":7,"padding":"%s","events":[%s]}`, strings.Repeat("x", c.paddingSize), strings.Repeat(pair+",", c.pairCount-1)+pair)
		source, stored := newBatchSource(t, "events", "item.id|body.id"), keyStore{}
		items := stored.addEvent(t, source, hookwell.Event{Body: data})
		if types := listTypes(items); !slices.Equal(types, []string{"a", "b"}) {
			t.Fatalf("%s: got %d items", name, len(types))
		}
		for _, item := range items {
			kinds := gjson.GetBytes(item.Body, "events.#.kind").Array()
			if len(kinds) != c.pairCount || slices.ContainsFunc(kinds, func(kind gjson.Result) bool { return kind.Str != item.Type }) {
				t.Errorf("%s: type %s has %d elements, or one of another type", name, item.Type, len(kinds))
			}
		}
		if resent := stored.addEvent(t, source, hookwell.Event{Body: data}); resent != nil {
			t.Errorf("%s: a resend stored %d items", name, len(resent))
		}
	}
}

func TestBatchWithTooManyTypesIsRejected(t *testing.T) {
	data := []byte(`[{}`)
	for i := range 10_000 {
		data = fmt.Appendf(data, `,{"kind":%d}`, i)
	}
	source := newBatchSource(t, "@this", "")
	request := hookwelltest.Request(t, source, "/", hookwell.Event{Body: append(data, ']')})
	if response := assertRejected(t, source, request, hookwell.ReasonBodyTooLarge); response.Code != http.StatusRequestEntityTooLarge {
		t.Errorf("got status %d", response.Code)
	}
}

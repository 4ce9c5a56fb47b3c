package catalog_test

import (
	"errors"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"
	"pgregory.net/rapid"

	"github.com/go-hookwell/hookwell"
	"github.com/go-hookwell/hookwell/internal/scheme"
)

// seedCount is the number of generated cases for each scheme and discriminating field.
const seedCount = 4

// generateValuePair returns two different values.
func generateValuePair(seed int) []string {
	return rapid.SliceOfNDistinct(rapid.StringMatching(`[a-z][a-zA-Z0-9_é]{0,12}`), 2, 2, rapid.ID).Example(seed)
}

// isStoredAsNew verifies w and stores it. It returns the error of a rejected request.
func isStoredAsNew(p *provider, r *receiver, w testRequest) (bool, error) {
	e, err := w.verifyWith(p.source)
	if err != nil {
		return false, err
	}
	return r.inbox.Receive(p.t.Context(), p.source, e)
}

// splitFieldNames returns the alternatives and parts of a field.
func splitFieldNames(field string) []string {
	return strings.FieldsFunc(field, func(r rune) bool { return strings.ContainsRune("|+?", r) })
}

// buildEvent returns the scheme's sample event with one discriminating input set to value.
func buildEvent(p *provider, id, input, value string) hookwell.Event {
	e := p.sender.Sample(id, "")
	itemPrefix := p.def.Batch + ".0."
	if p.def.Batch == "@this" || p.def.Batch == scheme.Lines {
		itemPrefix = "0."
	}
	switch {
	case input == scheme.DiscriminatorType:
		return p.sender.Sample(id, value+"."+value)
	case input != scheme.DiscriminatorBody:
	case scheme.IsForm(e.Header):
		input = "form.added"
	case gjson.ParseBytes(e.Body).IsArray():
		input = "item.added"
	default:
		input = "body.added"
	}
	switch location, name, _ := strings.Cut(splitFieldNames(input)[0], "."); location {
	case "header":
		e.Header.Set(name, value)
	case "query":
		e.Query = url.Values{name: {value}}.Encode()
	case "form":
		form := must(url.ParseQuery(string(e.Body)))
		form.Set(name, value)
		e.Body = []byte(form.Encode())
	case "item":
		e.Body = must(sjson.SetBytes(e.Body, itemPrefix+name, value))
	default:
		e.Body = must(sjson.SetBytes(e.Body, name, value))
	}
	return e
}

func TestDiscriminatorSeparatesEventsButNotRetries(t *testing.T) {
	forEachScheme(t, func(t *testing.T, p *provider) {
		if p.def.UnstableID || p.sender.Sample("1", "").ID == "" {
			t.Skip("the scheme's sample has no ID to deduplicate on")
		}
		receiver := p.newReceiver()
		for index, input := range p.def.Discriminator {
			for seed := range seedCount {
				id := strconv.Itoa(1000*(index+1) + seed)
				var events []hookwell.Event
				for _, value := range generateValuePair(seed) {
					events = append(events, buildEvent(p, id, input, value))
				}
				if events[0].ID == "" {
					continue // the type determines where the ID is, as for X
				}
				for _, expected := range []bool{true, false} {
					for i, e := range events {
						isNew, err := isStoredAsNew(p, receiver, p.signEvent(e))
						if refusal, ok := errors.AsType[*hookwell.Refusal](err); ok && refusal.Reason == hookwell.ReasonWrongAccount {
							continue // the source's options pin this field to one value
						}
						if err != nil || isNew != expected {
							t.Fatalf("%s, event %d: isNew is %v, expected %v; error %v; body %s", input, i, isNew, expected, err, e.Body)
						}
					}
					p.clock.Advance(time.Minute) // the second pass signs each event again
				}
			}
		}
		retried := p.sender.Sample("1", "")
		for _, expected := range []bool{true, false} {
			if isNew, err := isStoredAsNew(p, receiver, p.signEvent(retried)); err != nil || isNew != expected {
				t.Fatalf("sample: isNew is %v, expected %v; error %v", isNew, expected, err)
			}
			p.clock.Advance(time.Minute)
		}
	})
}

// listKeyHeaders returns the headers that are inputs of the ID key's hash.
func listKeyHeaders(d scheme.Def) (names []string) {
	inputs := append([]string{d.ID}, d.Identity...)
	if slices.Contains(d.Identity, "type") {
		inputs = append(inputs, d.Type)
	}
	for _, field := range splitFieldNames(strings.Join(inputs, "|")) {
		if name, ok := strings.CutPrefix(field, "header."); ok {
			names = append(names, http.CanonicalHeaderKey(name))
		}
	}
	return names
}

// listUnsignedEdits returns copies of w that each differ in one header or in the query.
func listUnsignedEdits(w testRequest, excludedHeaders []string, value string) map[string]testRequest {
	edits := map[string]testRequest{
		"gzip":      w.withHeader("Content-Encoding", "gzip"),
		"charset":   w.withHeader("Content-Type", w.header.Get("Content-Type")+"; charset=utf-16"),
		"multipart": w.withHeader("Content-Type", "multipart/form-data; boundary=b"),
		"form":      w.withHeader("Content-Type", scheme.FormType),
	}
	for _, name := range append(slices.Collect(maps.Keys(w.header)), "X-Added") {
		if !slices.Contains(excludedHeaders, name) {
			edits[name] = w.withHeader(name, value)
		}
	}
	w.query = strings.TrimPrefix(w.query+"&added="+url.QueryEscape(value), "&")
	edits["query"] = w
	return edits
}

func TestReplayWithEditedUnsignedContentIsDuplicate(t *testing.T) {
	forEachScheme(t, func(t *testing.T, p *provider) {
		receiver := p.newReceiver()
		for seed := range seedCount {
			original := p.signSample(strconv.Itoa(1000 + seed))
			receiver.assertAccepted(original)
			if must(isStoredAsNew(p, receiver, original)) {
				t.Skip("with neither an ID nor a signed time, every request is a new event")
			}
			// These make a new event in 0.1.0 too, unless it deduplicated on the signed time.
			excludedHeaders := listKeyHeaders(p.def)
			if p.def.IDAdded && !must(original.verifyWith(p.source)).Time.IsZero() {
				excludedHeaders = nil
			}
			for name, edited := range listUnsignedEdits(original, excludedHeaders, generateValuePair(seed)[0]) {
				// An edit of signed content is rejected, and so is not new either.
				if isNew, _ := isStoredAsNew(p, receiver, edited); isNew {
					t.Errorf("editing %s made a new event", name)
				}
			}
		}
	})
}

func TestEveryBatchSchemeSplitsMixedTypes(t *testing.T) {
	forEachScheme(t, func(t *testing.T, p *provider) {
		first, second := p.sender.Sample("1", "a.first"), p.sender.Sample("2", "b.second")
		path := strings.Replace(p.def.Batch, scheme.Lines, "@this", 1)
		if !strings.Contains(p.def.Type, "item.") || !gjson.GetBytes(first.Body, path).IsArray() {
			t.Skip("the scheme's sample is not a batch of typed items")
		}
		element := gjson.GetBytes(first.Body, path).Get("0").Raw
		batch := strings.Replace(string(first.Body), element, element+","+gjson.GetBytes(second.Body, path).Get("0").Raw, 1)
		receiver := p.newReceiver()
		receiver.assertAccepted(p.signBody(batch))
		if events := receiver.assertHandled(2); events[0].Type != "a.first" || events[1].Type != "b.second" {
			t.Errorf("got types %q and %q", events[0].Type, events[1].Type)
		}
	})
}

package admin_test

import (
	"bufio"
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/go-hookwell/hookwell"
	"github.com/go-hookwell/hookwell/internal/testutil/inboxtest"
	"github.com/go-hookwell/hookwell/ops"
)

func newNumberedEvents(n int) []hookwell.Event {
	events := make([]hookwell.Event, n)
	for i := range events {
		events[i] = hookwell.Event{ID: fmt.Sprint("evt_", i), Type: "invoice.paid"}
	}
	return events
}

func collectEventIDs(page ops.Page) (all []string) {
	for _, e := range page.Events {
		all = append(all, e.EventID)
	}
	return all
}

func TestCursorIsStableDuringIntake(t *testing.T) {
	f := newFixture(t)
	f.receiveAndDrain(newNumberedEvents(5)...)
	var got []string
	for cursor := ""; ; {
		page := fetchJSON[ops.Page](f, "GET /api/events?limit=2&cursor="+cursor)
		got = append(got, collectEventIDs(page)...)
		if cursor = page.Next; cursor == "" {
			break
		}
		f.receiveAndDrain(hookwell.Event{})
	}
	if expected := []string{"evt_4", "evt_3", "evt_2", "evt_1", "evt_0"}; !slices.Equal(got, expected) {
		t.Errorf("listed %v", got)
	}
}

func TestFilters(t *testing.T) {
	f := newFixture(t)
	f.receiveAndDrain(hookwell.Event{Body: []byte(`{"id":"a,1","type":"invoice.paid","name":"Zoë & co"}`)})
	f.Clock.Advance(time.Hour)
	f.handlerSucceeds.Store(true)
	f.receiveAndDrain(hookwell.Event{ID: "b", Type: "charge.failed"})
	between := url.QueryEscape(f.Clock.Now().Add(-time.Minute).Format(time.RFC3339))
	for query, expected := range map[string]string{
		"":                                    "b a,1",
		"source=payments":                     "b a,1",
		"source=other":                        "",
		"destination=billing&state=dead":      "a,1",
		"type=invoice.*":                      "a,1",
		"state=done":                          "b",
		"id=a,1":                              "a,1",
		"id=a,1&id=b":                         "b a,1",
		"since=" + between:                    "b",
		"until=" + between:                    "a,1",
		"text=" + url.QueryEscape("Zoë & co"): "a,1",
	} {
		if got := strings.Join(collectEventIDs(fetchJSON[ops.Page](f, "GET /api/events?"+query)), " "); got != expected {
			t.Errorf("%s: listed %q, expected %q", query, got, expected)
		}
		if got := fetchJSON[ops.Count](f, "GET /api/count?"+query).Events; got != len(strings.Fields(expected)) {
			t.Errorf("%s: counted %d", query, got)
		}
	}
}

func TestDownloadPreservesBytesAndSignature(t *testing.T) {
	f := newFixture(t)
	body := []byte("{\"id\":\"a/b?c\",\"html\":\"<script>\xff\"}\r\n")
	f.receiveAndDrain(hookwell.Event{Body: body, Header: http.Header{"Content-Type": {"text/html"}}})
	path := "GET /api/events/" + url.PathEscape("a/b?c")

	d := fetchJSON[ops.Detail](f, path)
	if !bytes.Equal(d.Body, body) || d.State != ops.Dead || !strings.Contains(d.Deliveries[0].Attempts[0].Error, "ledger is locked") {
		t.Errorf("%+v", d)
	}
	if d := fetchJSON[ops.Detail](f, path+"?omit_body=true"); len(d.Body) > 0 {
		t.Error("the body was not omitted")
	}
	response := f.sendAuthenticated(path + "/body")
	if response.text != string(body) || response.Header.Get("Content-Type") != "application/octet-stream" || !strings.HasPrefix(response.Header.Get("Content-Disposition"), "attachment") {
		t.Errorf("body %q, headers %v", response.text, response.Header)
	}

	request, err := http.ReadRequest(bufio.NewReader(strings.NewReader(f.sendAuthenticated(path + "/request").text)))
	inboxtest.RequireNoError(t, err)
	sent, err := io.ReadAll(request.Body)
	inboxtest.RequireNoError(t, err)
	if _, err := f.Source.Verify(request, sent); err != nil {
		t.Errorf("the downloaded request: %v", err)
	}
}

func TestFormBodyAsJSON(t *testing.T) {
	f := newFixture(t)
	f.receiveAndDrain(hookwell.Event{Body: []byte("payload=%7B%22n%22%3A1%7D"), Header: http.Header{"Content-Type": {"application/x-www-form-urlencoded"}}})
	id := fetchJSON[ops.Page](f, "GET /api/events").Events[0].ID
	if got := f.sendAuthenticated("GET /api/events/" + id + "/body?as_json=true").text; got != `{"n":1}` {
		t.Errorf("got %s", got)
	}
}

type progress struct {
	ops.Result
	Finished bool
}

func TestReplayRespectsUpToAndStreamsProgress(t *testing.T) {
	const dead = 300
	f := newFixture(t)
	f.receiveAndDrain(newNumberedEvents(dead)...)
	count := fetchJSON[ops.Count](f, "GET /api/count?state=dead")
	f.receiveAndDrain(hookwell.Event{ID: "later"})

	var lines []progress
	for line := range strings.Lines(f.sendAuthenticated("POST /api/replay?state=dead&up_to="+count.Newest, "Accept", "application/x-ndjson, */*").text) {
		var p progress
		inboxtest.RequireNoError(t, json.Unmarshal([]byte(line), &p))
		lines = append(lines, p)
	}
	if first, last := lines[0], lines[len(lines)-1]; count.Events != dead || first.Finished || first.Matched >= dead || !last.Finished || last.Changed != dead {
		t.Errorf("counted %d, then %+v", count.Events, lines)
	}
	f.handlerSucceeds.Store(true)
	f.receiveAndDrain()
	if f.countEvents(ops.Done) != dead || f.countEvents(ops.Dead) != 1 {
		t.Errorf("%d done and %d dead", f.countEvents(ops.Done), f.countEvents(ops.Dead))
	}
	if p := fetchJSON[progress](f, "POST /api/replay?id=evt_0"); p.Changed != 0 {
		t.Errorf("a done delivery was replayed without include_done: %+v", p)
	}
	if p := fetchJSON[progress](f, "POST /api/replay?id=evt_0&include_done=true"); p.Changed != 1 {
		t.Errorf("a done delivery was not replayed with include_done: %+v", p)
	}
}

func TestRejectsInvalidRequests(t *testing.T) {
	f := newFixture(t)
	f.receiveAndDrain(newNumberedEvents(1)...)
	for line, expected := range map[string]string{
		"GET /api/events?state=deceased":              "422 dead",
		"GET /api/events?limit=5000":                  "422 1000",
		"GET /api/events?since=yesterday":             "422 since",
		"GET /api/events?cursor=nonsense":             "422 not a cursor",
		"GET /api/events/absent":                      "404 no event",
		"GET /api/events/absent/body":                 "404 no event",
		"GET /api/activity?minutes=99999999":          "422 43200",
		"POST /api/destinations/biling/pause":         "404 billing",
		"POST /api/discard?destination=biling":        "404 billing",
		"POST /api/discard":                           "422 all=true",
		"POST /api/discard?source=payments&tipe=ping": "422 tipe",
		"GET /api/events?state=done&state=dead":       "422 more than once",
		"POST /api/discard?state=dead&state=done":     "422 more than once",
		"POST /api/discard?source=payments&id=":       "422 id is empty",
		"POST /api/discard?source=payments&type=%zz":  "422 malformed",
		"POST /api/discard?source=payments type=ping": "422 no body",
	} {
		statusCode, text, _ := strings.Cut(expected, " ")
		if response := f.sendAuthenticated(line); fmt.Sprint(response.StatusCode) != statusCode || !strings.Contains(response.text, text) || response.Header.Get("Content-Type") != "application/problem+json" {
			t.Errorf("%s: %d %s, expected %s", line, response.StatusCode, response.text, expected)
		}
	}
	if f.countEvents(ops.Dead) != 1 {
		t.Error("the event was changed")
	}
	f.store.Close()
	if response := f.sendAuthenticated("GET /api/status"); response.StatusCode != http.StatusServiceUnavailable {
		t.Errorf("with no store: %d %s", response.StatusCode, response.text)
	}
}

func TestActionRejectsChunkedBody(t *testing.T) {
	f := newFixture(t)
	f.receiveAndDrain(newNumberedEvents(1)...)
	postChunked := func(body string) int {
		request, err := http.NewRequestWithContext(t.Context(), http.MethodPost, f.url+"/api/discard?source=payments", io.MultiReader(strings.NewReader(body)))
		inboxtest.RequireNoError(t, err)
		request.TransferEncoding = []string{"chunked"}
		request.Header.Set("Authorization", "Bearer "+f.token)
		response, err := http.DefaultClient.Do(request)
		inboxtest.RequireNoError(t, err)
		inboxtest.RequireNoError(t, response.Body.Close())
		return response.StatusCode
	}
	if statusCode := postChunked(`{"type":"ping"}`); statusCode != http.StatusUnprocessableEntity || f.countEvents(ops.Dead) != 1 {
		t.Errorf("with a filter in the body: status %d, %d dead events", statusCode, f.countEvents(ops.Dead))
	}
	if statusCode := postChunked(""); statusCode != http.StatusOK || f.countEvents(ops.Dead) != 0 {
		t.Errorf("with an empty body: status %d, %d dead events", statusCode, f.countEvents(ops.Dead))
	}
}

func TestDryRunCountsDeliveriesByDestination(t *testing.T) {
	f := newFixture(t)
	f.receiveAndDrain(newNumberedEvents(2)...)
	planned := fetchJSON[progress](f, "POST /api/discard?destination=billing&dry_run=true")
	if planned.Deliveries["billing"] != 2 || f.countEvents(ops.Dead) != 2 {
		t.Errorf("dry run: %+v, %d dead events", planned, f.countEvents(ops.Dead))
	}
	f.receiveAndDrain(hookwell.Event{ID: "later"})
	if result := fetchJSON[progress](f, "POST /api/discard?destination=billing&up_to="+planned.Newest); result.Deliveries["billing"] != 2 || f.countEvents(ops.Dead) != 1 {
		t.Errorf("discard: %+v, %d dead events", result, f.countEvents(ops.Dead))
	}
	document := f.sendAuthenticated("GET /api/openapi.json").text
	for _, name := range []string{"destination", "dry_run", "deliveries", "destinations", "wait_reason"} {
		if !strings.Contains(document, `"`+name+`"`) {
			t.Errorf("the OpenAPI document lacks %q", name)
		}
	}
}

func TestEventShowsPath(t *testing.T) {
	f := newFixture(t)
	_, err := f.Receive(t.Context(), f.Source, hookwell.Event{ID: "a", Method: http.MethodPut, Path: "/b%2Fc/d", Query: "q=1"})
	inboxtest.RequireNoError(t, err)
	if path := fetchJSON[ops.Detail](f, "GET /api/events/a").Path; path != "/b%2Fc/d" {
		t.Errorf("path is %q", path)
	}
	if request := f.sendAuthenticated("GET /api/events/a/request").text; !strings.HasPrefix(request, "PUT /webhooks/payments/b%2Fc/d?q=1 ") {
		t.Errorf("request is %q", request)
	}
}

func TestPauseAndResume(t *testing.T) {
	f := newFixture(t)
	f.handlerSucceeds.Store(true)
	f.receiveAndDrain(hookwell.Event{})
	f.sendAuthenticated("POST /api/destinations/billing/pause")
	f.receiveAndDrain(newNumberedEvents(2)...)
	if d := fetchJSON[ops.Status](f, "GET /api/status").Destinations[0]; !d.Paused || d.Backlog.N != 2 {
		t.Errorf("paused: %+v", d)
	}
	f.sendAuthenticated("POST /api/destinations/billing/resume")
	f.receiveAndDrain()
	if total := fetchJSON[ops.Activity](f, "GET /api/activity").Total; total.Accepted != 3 || total.Done != 3 {
		t.Errorf("resumed: %+v", total)
	}
}

package storetest

import (
	"bytes"
	"compress/gzip"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/go-hookwell/hookwell"
	"github.com/go-hookwell/hookwell/inbox"
	"github.com/go-hookwell/hookwell/internal/testutil/inboxtest"
	"github.com/go-hookwell/hookwell/ops"
)

// sourceFixture is an inbox on the suite's store with one source of any scheme.
type sourceFixture struct {
	*inboxtest.Fixture
	s *suite
}

func (s *suite) newSourceFixture(source hookwell.SourceConfig, destinations ...inbox.Destination) *sourceFixture {
	s.t.Helper()
	return &sourceFixture{inboxtest.New(s.t, s.newInboxConfig(source, destinations)), s}
}

// postWithReplays signs e once. It sends the request twice, then with each of several
// other values of the unsigned Content-Type and Content-Encoding, and runs the deliveries.
func (f *sourceFixture) postWithReplays(e hookwell.Event) {
	f.s.t.Helper()
	signed := f.NewRequest(e)
	data, err := io.ReadAll(signed.Body)
	f.s.requireNoError(err)
	for i, header := range []http.Header{
		nil, nil, {"Content-Encoding": nil}, {"Content-Encoding": {"deflate"}}, {"Content-Type": {"text/plain"}},
		{"Content-Type": {signed.Header.Get("Content-Type") + "; charset=utf-16"}},
	} {
		request, response := signed.Clone(f.s.t.Context()), httptest.NewRecorder()
		request.Body = io.NopCloser(bytes.NewReader(data))
		for name, values := range header {
			request.Header[name] = values
		}
		// Mailgun's signature is in the form, so it does not verify under another Content-Type.
		if f.ServeHTTP(response, request); i < 2 || response.Code != http.StatusUnauthorized {
			assertEqual(f.s, "status class", response.Code/100, 2)
		}
	}
	f.Drain()
}

func newEncodedEvent(contentType, data string, compressed bool) hookwell.Event {
	e := hookwell.Event{Header: http.Header{"Content-Type": {contentType}}, Body: []byte(data)}
	if compressed {
		var buffer bytes.Buffer
		writer := gzip.NewWriter(&buffer)
		_, _ = writer.Write(e.Body) // a bytes.Buffer never fails
		_ = writer.Close()
		e.Header.Set("Content-Encoding", "gzip")
		e.Body = buffer.Bytes()
	}
	return e
}

func isPaid(e inbox.Event) (bool, error) {
	data, err := e.JSON()
	return gjson.GetBytes(data, "status").Str == "paid", err
}

// collectField returns the values at a gjson path in all events that handler received, sorted.
func (handler *recordingHandler) collectField(s *suite, path string) (values []string) {
	for _, e := range handler.calls {
		data, err := e.JSON()
		s.requireNoError(err)
		for _, value := range gjson.GetBytes(data, path).Array() {
			values = append(values, value.String())
		}
	}
	slices.Sort(values)
	return values
}

func (s *suite) InboxReadsFieldsOfEncodedBodies() {
	const formType = "application/x-www-form-urlencoded"
	var handler recordingHandler
	f := s.newSourceFixture(
		hookwell.SourceConfig{Custom: &hookwell.Scheme{Signature: "header.X-Signature", ID: "body.id|body.txn"}},
		inbox.Destination{When: isPaid, Handler: handler.handle})
	for id, e := range map[string]hookwell.Event{
		"gzip": newEncodedEvent("application/json", `{"id":"gzip","status":"paid"}`, true),
		"bom":  newEncodedEvent("application/json", "\uFEFF"+`{"id":"bom","status":"paid"}`, false),
		"t2":   newEncodedEvent(formType, "txn=t2&status=paid&name=a;b", false),
		"é1":   newEncodedEvent(formType+"; charset=iso-8859-1", "txn=%E91&status=paid", false),
		"é2":   newEncodedEvent("application/json; charset=iso-8859-1", "{\"id\":\"\xe92\",\"status\":\"paid\"}", false),
	} {
		f.postWithReplays(e)
		assertEqual(s, "deliveries of "+id, len(handler.calls), 1)
		assertEqual(s, "delivered body", handler.calls[0].Body, e.Body)
		assertEqual(s, "delivered ID", handler.takeIDs(), []string{id})
	}
	f.postWithReplays(newEncodedEvent("application/json", `{"id":"gzip","status":"paid","attempt":2}`, false))
	assertEqual(s, "stored events", len(f.Events()), 5)
}

func (s *suite) InboxReadsFieldsOfMailgunMultipartForm() {
	var handler recordingHandler
	f := s.newSourceFixture(hookwell.SourceConfig{Scheme: "mailgun", ID: "body.id"}, inbox.Destination{When: isPaid, Handler: handler.handle})
	const part = "--b\r\nContent-Disposition: form-data; "
	e := newEncodedEvent("multipart/form-data; boundary=b",
		part+"name=id\r\n\r\nm1\r\n"+part+"name=status\r\n\r\npaid\r\n"+part+"name=attachment-1; filename=a.pdf\r\n\r\n\x00\xff\r\n--b--\r\n", false)
	f.postWithReplays(e)
	f.Post(f.Source, e) // signed with a new token
	assertEqual(s, "attachment", handler.collectField(s, "attachment-1.filename"), []string{"a.pdf"})
	assertEqual(s, "delivered IDs", handler.takeIDs(), []string{"m1"})
	assertEqual(s, "stored events", len(f.Events()), 1)
}

func (s *suite) InboxMarksUndecodableBodyDeadWhereFilterNeedsFields() {
	var filtered, unfiltered recordingHandler
	f := s.newSourceFixture(hookwell.SourceConfig{Scheme: "standard", MaxBody: 1000},
		inbox.Destination{When: isPaid, Handler: filtered.handle}, inbox.Destination{Name: "archive", Handler: unfiltered.handle})
	e := newEncodedEvent("application/json", `{"status":"paid"}`+strings.Repeat(" ", 1000), true)
	e.ID = "large"
	f.postWithReplays(e)
	assertEqual(s, "filtered deliveries", filtered.takeIDs(), nil)
	assertEqual(s, "unfiltered deliveries", unfiltered.takeIDs(), []string{"large"})
	assertEqual(s, "a dead delivery names the limit", slices.ContainsFunc(f.Event("large").Deliveries, func(d ops.Delivery) bool {
		return d.State == ops.Dead && strings.Contains(d.RoutingError, "1000 bytes")
	}), true)
}

func (s *suite) InboxRoutesEachItemOfHubSpotBatch() {
	var contacts, creations recordingHandler
	f := s.newSourceFixture(hookwell.SourceConfig{Scheme: "hubspot"},
		inbox.Destination{Types: []string{"contact.*"}, Handler: contacts.handle},
		inbox.Destination{Name: "creations", Types: []string{"*.creation"}, Handler: creations.handle})
	f.postWithReplays(hookwell.Event{Body: []byte(`[{"subscriptionType":"contact.creation"},{"subscriptionType":"contact.propertyChange"},{"subscriptionType":"contact.creation"}]`)})
	assertEqual(s, "contact types", contacts.collectField(s, "#.subscriptionType"), []string{"contact.creation", "contact.creation", "contact.propertyChange"})
	assertEqual(s, "creation types", creations.collectField(s, "#.subscriptionType"), []string{"contact.creation", "contact.creation"})
}

func (s *suite) InboxRoutesSendGridItemWithoutID() {
	var opens, bounces recordingHandler
	f := s.newSourceFixture(hookwell.SourceConfig{Scheme: "sendgrid"},
		inbox.Destination{Types: []string{"open"}, Handler: opens.handle},
		inbox.Destination{Name: "bounces", Types: []string{"bounce"}, Handler: bounces.handle})
	for _, encoding := range []struct {
		name, prefix string
		compressed   bool
	}{{"plain", "", false}, {"bom", "\uFEFF", false}, {"gzip", "", true}} {
		batch := strings.ReplaceAll(`[{"sg_event_id":"@a","event":"open"},{"event":"bounce"},{"sg_event_id":"@b","event":"open"}]`, "@", encoding.name)
		f.postWithReplays(newEncodedEvent("application/json", encoding.prefix+batch, encoding.compressed))
		f.postWithReplays(hookwell.Event{Body: []byte(`[{"sg_event_id":"` + encoding.name + `b","event":"open"}]`)})
		assertEqual(s, "Content-Encoding of an item", opens.calls[0].Header.Get("Content-Encoding"), "")
		assertEqual(s, "opens", sortIDs(opens.takeIDs()), []string{encoding.name + "a", encoding.name + "b"})
		assertEqual(s, "bounces", bounces.takeIDs(), []string{""})
	}
	assertEqual(s, "stored events", len(f.Events()), 9)
}

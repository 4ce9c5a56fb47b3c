package catalog_test

import (
	"crypto/sha256"
	"fmt"
	"net/http"
	"slices"
	"testing"
	"time"

	"github.com/go-hookwell/hookwell"
)

// assertMethodsAccepted checks that a request with each of methods is stored. A GET has no body.
func assertMethodsAccepted(t *testing.T, schemeLabel string, methods ...string) {
	t.Helper()
	p := newProvider(t, schemeLabel)
	receiver := p.newReceiver()
	for _, method := range methods {
		event := p.sender.Sample("", "")
		if event.Method = method; method == http.MethodGet {
			event.Body = nil
		}
		receiver.assertAccepted(p.signEvent(event))
	}
	receiver.assertHandled(len(methods))
}

// assertReplayKey checks that request is looked up under the key that version 0.1.0
// stored for a request with a signed time and no ID.
func assertReplayKey(t *testing.T, p *provider, request testRequest, signedTime, signedContent string) {
	t.Helper()
	var input []byte
	for _, part := range []string{p.source.Name(), "replay", computeBodyDigest(request.body), signedTime, computeBodyDigest(signedContent)} {
		input = append(append(input, byte(len(part))), part...)
	}
	for _, item := range p.source.Items(must(request.verifyWith(p.source))) {
		if !slices.ContainsFunc(item.Keys, func(key hookwell.Key) bool { return key.Sum == sha256.Sum256(input) }) {
			t.Errorf("%s: item %s is not looked up under the replay key of version 0.1.0", p.label, item.Body)
		}
	}
}

// Each body has one ID, and is sent with two values for its verb.
func TestStoresEventsThatDifferOnlyInDiscriminator(t *testing.T) {
	if testing.Short() {
		t.Skip("this is slow under the race detector")
	}
	for schemeLabel, bodies := range map[string][]string{
		"auth0":          {`{"log_id":"1","data":{"type":%q}}`},
		"azure-devops":   {`{"id":"1","eventType":%q}`},
		"bitbucket":      {`{"push":%q}`},
		"box":            {`{"id":"1","trigger":%q}`, `{"id":"1","webhook":{"id":%q}}`},
		"calendly":       {`{"created_at":%q,"payload":{"uri":"1"}}`},
		"chargebee":      {`{"id":"1","event_type":%q}`, `{"id":"1","occurred_at":%q}`},
		"circleci":       {`{"id":"1","type":%q}`, `{"id":"1","webhook":{"id":%q}}`},
		"discord":        {`{"id":"1","type":2,"application_id":%q}`},
		"discord/events": {`{"type":1,"event":{"timestamp":%q,"data":{"id":"1"}}}`, `{"type":1,"event":{"timestamp":"1","type":%q}}`},
		"elevenlabs":     {`{"type":%q,"event_timestamp":1,"data":{"conversation_id":"1"}}`},
		"eventgrid":      {`{"specversion":"1.0","id":"1","data":{"name":%q}}`},
		"flutterwave":    {`{"event":"charge.completed","data":{"id":1,"status":%q}}`},
		"gitea":          {`{"after":%q}`},
		"jira":           {`{"timestamp":1,"webhookEvent":%q}`, `{"timestamp":1,"issue":{"self":%q}}`},
		"mailchimp":      {`type=%s&fired_at=1&data[id]=1`},
		"mux":            {`{"id":"1","type":%q}`, `{"id":"1","environment":{"id":%q}}`},
		"okta":           {`{"source":%q,"data":{"events":[{"uuid":"1"}]}}`},
		"paddle":         {`{"event_id":"1","event_type":%q}`},
		"pagerduty":      {`{"event":{"id":"1","event_type":%q}}`},
		"postmark":       {`{"RecordType":"Delivery","Recipient":%q}`},
		"recurly":        {`{"id":%q}`, `{"id":"1","site_id":%q}`},
		"revenuecat":     {`{"event":{"id":"1","type":%q}}`, `{"event":{"id":"1","app_id":%q}}`},
		"revolut":        {`{"event":"TransactionStateChanged","timestamp":%q,"data":{"id":"1"}}`},
		"sanity":         {`{"_rev":%q}`},
		"sendgrid":       {`[{"sg_event_id":"1","sg_message_id":%q}]`, `[{"sg_event_id":"1","timestamp":%q}]`},
		"slack":          {`{"event_id":"1","api_app_id":%q}`, `{"event_id":"1","team_id":%q}`, `{"event_id":"1","event":{"type":%q}}`},
		"square":         {`{"event_id":"1","type":%q}`, `{"event_id":"1","merchant_id":%q}`},
		"telegram":       {`{"update_id":1,"poll_answer":{"poll_id":%q}}`},
		"telnyx":         {`{"data":{"id":"1","event_type":%q}}`},
		"trello":         {`{"action":{"id":"1","type":%q}}`, `{"action":{"id":"1"},"webhook":{"id":%q}}`},
		"twitch":         {`{"subscription":{"id":%q},"event":{}}`},
		"vercel":         {`{"id":"1","type":%q}`, `{"id":"1","payload":{"team":{"id":%q}}}`},
		"webflow":        {`{"payload":{"id":"1","submittedAt":%q}}`},
		"wise":           {`{"subscription_id":"01234567-89ab-cdef-0123-456789abcdef","data":{"occurred_at":%q}}`},
		"workos":         {`{"id":"1","event":%q}`},
		"zendesk":        {`{"id":"1","zendesk_event_version":"1","account_id":%q}`},
		"zoom":           {`{"event_ts":1,"payload":{"object":{"uuid":"1","participant":%q}}}`, `{"event_ts":1,"event":%q}`},
	} {
		t.Run(schemeLabel, func(t *testing.T) {
			for _, body := range bodies {
				assertStoredCount(t, schemeLabel, 2, formatBodies(body, "a", "b")...)
			}
		})
	}
}

// These bodies contain an object's ID but no event time, so two equal ones can be different events.
func TestStoresEqualBodiesThatCanRecur(t *testing.T) {
	if testing.Short() {
		t.Skip("this is slow under the race detector")
	}
	for schemeLabel, body := range map[string]string{
		"calendly":       `{"payload":{"uri":"1"}}`,
		"discord/events": `{"type":1,"event":{"data":{"id":"1"}}}`,
		"elevenlabs":     `{"data":{"conversation_id":"1"}}`,
		"flutterwave":    `{"event":"subscription.cancelled","data":{"id":1}}`,
		"mailchimp":      `type=profile&data[id]=1`,
		"revolut":        `{"event":"ORDER_PAYMENT_FAILED","order_id":"1"}`,
		"webflow":        `{"triggerType":"collection_item_unpublished","payload":{"id":"1"}}`,
		"zoom":           `{"payload":{"object":{"id":"1"}}}`,
	} {
		t.Run(schemeLabel, func(t *testing.T) { assertStoredCount(t, schemeLabel, 2, body) })
	}
}

func TestAddedIDLooksUpVersion010BodyKey(t *testing.T) {
	for _, schemeLabel := range []string{"calendly", "discord/events", "elevenlabs", "flutterwave", "hubspot", "mailchimp", "postmark", "revolut", "webflow", "zoom"} {
		sample := newProvider(t, schemeLabel).sender.Sample("", "")
		body := string(sample.Body)
		assertVersion010Key(t, schemeLabel, body, "body", computeBodyDigest(body), sample.Type)
	}
}

func TestAddedIDLooksUpVersion010ReplayKey(t *testing.T) {
	zoom := newProvider(t, "zoom")
	request, now := zoom.signSample(""), zoom.clock.Now().UTC()
	assertReplayKey(t, zoom, request, now.Truncate(time.Second).Format(time.RFC3339Nano), fmt.Sprintf("v0:%d:%s", now.Unix(), request.body))

	hubspot := newProvider(t, "hubspot")
	request, now = hubspot.signBody(`[{"eventId":1},{"eventId":2}]`), hubspot.clock.Now().UTC()
	assertReplayKey(t, hubspot, request, now.Truncate(time.Millisecond).Format(time.RFC3339Nano), fmt.Sprint("POST", publicURL, request.body, now.UnixMilli()))
}

func TestBatchItemsKeepTheirOwnTypes(t *testing.T) {
	for schemeLabel, body := range map[string]string{
		"mandrill":  `[{"event":"a","_id":"1"},{"event":"b","_id":"1"}]`,
		"msgraph":   `{"value":[{"changeType":"a"},{"lifecycleEvent":"b"}]}`,
		"sendgrid":  `[{"event":"a","sg_event_id":"1"},{"event":"b"}]`,
		"tailscale": `[{"type":"a"},{"type":"b"}]`,
		"terraform": `{"notifications":[{"trigger":"a"},{"trigger":"b"}]}`,
		"twilio":    `[{"specversion":"1.0","id":"1","type":"a"},{"specversion":"1.0","id":"2","type":"b"}]`,
	} {
		t.Run(schemeLabel, func(t *testing.T) {
			p := newProvider(t, schemeLabel)
			receiver := p.newReceiver()
			receiver.assertAccepted(p.signBody(body))
			for index, event := range receiver.assertHandled(2) {
				forwarded, err := p.signEvent(event.Event).verifyWith(p.source)
				if expected := []string{"a", "b"}[index]; err != nil || event.Type != expected || forwarded.Type != expected {
					t.Errorf("item %d: stored as %q, forwarded as %q with error %v, expected %q", index, event.Type, forwarded.Type, err, expected)
				}
			}
		})
	}
}

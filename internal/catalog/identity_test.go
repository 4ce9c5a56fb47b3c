package catalog_test

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/go-hookwell/hookwell"
)

const adyenItem = `{"NotificationRequestItem":{"pspReference":"%s","eventCode":"CAPTURE","success":"true","amount":{"value":1,"currency":"EUR"}}}`

func TestDeduplicatesOverlappingBatches(t *testing.T) {
	batches := map[string]struct{ envelope, item, separator string }{
		"sendgrid":   {"[%s]\r\n", `{"sg_event_id":"%s", "event":"open"}`, ",\r\n"},
		"gocardless": {`{"events":[%s],"meta":{"webhook_id":"WB1"}}`, `{"id":"%s","resource_type":"payments","action":"paid_out"}`, ","},
		"line":       {`{"destination":"U1","events":[%s]}`, `{"webhookEventId":"%s","type":"follow"}`, ","},
		"quickbooks": {"[%s]", `{"id":"%s","type":"qbo.invoice.created.v1"}`, ","},
		"eventgrid":  {"[%s]", `{"id":"%s","eventType":"Created","topic":"t"}`, ","},
		"hubspot":    {"[%s]", `{"eventId":"%s","subscriptionType":"contact.creation"}`, ","},
		"twilio":     {"[%s]", `{"specversion":"1.0","id":"%s","type":"com.twilio.messaging.message.sent"}`, ","},
		"okta":       {`{"eventId":"e","data":{"events":[%s]}}`, `{"uuid":"%s","eventType":"user.session.start"}`, ","},
		"auth0":      {"%s", `{"log_id":"%s","data":{"type":"s"}}`, "\n"},
		"meta":       {`{"object":"page","entry":[%s]}`, `{"id":"1","messaging":[{"message":{"mid":"%s"}}]}`, ","},
		"xero":       {`{"events":[%s],"entropy":"A"}`, `{"resourceId":"%s","eventDateUtc":"2026-01-01T00:00:00.123","eventCategory":"INVOICE","eventType":"UPDATE"}`, ","},
		"asana":      {`{"events":[%s]}`, `{"action":"changed","created_at":"2026-01-01T00:00:00.123Z","resource":{"gid":"%s","resource_type":"task"}}`, ","},
		"adyen":      {`{"live":"false","notificationItems":[%s]}`, adyenItem, ","},
	}
	for _, d := range definitions {
		if d.Batch == "" || d.ID == "" {
			continue
		}
		t.Run(formatLabel(d), func(t *testing.T) {
			b, ok := batches[formatLabel(d)]
			if !ok {
				t.Fatal("add this scheme's batch to the table")
			}
			p := newProvider(t, formatLabel(d))
			batch := func(ids ...string) testRequest {
				for i, id := range ids {
					ids[i] = fmt.Sprintf(b.item, id)
				}
				return p.signBody(fmt.Sprintf(b.envelope, strings.Join(ids, b.separator)))
			}
			receiver := p.newReceiver()
			receiver.assertAccepted(batch("a", "b"), batch("b", "c"), batch("a"))
			for i, e := range receiver.assertHandled(3) {
				id := []string{"a", "b", "c"}[i]
				if expected := batch(id).body; e.ID != id || e.Type == "" || string(e.Body) != expected {
					t.Errorf("got %q %q %s, expected %s", e.Type, e.ID, e.Body, expected)
				}
			}
		})
	}
}

func TestStoresDistinctEventsWithSimilarIDs(t *testing.T) {
	header := func(pairs ...string) http.Header {
		h := http.Header{}
		for pair := range slices.Chunk(pairs, 2) {
			h.Set(pair[0], pair[1])
		}
		return h
	}
	bodies := func(format string, a, b any) [2]hookwell.Event {
		return [2]hookwell.Event{{Body: fmt.Appendf(nil, format, a)}, {Body: fmt.Appendf(nil, format, b)}}
	}
	headers := func(body string, a, b http.Header) [2]hookwell.Event {
		return [2]hookwell.Event{{Body: []byte(body), Header: a}, {Body: []byte(body), Header: b}}
	}
	const invocation, pubsubID = "X-Zendesk-Webhook-Invocation-Id", "X-Goog-Pubsub-Message-Id"
	for _, c := range []struct {
		label, description string
		events             [2]hookwell.Event
	}{
		{"twilio", "two statuses of a message", bodies("MessageSid=SM1&MessageStatus=%s", "sent", "delivered")},
		{"shopify", "one id under two topics", [2]hookwell.Event{{ID: "1", Type: "orders/create", Body: []byte("{}")}, {ID: "1", Type: "orders/paid", Body: []byte("{}")}}},
		{"dropbox", "equal bodies", bodies(`{"list_folder":{"accounts":[%q]}}`, "a", "a")},
		{"mollie/classic", "two changes to a payment", bodies("id=%s", "tr_1", "tr_1")},
		{"woocommerce", "a delivery ID shared within one second", headers(`{"id":1}`, header("X-WC-Webhook-Delivery-ID", "1"), header("X-WC-Webhook-Delivery-ID", "1"))},
		{"intercom", "null ids", bodies(`{"id":null,"topic":%q}`, "ping", "ping")},
		{"coinbase", "blank ids", bodies(`{"event":{"id":%q}}`, " ", " ")},
		{"telegram", "ids past 53 bits", bodies(`{"update_id":%s,"message":{}}`, idA, idB)},
		{"telegram", "a restarted counter", bodies(`{"update_id":7,"message":{"message_id":1,"date":%d}}`, 1_800_000_000, 1_801_000_000)},
		{"telegram", "the same, for a query", bodies(`{"update_id":7,"callback_query":{"id":%q}}`, "1", "2")},
		{"pubsub", "unwrapped data that looks wrapped", headers(`{"message":{"messageId":"1"}}`, header(pubsubID, "8"), header(pubsubID, "9"))},
		{"contentful", "a reused idempotency key", [2]hookwell.Event{
			{ID: "k", Body: []byte(`{"sys":{"id":"e","updatedAt":"2026-01-01T00:00:00Z"}}`)},
			{ID: "k", Body: []byte(`{"sys":{"id":"e","updatedAt":"2026-02-01T00:00:00Z"}}`)},
		}},
		{"mailgun", "an ID reused on another day", bodies(`{"event-data":{"id":"a","timestamp":%d}}`, 1_800_000_000, 1_800_086_400)},
		{"zendesk", "two triggers about a ticket", headers(`{"id":"42"}`, header(invocation, "1"), header(invocation, "2"))},
		{"clickup", "one change as two types", bodies(`{"event":%q,"history_items":[{"id":"1"}]}`, "taskUpdated", "taskStatusUpdated")},
		{"trello", "one action on two models", bodies(`{"action":{"id":"1"},"model":{"id":%q}}`, "board", "card")},
		{"eventgrid", "one id from two topics", bodies(`[{"id":"1","topic":%q}]`, "a", "b")},
		{"replicate", "two states of a prediction", bodies(`{"id":"p","status":%q}`, "processing", "succeeded")},
		{"adyen", "a failure, then a success", bodies(`{"notificationItems":[{"NotificationRequestItem":{"pspReference":"A","eventCode":"CAPTURE","success":%q}}]}`, "false", "true")},
	} {
		t.Run(c.label+"/"+c.description, func(t *testing.T) {
			p := newProvider(t, c.label)
			receiver := p.newReceiver()
			receiver.assertAccepted(p.signEvent(c.events[0]), p.signEvent(c.events[1]))
			receiver.assertHandled(2)
		})
	}
}

func TestDeduplicatesRetryWithChangedBody(t *testing.T) {
	for label, format := range map[string]string{
		"coinbase": `{"id":"delivery-%[1]d","attempt_number":%[1]d,"event":{"id":"e"}}`,
		"notion":   `{"id":"e","attempt_number":%d}`,
		"intercom": `{"id":"notif_1","delivery_attempts":%d}`,
		"telnyx":   `{"data":{"id":"e"},"meta":{"attempt":%d}}`,
		"paddle":   `{"event_id":"evt_1","notification_id":"ntf_%d"}`,
	} {
		t.Run(label, func(t *testing.T) {
			p := newProvider(t, label)
			receiver := p.newReceiver()
			receiver.assertAccepted(p.signBody(fmt.Sprintf(format, 1)), p.signBody(fmt.Sprintf(format, 2)))
			receiver.assertHandled(1)
		})
	}
}

func TestLinearDeduplicatesReplayWithNewID(t *testing.T) {
	p := newProvider(t, "linear")
	receiver, w := p.newReceiver(), p.signSample("")
	receiver.assertAccepted(w)
	p.clock.Advance(time.Hour)
	receiver.assertAccepted(w.withHeader("Linear-Delivery", "another"))
	receiver.assertHandled(1)
}

func TestReadsTypeFromEachLocation(t *testing.T) {
	form := http.Header{"Content-Type": {"application/x-www-form-urlencoded"}}
	for _, c := range []struct {
		label, body, expected string
		header                http.Header
	}{
		{"slack", "command=%2Fdeploy&text=shop", "/deploy", form},
		{"slack", "payload=%7B%22type%22%3A%22block_actions%22%7D", "block_actions", form},
		{"slack", `{"type":"app_rate_limited","text":"&command=x"}`, "app_rate_limited", nil},
		{"twitch", `{"subscription":{"type":"stream.online","status":"authorization_revoked"}}`, "revocation", nil},
		{"telegram", `{"update_id":1,"callback_query":{"id":"2"}}`, "callback_query", nil},
		{"x", `{"for_user_id":"1","user_has_blocked":false,"follow_events":[]}`, "follow_events", nil},
		{"mandrill", `[{"event":"open"},{"event":"open"}]`, "open", nil},
		{"mandrill", `[{"event":"open"},{"event":"click"}]`, "", nil},
		{"msgraph", `{"value":[{"lifecycleEvent":"missed"}]}`, "missed", nil},
		{"eventgrid", `{"specversion":"1.0","id":"1","type":"com.example.created"}`, "com.example.created", nil},
	} {
		p := newProvider(t, c.label)
		if e, err := p.signEvent(hookwell.Event{Body: []byte(c.body), Header: c.header}).verifyWith(p.source); err != nil || e.Type != c.expected {
			t.Errorf("%s %s: got %q, %v; expected %q", c.label, c.body, e.Type, err, c.expected)
		}
	}
}

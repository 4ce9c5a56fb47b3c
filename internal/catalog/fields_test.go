package catalog_test

import (
	"crypto/sha1"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/go-hookwell/hookwell"
)

// These tests cover the schemes that sign fields instead of the raw body.

func TestTwilioVerifiesURLVariants(t *testing.T) {
	const host = "https://hooks.example.com"
	for _, c := range []struct{ description, public, query, body, signed string }{
		{"repeated, empty and quoted fields", host + "/t", "", "n=2&n=1&e=&q=it%27s", host + "/ten1n2qit's"},
		{"the query as received", host + "/t", "b=1&a=%20", "n=1", host + "/t?b=1&a=%20n1"},
		{"the query encoded again", host + "/t", "a=x+y&b=%27&a=2", "", host + "/t?a=x%20y&a=2&b='"},
		{"a port added", host + "/t", "", "n=1", host + ":443/tn1"},
		{"a port dropped", host + ":8443/t", "", "n=1", host + "/tn1"},
		{"credentials dropped", "https://user:word@hooks.example.com/t", "", "n=1", host + "/tn1"},
		{"credentials kept", "https://user:word@hooks.example.com/t", "", "", "https://user:word@hooks.example.com:443/t"},
		{"a fragment dropped", host + "/t#rc=3", "", "n=1", host + "/tn1"},
	} {
		p := newProvider(t, "twilio", withSecrets(secret), withURL(c.public))
		w := newFormPost(c.body).withHeader("X-Twilio-Signature", encodeBase64(computeMAC(sha1.New, secret, c.signed)))
		w.query = c.query
		if _, err := w.verifyWith(p.source); err != nil {
			t.Errorf("%s: %v", c.description, err)
		}
	}
}

func TestTwilioRejectsUnsignedBody(t *testing.T) {
	p := newProvider(t, "twilio")
	receiver := p.newReceiver()
	asJSON, asGET := p.signBody(`{"status":"sent"}`), p.signEvent(hookwell.Event{Method: http.MethodGet, Query: "CallSid=CA1"})
	receiver.assertAccepted(asJSON, asGET)
	receiver.assertRejected("changed JSON", asJSON.replaceInBody(t, "sent", "paid"))
	for _, kind := range []string{"application/json", "application/x-www-form-urlencoded"} {
		for _, body := range []string{`{"status":"paid"}`, "a=%zz", "a;b"} {
			w := asGET.withHeader("Content-Type", kind)
			w.method, w.body = http.MethodPost, body
			receiver.assertRejected(kind+" "+body, w)
		}
	}
	receiver.assertHandled(2)
}

func TestHubSpotVerifiesEncodedAndDecodedURL(t *testing.T) {
	p := newProvider(t, "hubspot", withSecrets(secret))
	timestamp := fmt.Sprint(p.clock.Now().UnixMilli())
	for _, query := range []string{"to=a@b%20c", "to=a%40b%20c"} {
		w := newJSONPost("[]").withHeader("X-HubSpot-Request-Timestamp", timestamp).
			withHeader("X-HubSpot-Signature-v3", encodeBase64(computeMAC(sha256.New, secret, "POST"+publicURL+"?"+query+"[]"+timestamp)))
		w.query = "to=a%40b%20c"
		if _, err := w.verifyWith(p.source); err != nil {
			t.Errorf("%s: %v", query, err)
		}
	}
}

func TestRejectsUnsignedFormField(t *testing.T) {
	xml := encodeBase64([]byte("<notification><kind>check</kind></notification>"))
	for name, w := range map[string]testRequest{
		"gitea":     newFormPost("payload=%7B%7D").withHeader("X-Gitea-Signature", hex.EncodeToString(computeMAC(sha256.New, secret, "{}"))),
		"braintree": newFormPost(url.Values{"bt_payload": {xml}, "bt_signature": {"other|00&examplepublickey|" + computeBraintreeMAC(xml+"\n")}}.Encode()),
		"mandrill":  newFormPost("mandrill_events=%5B1%5D").withHeader("X-Mandrill-Signature", encodeBase64(computeMAC(sha1.New, secret, publicURL+"mandrill_events[1]"))),
	} {
		receiver := newProvider(t, name, withSecrets(secret)).newReceiver()
		receiver.assertAccepted(w)
		field, _, _ := strings.Cut(w.body, "=")
		for _, extra := range []string{"&" + field + "=forged", "&payload=%7B%22forged%22%3A1%7D"} {
			changed := w
			changed.body += extra
			receiver.assertRejected(name+extra, changed)
		}
	}
}

func TestAdyenRejectsAmbiguousItem(t *testing.T) {
	p := newProvider(t, "adyen")
	receiver := p.newReceiver()
	w := p.signBody(`{"notificationItems":[{"NotificationRequestItem":{"pspReference":"A","merchantAccountCode":"Shop","merchantReference":"x:1","amount":{"value":1,"currency":"EUR"},"eventCode":"CAPTURE","success":"true"}}]}`)
	receiver.assertAccepted(w)
	item := w.body[len(`{"notificationItems":[`) : len(w.body)-len("]}")]
	for description, changed := range map[string]testRequest{
		"a second amount":         w.replaceInBody(t, `"eventCode"`, `"amount":{"value":900},"eventCode"`),
		"a field in other case":   w.replaceInBody(t, `"eventCode"`, `"OriginalReference":"B","eventCode"`),
		"an object for a field":   w.replaceInBody(t, `"eventCode"`, `"originalReference":{},"eventCode"`),
		"values that moved":       w.replaceInBody(t, `"Shop","merchantReference":"x:1"`, `"Shop:x","merchantReference":"1"`),
		"a second list":           w.replaceInBody(t, "]}", `],"NotificationItems":[]}`),
		"a second item in one":    w.replaceInBody(t, "}]}", `,"NotificationRequestItem":{}}]}`),
		"an escaped second field": w.replaceInBody(t, `"success":"true"`, `"success":"true","\u0073uccess":"false"`),
		"a form in a JSON string": newFormPost(`"&payload=` + url.QueryEscape(w.replaceInBody(t, item, item+","+item).body) + `&"`),
		"an unsigned item":        w.replaceInBody(t, item, item+","+fmt.Sprintf(adyenItem, "B")),
		"no items":                w.replaceInBody(t, item, ""),
		"too many items to split": w.replaceInBody(t, item, strings.Repeat(item+",", 16)+item),
	} {
		receiver.assertRejected(description, changed)
	}
	receiver.assertAccepted(w.replaceInBody(t, `"eventCode"`, `"eventDate":"later","eventCode"`))
	receiver.assertHandled(1)
}

func TestAdyenAcceptsMetadataKeysThatDifferInCase(t *testing.T) {
	p := newProvider(t, "adyen")
	receiver := p.newReceiver()
	receiver.assertAccepted(p.signSample("").replaceInBody(t, `"hmacSignature"`, `"metadata.orderId":"1","metadata.orderID":"1","hmacSignature"`))
	receiver.assertHandled(1)
}

func TestMSGraphRequiresClientStateInEachNotification(t *testing.T) {
	receiver := newProvider(t, "msgraph", withSecrets(secret)).newReceiver()
	valid := fmt.Sprintf(`{"clientState":%q}`, secret)
	receiver.assertAccepted(newJSONPost(`{"value":[` + valid + "," + valid + "]}"))
	for _, list := range []string{"", valid + ",{}", valid + `,{"clientState":"guess"}`} {
		receiver.assertRejected(list, newJSONPost(`{"value":[`+list+"]}"))
	}
}

func TestMailgunRejectsReusedSignature(t *testing.T) {
	p := newProvider(t, "mailgun", withSecrets(secret))
	timestamp := fmt.Sprint(p.clock.Now().Unix())
	signature := hex.EncodeToString(computeMAC(sha256.New, secret, timestamp+"token1"))
	var parts string
	for _, field := range [][2]string{{"token", "the message's own"}, {"body-plain", "paid"}, {"timestamp", timestamp}, {"token", "token1"}, {"signature", signature}} {
		parts += fmt.Sprintf("--b\r\nContent-Disposition: form-data; name=%q\r\n\r\n%s\r\n", field[0], field[1])
	}
	const event = `{"signature":{"timestamp":%q,"token":"token1",%q:%q},"event-data":{"id":"paid"}}`
	for kind, w := range map[string]testRequest{
		"event":      newJSONPost(fmt.Sprintf(event, timestamp, "signature", signature)),
		"subaccount": newJSONPost(fmt.Sprintf(event, timestamp, "parent-signature", signature)),
		"form":       newFormPost("body-plain=paid&timestamp=" + timestamp + "&token=token1&signature=" + signature),
		"multipart":  newJSONPost(parts+"--b--\r\n").withHeader("Content-Type", "multipart/form-data; boundary=b"),
	} {
		receiver := p.newReceiver()
		receiver.assertAccepted(w)
		for range 2 {
			receiver.assertRejected(kind, w.replaceInBody(t, "paid", "owed"))
		}
		receiver.assertAccepted(w)
		e := receiver.assertHandled(1)[0].Event

		e.Time = e.Time.Add(time.Minute)
		resigned := p.signEvent(e)
		if got, err := resigned.verifyWith(p.source); err != nil || !got.Time.Equal(e.Time) || strings.Contains(resigned.body, "token1") || !strings.Contains(resigned.body, "paid") {
			t.Errorf("%s, signed again: %v in %s", kind, err, resigned.body)
		}
	}
}

func TestMercadoPagoRejectsReusedSignature(t *testing.T) {
	p := newProvider(t, "mercadopago")
	receiver, w := p.newReceiver(), p.signBody(`{"action":"order.created","data":{"id":"ord1"}}`)
	if _, err := w.replaceInBody(t, "ord1", "ord2").verifyWith(p.source); err == nil {
		t.Error("a body about another object verified")
	}
	receiver.assertAccepted(w)
	forged := w.replaceInBody(t, "created", "processed")
	receiver.assertRejected("another body", forged)
	forged.query = "data.id=ORD1"
	receiver.assertRejected("another body, and the id in upper case", forged)
	receiver.assertHandled(1)
}

func TestMercadoPagoRejectsAmbiguousID(t *testing.T) {
	p := newProvider(t, "mercadopago")
	w := p.signBody(`{"data":{"id":"1"}}`)
	twice, moved := w, w.replaceInBody(t, `"id":"1"`, "").withHeader("X-Request-Id", "")
	twice.query += "&data.id=2"
	moved.query = "data.id=" + url.QueryEscape("1;request-id:"+w.header.Get("X-Request-Id"))
	for description, changed := range map[string]testRequest{
		"a second id in the query":   twice,
		"the request's id in the id": moved,
		"a second id in the body":    w.replaceInBody(t, `"1"`, `"1","id":"2"`),
		"an id in another case":      w.replaceInBody(t, `"id":"1"`, `"ID":"2"`),
	} {
		if _, err := changed.verifyWith(p.source); err == nil {
			t.Errorf("%s verified", description)
		}
	}
}

// If the signed text has no delimiter before the body, it can be split at another offset.
func TestRejectsShiftedURLBoundary(t *testing.T) {
	const query = "team=1"
	for _, name := range []string{"square", "hubspot"} {
		p := newProvider(t, name, withURL(publicURL+"?"+query))
		receiver, w := p.newReceiver(), p.signSample("")
		receiver.assertAccepted(w)
		for _, n := range []int{len(query) - 1, len(query) + 1, len(query + w.body)} {
			cut, text := w, query+w.body
			cut.query, cut.body = text[:n], text[n:]
			receiver.assertRejected(name+" with the query "+cut.query, cut)
		}
	}

	p := newProvider(t, "trello")
	w := p.signBody(`{"text":"` + publicURL + `?"}`)
	w.query, w.body = `"}`+publicURL, `{"text":"`
	p.newReceiver().assertRejected("trello", w)

	p = newProvider(t, "mandrill", withURL(publicURL+"?"+query))
	w = p.signBody(`["mandrill_events[1]"]`)
	w.query, w.body = query+`mandrill_events["`, "mandrill_events="+url.QueryEscape(`[1]"]`)
	p.newReceiver().assertRejected("mandrill", w)
}

func TestRejectsShiftedIDBoundary(t *testing.T) {
	for name, separator := range map[string]string{"standard": ".", "twitch": ""} {
		p := newProvider(t, name)
		idHeader, timeHeader := strings.TrimPrefix(p.def.ID, "header."), strings.TrimPrefix(p.def.Time, "header.")
		now := p.clock.Now()
		timestamp := separator + p.def.TimeUnit.Format(now) + separator
		const start, end = `{"comment":"`, `chosen"}`
		w := p.signEvent(hookwell.Event{ID: "a.{1}", Time: now, Body: []byte(start + timestamp + end)})
		receiver := p.newReceiver()
		receiver.assertAccepted(w)
		w = w.withHeader(idHeader, "a.{1}"+timestamp+start).withHeader(timeHeader, strings.Trim(timestamp, "."))
		w.body = end
		receiver.assertRejected(name, w)
	}
}

func TestWiseRejectsOtherSubscription(t *testing.T) {
	p := newProvider(t, "wise")
	p.newReceiver().assertRejected("another subscription", p.signBody(`{"subscription_id":"someone else's"}`))
}

func TestContentfulRejectsModifiedSignedHeaders(t *testing.T) {
	p := newProvider(t, "contentful")
	receiver, w := p.newReceiver(), p.signSample("")
	receiver.assertRejected("another topic", w.withHeader("X-Contentful-Topic", "ContentManagement.Entry.delete"))
	receiver.assertRejected("another time", w.withHeader("X-Contentful-Timestamp", fmt.Sprint(p.clock.Now().UnixMilli()+1)))
	receiver.assertRejected("a shorter list", w.withHeader("X-Contentful-Signed-Headers", "x-contentful-signed-headers,x-contentful-timestamp"))
}

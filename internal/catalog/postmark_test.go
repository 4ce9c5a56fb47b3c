package catalog_test

import "testing"

func TestPostmarkDeduplicatesWithoutTraceID(t *testing.T) {
	for body, expected := range map[string]int{
		`{"MessageID":"m1","OriginalRecipient":"a@example.com","FromFull":{}}`: 1,
		`{"MessageID":"m1","RecordType":"Open"}`:                               2,
	} {
		p := newProvider(t, "postmark")
		receiver, request := p.newReceiver(), p.signBody(body)
		request.header.Del("X-PM-Webhook-Trace-Id")
		receiver.assertAccepted(request, request)
		receiver.assertHandled(expected)
	}
}

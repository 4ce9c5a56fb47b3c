package catalog

import "github.com/go-hookwell/hookwell/internal/scheme"

func defineSendGrid() []scheme.Def {
	return []scheme.Def{{
		Name: "sendgrid", Algorithm: scheme.ECDSASHA256,
		Signature: "header.X-Twilio-Email-Event-Webhook-Signature", Encoding: scheme.Base64,
		Content: "{ts}{body}", Time: "header.X-Twilio-Email-Event-Webhook-Timestamp",
		MaxRetryAge: 4 * day, // Events are retried for 1 day, and Inbound Parse messages for 3.
		Batch:       "@this", ID: "item.sg_event_id", Type: "item.event", Identity: []string{"type", "item.email"},
		MaxBody:       50 * mib, // Inbound Parse posts messages of up to 30 MB.
		Discriminator: []string{"item.sg_message_id", "item.timestamp"},
		Doc: scheme.Doc{
			Title: "SendGrid", Summary: "SendGrid Event Webhook and Inbound Parse",
			Setup:      "Enable the signed event webhook, and use its verification key. For Inbound Parse, use the public key of its security policy.",
			Collisions: "No: the ID, the type, the recipient, the message and the timestamp must all match.",
			Retries:    "Sometimes: SendGrid can resend an event with a new `sg_event_id` (unconfirmed). Inbound Parse messages and some unsubscribe events have no ID, so they are stored again if they are signed again.",
			Forwarding: batchForwarding,
		},
		Sample: newSendGridSample(),
	}}
}

func newSendGridSample() scheme.Sample {
	return scheme.Sample{
		Type: "delivered",
		Body: `[{"email":"ada@example.com","event":"{{type}}","timestamp":{{unix}},"sg_event_id":"{{id}}","sg_message_id":"receipt-1042.0",` +
			`"smtp-id":"<receipt-1042@example.com>","category":["receipts"],"response":"250 OK","tls":1}]` + "\r\n",
	}
}

package catalog

import "github.com/go-hookwell/hookwell/internal/scheme"

func defineResend() []scheme.Def {
	resend := deriveDef(defineSvix()[0], "resend", "Resend", "Resend email events", standardSetup)
	resend.Sample = newResendSample()
	resend.Doc.Collisions = "No: each event has its own signed Svix ID, even where several concern one email."
	resend.Doc.Retries = "No: every attempt has the same Svix ID."
	return []scheme.Def{resend}
}

func newResendSample() scheme.Sample {
	return scheme.Sample{
		IDPrefix: "msg_", Type: "email.delivered",
		Body: `{"type":"{{type}}","created_at":"{{time}}","data":{"email_id":"10420000-0000-4000-8000-000000000077","created_at":"{{time}}",` +
			`"from":"Shop <shop@example.com>","to":["ada@example.com"],"subject":"Your receipt for order 1042","tags":{"category":"receipts"}}}`,
	}
}

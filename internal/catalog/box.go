package catalog

import (
	"time"

	"github.com/go-hookwell/hookwell/internal/scheme"
)

// boxTimeLayout has whole seconds and a numeric offset, as Box sends it. Box's Java SDK cannot parse a fraction.
const boxTimeLayout = "2006-01-02T15:04:05-07:00"

func defineBox() []scheme.Def {
	return []scheme.Def{{
		Name:      "box",
		Signature: "header.Box-Signature-Primary|header.Box-Signature-Secondary", MultiSignature: scheme.InEachHeader, Encoding: scheme.Base64,
		Content: "{body}{ts}", Time: "header.Box-Delivery-Timestamp", TimeUnit: scheme.RFC3339, Tolerance: 10 * time.Minute,
		RequiredHeaders: map[string]string{"Box-Signature-Version": "1", "Box-Signature-Algorithm": "HmacSHA256"},
		ID:              "body.id", Type: "body.trigger",
		Discriminator: []string{"type", "body.webhook.id"},
		Hooks:         scheme.Hooks{Prepare: useTimeLayout("Box-Delivery-Timestamp", boxTimeLayout)},
		Doc: scheme.Doc{
			Title: "Box", Summary: "Box files and folders (V2 webhooks)",
			Setup:      "Give the app's primary key and then its secondary key.",
			Link:       "https://github.com/box/developer.box.com",
			Collisions: "No: the ID, the trigger and the webhook must all match.",
			Retries:    "No: a retry keeps the body's `id`. Only `Box-Delivery-Id` changes.",
		},
		Sample: scheme.Sample{Type: "FILE.UPLOADED", Body: `{"type":"webhook_event","id":"{{id}}","trigger":"{{type}}"}`},
	}}
}

package catalog

import (
	"strings"

	"github.com/tidwall/gjson"

	"github.com/go-hookwell/hookwell/internal/scheme"
)

func defineTelegram() []scheme.Def {
	return []scheme.Def{{
		Name: "telegram", Algorithm: scheme.Token,
		Signature: "header.X-Telegram-Bot-Api-Secret-Token", Secret: scheme.Secret{Min: 8},
		// After a week without updates, update_id restarts at a random value and can overlap an earlier range.
		ID: "body.update_id", Identity: []string{"type", "body.*.date|body.*.id"},
		Hooks:         scheme.Hooks{Describe: describeTelegramEvent},
		Discriminator: []string{"body"},
		Doc: scheme.Doc{
			Title: "Telegram", Summary: "Telegram bots",
			Setup:      "Choose a secret (8 characters are accepted; use 32) and give it to `setWebhook` as `secret_token`.",
			Notes:      "The type is the update's other top-level key, such as `message`.",
			Collisions: "No. Each bot has its own `update_id` sequence, which restarts after a week without updates, so the body must match too.",
			Retries:    bodyRetries,
		},
		Sample: scheme.Sample{NumericID: true, Type: "message", Body: `{"update_id":{{id}},"{{type}}":{"message_id":1,"date":{{unix}},"text":"/start"}}`},
	}}
}

func describeTelegramEvent(r *scheme.Request, id, eventType string) (string, string) {
	r.JSON("@this").ForEach(func(key, value gjson.Result) bool {
		if value.IsObject() {
			eventType = strings.Clone(key.Str)
		}
		return eventType == ""
	})
	return id, eventType
}

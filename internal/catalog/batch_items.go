package catalog

import (
	"github.com/tidwall/gjson"

	"github.com/go-hookwell/hookwell/internal/scheme"
)

// batchForwarding is the Doc.Forwarding of a sender whose batches are split.
const batchForwarding = "A batch is forwarded as one request for each item: the original envelope with that item alone."

// requireItemTime is requireEventTime for a timePath within a batch item.
func requireItemTime(timePath string) func(r *scheme.Request, id, eventType string) (string, string) {
	return func(r *scheme.Request, id, eventType string) (string, string) {
		if scheme.FormatLiteral(gjson.Get(r.Item, timePath)) == "" {
			id = ""
		}
		return id, eventType
	}
}

package catalog

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/go-hookwell/hookwell/internal/scheme"
)

const (
	adyenItemPrefix    = "NotificationRequestItem."
	adyenSignaturePath = adyenItemPrefix + "additionalData.hmacSignature"
	adyenSignedFields  = "pspReference originalReference merchantAccountCode merchantReference amount.value amount.currency eventCode success"
	// Adyen sends one item. The envelope is unsigned, so this limit prevents the
	// replay of an item in a batch that is too large to split and deduplicate.
	adyenMaxItems = 16
)

var (
	// adyenDisputeNotices move no funds, and can recur within a dispute with the same status.
	adyenDisputeNotices = []string{"ISSUER_COMMENTS", "INFORMATION_SUPPLIED", "REQUEST_FOR_INFORMATION", "NOTIFICATION_OF_CHARGEBACK", "NOTIFICATION_OF_FRAUD"}
	// adyenDisputeStages can move funds, and Adyen may change eventDate in a duplicate, so only disputeStatus is compared.
	adyenDisputeStages = []string{
		"CHARGEBACK", "CHARGEBACK_REVERSED", "SECOND_CHARGEBACK", "DISPUTE_DEFENSE_PERIOD_ENDED", "ISSUER_RESPONSE_TIMEFRAME_EXPIRED",
		"PREARBITRATION_OPEN", "PREARBITRATION_ACCEPTED", "PREARBITRATION_DECLINED", "PREARBITRATION_ISSUER_WITHDRAWN",
		"PREARBITRATION_WON", "PREARBITRATION_LOST", "SCHEME_ARBITRATION", "SCHEME_ARBITRATION_WON", "SCHEME_ARBITRATION_LOST",
	}
)

func defineAdyen() []scheme.Def {
	body := scheme.Def{
		Name: "adyen", Mode: "body",
		Signature: "header.HmacSignature", Encoding: scheme.Base64, Secret: scheme.Secret{Encoding: scheme.Hex},
		ID: "body.data.id", IDAdded: true, Type: "body.type", Success: scheme.Response{Body: "[accepted]"},
		Hooks:         scheme.Hooks{Describe: requireEventTime("timestamp")},
		Discriminator: []string{"body"},
		Doc: scheme.Doc{
			Title: "Adyen", Summary: "Adyen payments, platforms and management",
			Setup:       "Use the webhook's HMAC key. This mode is for platform and management webhooks, which have an `HmacSignature` header.",
			Synchronous: "Relayed authorisations.", Link: "https://github.com/Adyen/adyen-node-api-library",
			Collisions: "No: `data.id` identifies an object, so a duplicate must also have an identical body, which includes `timestamp`.",
			Retries:    "Yes, if the body has no `timestamp` or no `data.id`. It is unconfirmed that other retries have identical bodies.",
		},
		Sample: scheme.Sample{Type: "balancePlatform.transfer.created", Body: `{"environment":"test","timestamp":"{{time}}","type":"{{type}}","data":{"id":"{{id}}"}}`},
	}

	items := deriveMode(body, "standard", "Use the webhook's HMAC key, and choose JSON. This mode is for standard payment notifications.")
	items.Signature, items.Hooks = "", scheme.Hooks{Parts: buildAdyenParts, WriteSignatures: writeAdyenSignatures, Discriminate: discriminateAdyenDispute}
	items.IDAdded = false
	items.Batch, items.ID, items.Type = "notificationItems", "item."+adyenItemPrefix+"pspReference", "item."+adyenItemPrefix+"eventCode"
	for _, field := range strings.Fields(adyenSignedFields)[1:] {
		items.Identity = append(items.Identity, "item."+adyenItemPrefix+field)
	}
	items.Doc.Signed = "these fields of each item, and no others: `" + strings.ReplaceAll(adyenSignedFields, " ", "`, `") + "`"
	items.Doc.Synchronous, items.Doc.Notes = "", "Trust only the signed fields. A request may contain up to "+strconv.Itoa(adyenMaxItems)+" items."
	items.Discriminator = nil
	items.Doc.Collisions = "The events of a dispute can have the same signed fields. So `eventDate` and `additionalData` are also compared for `" + strings.Join(adyenDisputeNotices, "`, `") +
		"`, and `disputeStatus` for `" + strings.Join(adyenDisputeStages, "`, `") + "`."
	items.Doc.Retries = "Only for the dispute codes, if a compared unsigned field changed; a replay with such a field edited is also a new event. For every other code, including `AUTHORISATION`, unsigned fields are ignored."
	items.Doc.Forwarding = batchForwarding
	items.Sample = scheme.Sample{Type: "AUTHORISATION", Body: `{"live":"false","notificationItems":[{"NotificationRequestItem":{"amount":{"currency":"EUR","value":4200},` +
		`"eventCode":"{{type}}","eventDate":"{{time}}","merchantAccountCode":"ExampleShop","merchantReference":"order-1042","pspReference":"{{id}}","success":"true"}}]}`}
	return []scheme.Def{items, body}
}

func buildAdyenParts(r *scheme.Request) ([]scheme.Part, error) {
	if !scheme.ValidJSON(r.Body) {
		return nil, newMalformedError("the body is not JSON")
	}
	list, ok := scheme.LookupUnique(gjson.ParseBytes(r.Body), "notificationItems")
	if !ok {
		return nil, newMalformedError("the body has more than one notificationItems field")
	}
	items, err := listElements(list, adyenMaxItems)
	if err != nil {
		return nil, err
	}
	parts := make([]scheme.Part, len(items))
	for i, item := range items {
		var values []string
		for field := range strings.FieldsSeq(adyenSignedFields) {
			value, ok := lookupUniqueText(item, adyenItemPrefix+field)
			// Colons are not escaped, so a colon in a second field would make the field boundaries ambiguous.
			if !ok || field != "merchantReference" && strings.Contains(value, ":") {
				return nil, newMalformedError("item field " + field + " is ambiguous: it is repeated, is not a scalar, or contains a colon")
			}
			values = append(values, value)
		}
		parts[i] = scheme.Part{Messages: [][]byte{[]byte(strings.Join(values, ":"))}, Signatures: []string{item.Get(adyenSignaturePath).Str}}
	}
	return parts, nil
}

func writeAdyenSignatures(r *scheme.Request, signatures []string) error {
	for i, signature := range signatures {
		path := "notificationItems." + strconv.Itoa(i) + "." + adyenSignaturePath
		if r.JSON(path).Str == signature {
			continue // keep the original JSON escaping
		}
		if err := r.SetJSON(path, signature); err != nil {
			return err
		}
	}
	return nil
}

// discriminateAdyenDispute returns unsigned values, because the events of one
// dispute share a pspReference and no signed field distinguishes them.
func discriminateAdyenDispute(r *scheme.Request, _, eventCode string) []string {
	additionalData := gjson.Get(r.Item, adyenItemPrefix+"additionalData")
	if slices.Contains(adyenDisputeStages, eventCode) {
		return []string{additionalData.Get("disputeStatus").String()}
	}
	if !slices.Contains(adyenDisputeNotices, eventCode) {
		return nil
	}
	fields := additionalData.Map()
	delete(fields, "hmacSignature") // changes when the key is rotated
	values := []string{gjson.Get(r.Item, adyenItemPrefix+"eventDate").String()}
	for _, name := range slices.Sorted(maps.Keys(fields)) {
		values = append(values, name, fields[name].String())
	}
	return values
}

package catalog

import (
	"crypto/sha256"
	"net/http"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/go-hookwell/hookwell/internal/scheme"
)

func defineHubSpot() []scheme.Def {
	return []scheme.Def{{
		Name:      "hubspot",
		Signature: "header.X-HubSpot-Signature-v3", Encoding: scheme.Base64, NeedsURL: true,
		Time: "header.X-HubSpot-Request-Timestamp", TimeUnit: scheme.Millis,
		Batch: "@this", ID: "item.eventId", IDAdded: true, Type: "item.subscriptionType",
		Methods: []string{http.MethodPost, http.MethodGet}, // A workflow can use either.
		Hooks:   scheme.Hooks{Parts: buildHubSpotParts, Check: checkQueryBoundary, Prepare: refreshHubSpotLegacySignature, Discriminate: discriminateHubSpotEvent},
		Doc: scheme.Doc{
			Title: "HubSpot", Summary: "HubSpot apps, with v3 signatures",
			Setup:       "Use the app's client secret.",
			Signed:      "the method, URL, body and time",
			Synchronous: "Custom workflow actions that return output fields.",
			Collisions:  "No. `eventId` is not unique, so every other field of the item except `attemptNumber` must match too.",
			Retries:     "Not if a retry changes only `attemptNumber`, which is unconfirmed. A workflow request has no `eventId`, so its retry is stored as a new event.",
			Forwarding:  batchForwarding + " `X-HubSpot-Signature` (v1 or v2) is computed again too, if the request had it.",
		},
		Sample: newHubSpotSample(),
	}}
}

var hubspotURLDecoder = strings.NewReplacer(
	"%3A", ":", "%2F", "/", "%3F", "?", "%40", "@", "%21", "!", "%24", "$",
	"%27", "'", "%28", "(", "%29", ")", "%2A", "*", "%2C", ",", "%3B", ";",
)

// buildHubSpotParts accepts the URL decoded, as in HubSpot's documentation, or unchanged, as in its SDK.
func buildHubSpotParts(r *scheme.Request) ([]scheme.Part, error) {
	var messages [][]byte
	for _, signedURL := range removeDuplicates(hubspotURLDecoder.Replace(r.URL()), r.URL()) {
		messages = append(messages, slices.Concat([]byte(r.Method+signedURL), r.Body, []byte(r.Timestamp)))
	}
	return newSinglePart(messages...), nil
}

func newHubSpotSample() scheme.Sample {
	return scheme.Sample{
		NumericID: true, Type: "contact.propertyChange",
		Body: `[{"eventId":{{id}},"subscriptionId":77,"portalId":9000001,"appId":9000002,"occurredAt":{{unix}}000,"subscriptionType":"{{type}}","attemptNumber":0,` +
			`"objectId":501,"propertyName":"lifecyclestage","propertyValue":"customer","changeSource":"CRM_UI","sourceId":"userId:1042"}]`,
	}
}

// discriminateHubSpotEvent returns every field of the item except the retry counter, sorted.
// HubSpot documents eventId as not unique.
func discriminateHubSpotEvent(r *scheme.Request, _, _ string) []string {
	var fields []string
	for name, value := range gjson.Parse(r.Item).ForEach {
		if name.Str != "attemptNumber" {
			fields = append(fields, name.Raw+":"+value.Raw+",")
		}
	}
	slices.Sort(fields)
	return fields
}

// refreshHubSpotLegacySignature recomputes the v1 or v2 signature, which HubSpot's SDKs still
// verify. Splitting a batch invalidates v1, and a new URL invalidates v2.
func refreshHubSpotLegacySignature(r *scheme.Request) error {
	const header = "X-HubSpot-Signature"
	if r.Header.Get(header) == "" {
		return nil
	}
	var methodAndURL string
	if r.Header.Get("X-HubSpot-Signature-Version") == "v2" {
		methodAndURL = r.Method + r.URL()
	}
	digest := sha256.Sum256(slices.Concat(r.Key.Bytes, []byte(methodAndURL), r.Body))
	r.Header.Set(header, scheme.Hex.Encode(digest[:]))
	return nil
}

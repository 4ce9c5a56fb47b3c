package catalog

import (
	"net/http"
	"net/url"
	"strings"

	"github.com/go-hookwell/hookwell/internal/scheme"
)

func defineMandrill() []scheme.Def {
	return []scheme.Def{{
		Name: "mandrill", Algorithm: scheme.HMACSHA1,
		Signature: "header.X-Mandrill-Signature", Encoding: scheme.Base64, NeedsURL: true,
		Batch: "form." + mandrillField, Type: "item.event",
		MaxBody: 50 * mib, // Inbound mail has inline attachments.
		Hooks:   scheme.Hooks{Probe: handleMandrillProbe, Parts: buildMandrillParts, Prepare: prepareMandrillRequest},
		Doc: scheme.Doc{
			Title: "Mailchimp Transactional", Summary: "Mailchimp Transactional (Mandrill) email events",
			Setup:      "Use the webhook's key.",
			Signed:     "the URL, then the form's name and value",
			Handshake:  "A HEAD, or a POST with no events, gets 200.",
			Checked:    "Mailchimp's documentation of the signature, and third-party source code for the handshake",
			Link:       "https://mandrill.zendesk.com/hc/en-us/articles/360039232513-How-to-Authenticate-Webhook-Requests",
			Notes:      "The form field `mandrill_events` contains a JSON array of events without IDs.",
			Collisions: noKeyCollisions,
			Retries:    "Yes: events have no ID and two opens can have equal bytes, so a retry is stored as a new event.",
			Forwarding: batchForwarding,
		},
		Sample: scheme.Sample{
			Type: "delivered", ContentType: scheme.FormType,
			Body: "mandrill_events=%5B%7B%22event%22%3A%22{{type}}%22%2C%22_id%22%3A%22{{id}}%22%7D%5D",
		},
	}}
}

const mandrillField = "mandrill_events"

// handleMandrillProbe skips verification, because a new webhook's test request is signed with a published key.
func handleMandrillProbe(r *scheme.Request) *scheme.Response {
	if r.Method != http.MethodPost || len(r.Body) > maxChallengeBytes {
		return respondOKIf(r.Method == http.MethodHead)
	}
	form, _ := r.Form()
	return respondOKIf(form.Get(mandrillField) == "[]")
}

func buildMandrillParts(r *scheme.Request) ([]scheme.Part, error) {
	if strings.Contains(r.Query, mandrillField+"[") {
		return nil, errQueryBoundary
	}
	form, err := parseExactForm(r, mandrillField)
	return newSinglePart(append([]byte(r.URL()), concatSortedFields(form)...)), err
}

// prepareMandrillRequest wraps a JSON body in the form field.
func prepareMandrillRequest(r *scheme.Request) error {
	if form, _ := r.Form(); !form.Has(mandrillField) {
		setForm(r, url.Values{mandrillField: {string(r.Body)}})
	}
	return nil
}

package catalog

import "github.com/go-hookwell/hookwell/internal/scheme"

func defineSentry() []scheme.Def {
	return []scheme.Def{{
		Name:      "sentry",
		Signature: "header.Sentry-Hook-Signature",
		Type:      "header.Sentry-Hook-Resource+body.action?",
		MaxBody:   10 * mib, // Error and alert payloads contain the complete event.
		Hooks:     scheme.Hooks{Prepare: refreshSentryTimestamp},
		Doc: scheme.Doc{
			Title: "Sentry", Summary: "Sentry issues, errors and alerts",
			Setup:      "Use the integration's client secret.",
			Collisions: noKeyCollisions,
			Retries:    "Yes: `Request-ID` is new for each request, so a retry is stored as a new event.",
			Forwarding: "The unsigned `Sentry-Hook-Timestamp` is set to the time of the attempt.",
		},
		Sample: scheme.Sample{Type: "issue.created", Body: `{"action":"{{action}}","data":{"issue":{"id":"{{id}}"}}}`},
	}}
}

// refreshSentryTimestamp updates the unsigned time header, whose age a receiver may check.
func refreshSentryTimestamp(r *scheme.Request) error {
	r.Header.Set("Sentry-Hook-Timestamp", r.Timestamp)
	return nil
}

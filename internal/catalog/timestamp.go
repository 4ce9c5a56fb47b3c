package catalog

import "github.com/go-hookwell/hookwell/internal/scheme"

// useTimeLayout returns a Prepare hook that writes the signed time to header in UTC, with the given layout.
// Stored dedupe keys depend on the format of scheme.RFC3339, so a provider's own layout is applied here.
func useTimeLayout(header, layout string) func(*scheme.Request) error {
	return func(r *scheme.Request) error {
		r.Timestamp = r.Time.UTC().Format(layout)
		r.Header.Set(header, r.Timestamp)
		return nil
	}
}

package catalog

import "github.com/go-hookwell/hookwell/internal/scheme"

// requireEventTime returns a Describe hook that clears the ID if the body has no value at timePath.
// An object's ID and the body identify an event only if the body contains the event's time.
func requireEventTime(timePath string) func(r *scheme.Request, id, eventType string) (string, string) {
	return func(r *scheme.Request, id, eventType string) (string, string) {
		if scheme.FormatLiteral(r.JSON(timePath)) == "" {
			id = ""
		}
		return id, eventType
	}
}

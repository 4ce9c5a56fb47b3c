package encryption

import (
	"encoding/binary"
	"strconv"

	"github.com/go-hookwell/hookwell/inbox/driver"
)

// Binding identifies the row and column of a value, so that a copy elsewhere fails authentication.
// Stored values depend on its encoding, which must not change.
type Binding []byte

// noTenant is the tenant field of an event that has no tenant.
const noTenant = ""

// BindPayload returns the binding of e's payload. It has the provider's ID and not the inbox ID,
// which PostgreSQL assigns in the statement that inserts the payload.
func BindPayload(e *driver.Event) Binding {
	return newBinding("payload", e.Source, noTenant, e.ProviderID, e.Type)
}

// BindRoutingError returns the binding of the routing error of e's delivery to destination.
func BindRoutingError(e *driver.Event, destination string) Binding {
	return newBinding("routing error", e.Source, noTenant, e.ProviderID, destination)
}

// BindAttempt returns the bindings of an attempt's error and output.
func BindAttempt(event driver.EventID, destination string, number int) (errorBinding, outputBinding Binding) {
	inboxID, attempt := event.String(), strconv.Itoa(number)
	return newBinding("attempt error", inboxID, destination, attempt), newBinding("attempt output", inboxID, destination, attempt)
}

func newBinding(fields ...string) Binding {
	b := make([]byte, 0, 96)
	for _, field := range fields {
		b = append(binary.AppendUvarint(b, uint64(len(field))), field...)
	}
	return b
}

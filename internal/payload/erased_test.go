package payload_test

import (
	"errors"
	"testing"

	"github.com/go-hookwell/hookwell"
	"github.com/go-hookwell/hookwell/inbox/driver"
	"github.com/go-hookwell/hookwell/internal/payload"
)

func TestUnpackReportsErasedPayload(t *testing.T) {
	e, _, err := payload.Unpack(driver.Event{Source: "pay", ProviderID: "evt_1", Payload: []byte("\x00erased")})
	if !errors.Is(err, payload.ErrErased) || e.ID != "evt_1" || e.Body != nil {
		t.Errorf("got %+v and %v, expected the ID, no body and ErrErased", e, err)
	}
	if size := len(payload.Pack(hookwell.Event{}, "").Payload); size <= len(payload.ErasedMarker) {
		t.Errorf("the smallest payload has %d bytes, expected more than the marker", size)
	}
}

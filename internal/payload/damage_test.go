package payload_test

import (
	"bytes"
	"errors"
	"testing"

	"github.com/go-hookwell/hookwell/internal/payload"
)

func TestUnpackDetectsBitFlips(t *testing.T) {
	stored := payload.Pack(newSampleEvent(), "span")
	intact := stored.Payload
	for bit := range 8 * len(intact) {
		stored.Payload = bytes.Clone(intact)
		stored.Payload[bit/8] ^= 1 << (bit % 8)
		if _, _, err := payload.Unpack(stored); !errors.Is(err, payload.ErrDamaged) {
			t.Fatalf("bit %d: %v", bit, err)
		}
	}
}

package driver

import (
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"strconv"
	"strings"
	"time"
)

// EventID is the inbox ID of an event: the Unix millisecond in which it was stored,
// then SerialBits of the store's choosing. A span of time is thus a range of
// IDs, and needs no index.
type EventID int64

// SerialBits is how many low bits of an EventID distinguish events of one millisecond.
const SerialBits = 21

const idPrefix = "hw_"

// EventIDAt returns the lowest ID that an event stored at t can have.
func EventIDAt(t time.Time) EventID {
	return EventID(min(max(t.UnixMilli(), 0), 1<<(63-SerialBits)-1) << SerialBits)
}

// Time returns when the event was stored, in UTC.
func (id EventID) Time() time.Time {
	return time.UnixMilli(int64(id >> SerialBits)).UTC()
}

// String returns the ID as users see it, such as hw_3459e1a8c0a00000.
func (id EventID) String() string {
	var raw [8]byte
	binary.BigEndian.PutUint64(raw[:], uint64(id))
	return string(hex.AppendEncode(append(make([]byte, 0, 32), idPrefix...), raw[:]))
}

// ParseEventID is the inverse of String.
func ParseEventID(s string) (EventID, error) {
	digits, ok := strings.CutPrefix(s, idPrefix)
	n, err := strconv.ParseUint(digits, 16, 63)
	if !ok || err != nil || len(digits) != 16 {
		return 0, fmt.Errorf("%q is not an event ID, which is %s and 16 hex digits", s, idPrefix)
	}
	return EventID(n), nil
}

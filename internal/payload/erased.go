package payload

import "errors"

// ErasedMarker replaces the payload of an erased event. It is shorter than a payload of any
// format, and is never encrypted.
const ErasedMarker = "\x00erased"

// ErrErased means that the stored bytes are ErasedMarker.
var ErrErased = errors.New("the event's content was erased")

// IsErased reports whether p is ErasedMarker.
func IsErased(p []byte) bool { return string(p) == ErasedMarker }

package payload_test

import (
	"bytes"
	"errors"
	"net/http"
	"reflect"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/go-hookwell/hookwell"
	"github.com/go-hookwell/hookwell/inbox/driver"
	"github.com/go-hookwell/hookwell/internal/payload"
)

func newSampleEvent() hookwell.Event {
	return hookwell.Event{
		Source: "pay", ID: "evt_1", Type: "paid", Time: time.Unix(1700000000, 5).UTC(), Method: "POST", Query: "a=1", SecretID: "ab12",
		Header: http.Header{"X-A": {"1", ""}}, Body: []byte(`{"a":1}`),
	}
}

func checkRoundTrip(t interface{ Fatalf(string, ...any) }, e hookwell.Event, trace string) {
	stored := payload.Pack(e, trace)
	payload.Pack(newSampleEvent(), "this reuses the buffer")
	got, gotTrace, err := payload.Unpack(stored)
	if err != nil || gotTrace != trace || !got.Time.Equal(e.Time) || got.Body == nil || !bytes.Equal(got.Body, e.Body) {
		t.Fatalf("a body of %d bytes at %s was unpacked as %d at %s, with trace %q: %v", len(e.Body), e.Time, len(got.Body), got.Time, gotTrace, err)
	}
	got.Time, got.Body = e.Time, e.Body
	if !reflect.DeepEqual(got, e) {
		t.Fatalf("got %+v, expected %+v", got, e)
	}
}

func TestPackRoundTrip(t *testing.T) {
	text := rapid.Map(rapid.SliceOf(rapid.Byte()), func(b []byte) string { return string(b) })
	rapid.Check(t, func(t *rapid.T) {
		e := hookwell.Event{
			Source: text.Draw(t, "source"), ID: text.Draw(t, "id"), Type: text.Draw(t, "type"),
			Method: text.Draw(t, "method"), Query: text.Draw(t, "query"), SecretID: text.Draw(t, "secret"),
			Header: rapid.MapOf(text, rapid.SliceOfN(text, 1, 3)).Draw(t, "header"),
			Body:   bytes.Repeat([]byte(text.Draw(t, "body")), rapid.SampledFrom([]int{0, 1, 7, 50_000}).Draw(t, "repeats")),
		}
		if rapid.Bool().Draw(t, "signed") {
			zone := time.FixedZone("", rapid.IntRange(-50_000, 50_000).Draw(t, "zone"))
			e.Time = time.Unix(rapid.Int64Range(-1<<35, 1<<40).Draw(t, "seconds"), rapid.Int64Range(0, 1e9).Draw(t, "nanoseconds")).In(zone)
		}
		checkRoundTrip(t, e, text.Draw(t, "trace"))
	})
}

// Existing databases contain this format, so every later version must read it.
func TestUnpackReadsVersion1(t *testing.T) {
	const version1Payload = "\x01" + "\x0f\x01\x00\x00\x00\x0e\xdc\xe5\xe8\x00\x00\x00\x00\x05\xff\xff" + "\x04POST\x03a=1\x04ab12\x04span" +
		"\x02\x03X-A\x011\x03X-A\x00" + "\x07\x18" + `{"a":1}` + "\x10\x03\x76\xf4"
	got, trace, err := payload.Unpack(driver.Event{Source: "pay", ProviderID: "evt_1", Type: "paid", Payload: []byte(version1Payload)})
	if err != nil || trace != "span" || !reflect.DeepEqual(got, newSampleEvent()) {
		t.Fatalf("got %+v, %q, %v", got, trace, err)
	}
}

func TestUnpackRejectsWrongLengthOrVersion(t *testing.T) {
	intact := payload.Pack(newSampleEvent(), "span").Payload
	damaged := [][]byte{append([]byte{2}, intact[1:]...), append(bytes.Clone(intact), 0)}
	for n := range intact {
		damaged = append(damaged, intact[:n])
	}
	for _, p := range damaged {
		if _, _, err := payload.Unpack(driver.Event{Payload: p}); !errors.Is(err, payload.ErrDamaged) {
			t.Errorf("%q: %v", p, err)
		}
	}
}

func FuzzUnpack(f *testing.F) {
	f.Add(payload.Pack(newSampleEvent(), "span").Payload)
	f.Add(payload.Pack(hookwell.Event{Body: make([]byte, 1000)}, "").Payload)
	f.Add([]byte("\x01\xff\xff\xff\xff\xff\xff\xff\xff\xff\x01"))
	f.Fuzz(func(t *testing.T, p []byte) {
		e, trace, err := payload.Unpack(driver.Event{Payload: p})
		if err == nil {
			checkRoundTrip(t, e, trace)
		} else if !errors.Is(err, payload.ErrDamaged) && !payload.IsErased(p) {
			t.Fatal(err)
		}
	})
}

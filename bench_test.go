package hookwell_test

import (
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"fmt"
	"strings"
	"testing"

	"github.com/go-hookwell/hookwell"
	"github.com/go-hookwell/hookwell/hookwelltest"
)

// buildBenchmarkBody is a 2 KiB event with its type last, as Stripe sends it.
func buildBenchmarkBody() []byte {
	var b strings.Builder
	b.WriteString(`{"id":"evt_1","object":"event","data":{"object":{`)
	for i := 0; b.Len() < 1990; i++ {
		fmt.Fprintf(&b, `"field_%d":"some value","n_%d":{"amount":4200,"paid":true},`, i, i)
	}
	return []byte(b.String() + `"last":null}},"type":"invoice.paid"}`)
}

func BenchmarkBareHMAC(b *testing.B) {
	body, mac, sum := buildBenchmarkBody(), hmac.New(sha256.New, []byte(rand.Text())), make([]byte, 0, sha256.Size)
	for b.Loop() {
		mac.Reset()
		mac.Write(body)
		mac.Sum(sum)
	}
}

func BenchmarkVerify(b *testing.B) {
	for _, name := range []string{"github", "stripe", "standard"} {
		b.Run(name, func(b *testing.B) {
			source := hookwelltest.NewSource(b, hookwell.SourceConfig{Scheme: name})
			body := buildBenchmarkBody()
			r := hookwelltest.Request(b, source, "/", hookwell.Event{Type: "invoice.paid", Body: body})
			b.ReportAllocs()
			for b.Loop() {
				if e, err := source.Verify(r, body); err != nil || e.Type != "invoice.paid" {
					b.Fatal(e.Type, err)
				}
			}
		})
	}
}

func BenchmarkItems(b *testing.B) {
	source := hookwelltest.NewSource(b, hookwell.SourceConfig{Scheme: "stripe"})
	e := assertAccepted(b, source, hookwelltest.Request(b, source, "/", hookwell.Event{Body: buildBenchmarkBody()}))
	b.ReportAllocs()
	for b.Loop() {
		source.Items(e)
	}
}

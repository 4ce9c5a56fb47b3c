package scheme

import (
	"bytes"
	"strings"
	"testing"
)

func TestContainsKeyMatchesBytesContains(t *testing.T) {
	for _, key := range []string{`a"`, `id"`, `account"`, `organization_identifier"`} {
		for _, padding := range []string{"x", "a", "\xff", `"`, `ae_ount"`} {
			for _, content := range []string{key, key[1:], key[:len(key)-1]} {
				for size := range 72 * 72 {
					document := []byte(strings.Repeat(padding, size/72) + content + strings.Repeat(padding, size%72))
					if expected := bytes.Contains(document, []byte(key)); containsKey(document, []byte(key)) != expected {
						t.Fatalf("containsKey(%q, %q) is not %v", document, key, expected)
					}
				}
			}
		}
	}
}

func TestDiscriminatorHashesValueLengths(t *testing.T) {
	verifier, err := New(Def{Signature: "header.X-Signature", ID: "body.id", Discriminator: []string{"type", "body.a", "body.b+body.c"}},
		Config{Secrets: []string{"a secret made for this test"}})
	if err != nil {
		t.Fatal(err)
	}
	seen := map[int64]Message{}
	for _, message := range []Message{
		{Type: "xy", Body: []byte(`{}`)},
		{Type: "x", Body: []byte(`{"a":"y"}`)},
		{Body: []byte(`{"a":"xy"}`)},
		{Body: []byte(`{"a":"x","b":"y"}`)},
		{Body: []byte(`{"b":"x","c":"y"}`)},
		{Body: []byte(`{"b":"xy"}`)},
		{Body: []byte(`{"c":"xy"}`)},
		{Body: []byte(`{"\u0061":"z"}`)},
		{Body: []byte(`{}`)},
	} {
		discriminator := verifier.ComputeDiscriminator(message)
		if other, ok := seen[discriminator]; ok {
			t.Errorf("%q %s and %q %s have the same discriminator", message.Type, message.Body, other.Type, other.Body)
		}
		seen[discriminator] = message
	}
}

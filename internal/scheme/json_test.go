package scheme

import (
	"encoding/json"
	"testing"

	"github.com/tidwall/gjson"
)

func FuzzLookupUniqueMatchesEncodingJSON(f *testing.F) {
	for _, seed := range []string{`{"k":{"s":"1"}}`, `{"k":{"s":"1","S":"2"}}`, `{"k":{"s":"1"},"\u006b" :{"s":"2"}}`, `{"k":{"ſ":"2"}}`, `{"k":`, `"k"`} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, body []byte) {
		if ValidJSON(body) != json.Valid(body) {
			t.Fatalf("ValidJSON and json.Valid differ for %q", body)
		}
		var read struct{ K struct{ S json.RawMessage } }
		if json.Unmarshal(body, &read) != nil {
			return
		}
		if value, ok := LookupUnique(gjson.ParseBytes(body), "k.s"); ok && value.Raw != string(read.K.S) {
			t.Fatalf("read %q in %q, where an application reads %q", value.Raw, body, read.K.S)
		}
	})
}

func TestLookupUniqueIgnoresUnrelatedKeys(t *testing.T) {
	if value, ok := LookupUnique(gjson.Parse(`{"l":1,"L":{"k":2},"k":{"k":3,"k":4,"s":5}}`), "k.s"); !ok || value.Raw != "5" {
		t.Errorf("got %s, %v", value.Raw, ok)
	}
}

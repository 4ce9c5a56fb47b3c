package expr_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/go-hookwell/hookwell"
	"github.com/go-hookwell/hookwell/cmd/hookwell/internal/expr"
	"github.com/go-hookwell/hookwell/inbox"
)

const (
	formContentType = "application/x-www-form-urlencoded"
	body            = ` {"id":9007199254740993,"big":18446744073709551615,"huge":100000000000000000001,"price":10.5,"note":null,
		"ref":"refs/heads/main","a.b":1,"caf\u00e9":"\u00e7","live":true,"tags":["x","y"],"none":[],
		"data":{"object":{"amount":250,"customer":"cus_1"}},"items":[{"n":1},{"n":2}]}` + "\r\n"
)

func newEvent(kind, body string) inbox.Event {
	return inbox.Event{Event: hookwell.Event{
		Source: "shop", ID: "evt_1", Type: "order.paid", Body: []byte(body),
		Header: http.Header{"Content-Type": {kind}, "X-Github-Event": {"push"}},
	}}
}

func mustCompile(x *expr.Expr, err error) *expr.Expr {
	if err != nil {
		panic(err)
	}
	return x
}

func TestFilters(t *testing.T) {
	for source, expected := range map[string]bool{
		`body.data.object.amount > 0`:                            true,
		`body.data.object.amount > 250.5`:                        false,
		`body.price > 10 && body.live`:                           true,
		`body.id == 9007199254740993`:                            true,
		`body.id == 9007199254740992`:                            false,
		`body.big == 18446744073709551615u`:                      true,
		`body.huge > 0`:                                          true,
		`body["a.b"] == 1 && body["café"] == "ç"`:                true,
		`"y" in body.tags && "ref" in body`:                      true,
		`body.items.exists(i, i.n == 2)`:                         true,
		`body.items[0] == {"n": 1} && {"n": 2} == body.items[1]`: true,
		`size(body.data.object) == 2`:                            true,
		`body.items.all(body, body.n > 0)`:                       true,
		"body.`a.b` == 1":                                        true,
		`has(body.data.object) && body["data"]["object"].amount == body.data.object.amount`: true,
		`body.note == null`:                                       true,
		`body.ref.split("/")[2] == "main"`:                        true,
		`body.ref.matches("^refs/(heads|tags)/")`:                 true,
		`headers["x-github-event"] == "push"`:                     true,
		`headers["X-GitHub-Event"] == "push"`:                     true,
		`event.id == "evt_1" && event.type.startsWith("order.")`:  true,
		`event.source == "shop"`:                                  true,
		`!has(body.absent) && body.?absent.orValue("no") == "no"`: true,
		`body.absent == 1 || body.live`:                           true,

		// A missing field never matches, whatever the operator.
		`body.absent > 0`:         false,
		`body.absent != "x"`:      false,
		`!body.absent`:            false,
		`body.note.id == "x"`:     false,
		`body.note`:               false,
		`body.ref.id == "x"`:      false,
		`body.tags.id == "x"`:     false,
		`body.none[0].id == "x"`:  false,
		`headers["x-none"] != ""`: false,
	} {
		if got, err := mustCompile(expr.CompileFilter(source)).Match(newEvent("application/json", body)); got != expected || err != nil {
			t.Errorf("%s = %v, %v; expected %v", source, got, err, expected)
		}
	}
}

func TestBodyWithoutFieldsDoesNotMatch(t *testing.T) {
	for _, kind := range []string{"text/plain", "application/xml", formContentType} {
		for _, text := range []string{"", "hello", "\x00\xff", "42", `"{\"ref\":1}"`, "null", "[1]"} {
			e := newEvent(kind, text)
			if got, err := mustCompile(expr.CompileFilter(`body.ref != "x"`)).Match(e); got || err != nil {
				t.Errorf("%s %q: matched %v, %v", kind, text, got, err)
			}
			if got, err := mustCompile(expr.CompileFilter(`body.ref == "x" || event.id == "evt_1"`)).Match(e); !got || err != nil {
				t.Errorf("%s %q: the other side of || gave %v, %v", kind, text, got, err)
			}
		}
	}
}

func TestFiltersDecodeForms(t *testing.T) {
	onMain := mustCompile(expr.CompileFilter(`body.ref == "refs/heads/main"`))
	for _, text := range []string{"payload=" + url.QueryEscape(body), "ref=refs%2Fheads%2Fmain&n=1"} {
		if got, err := onMain.Match(newEvent(formContentType, text)); !got || err != nil {
			t.Errorf("%.20s: %v, %v", text, got, err)
		}
	}
	for _, e := range []inbox.Event{newEvent(formContentType, "payload=%7Bcut"), newEvent(formContentType, "ref=%zz"), newEvent("multipart/form-data", "--x"), newEvent("application/json", `{"ref":`)} {
		if _, err := onMain.Match(e); err == nil || !strings.Contains(err.Error(), e.Header.Get("Content-Type")) {
			t.Errorf("%s: error = %v", e.Body, err)
		}
	}
}

func TestEvaluationErrors(t *testing.T) {
	long := `{"n":[` + strings.Repeat("1,", 2000) + `1],"ref":"no such key","note":null,"deep":` +
		strings.Repeat("[", 100) + strings.Repeat("]", 100) + `}`
	for source, expected := range map[string]string{
		`body.ref > 1`:                         "not of the type",
		`body.note > 1`:                        "is null",
		`body.ref`:                             "returned a string",
		`1 / (body.n[0] - 1) > 0`:              "division by zero",
		`int(body.ref) > 0`:                    "conversion",
		`body.n.all(a, body.n.all(b, a == b))`: "cost limit",
		`body.deep` + strings.Repeat("[0]", 70) + ` == []`: "nested more than",
	} {
		x, err := expr.CompileFilter(source)
		if err == nil {
			_, err = x.Match(newEvent("application/json", long))
		}
		if err == nil || !strings.Contains(err.Error(), expected) {
			t.Errorf("%.40s: error = %v, expected %q", source, err, expected)
		}
	}
}

func TestCompileErrors(t *testing.T) {
	for source, expected := range map[string]string{
		`bdy.ref == "x"`:        "can use body, headers",
		`event.kind == "x"`:     "can use body, headers",
		`body.ref = "x"`:        "column 10",
		`event.type`:            "true or false",
		`event.id > 1`:          "no matching overload",
		`body.ref.matches("(")`: "invalid matches",
		``:                      "Syntax error",
	} {
		if _, err := expr.CompileFilter(source); err == nil || !strings.Contains(err.Error(), expected) {
			t.Errorf("%s: error = %v, expected %q", source, err, expected)
		}
	}
}

func TestEvalText(t *testing.T) {
	for source, expected := range map[string]string{
		`body.data.object.customer`:        "cus_1",
		`body.id`:                          "9007199254740993",
		`body.big`:                         "18446744073709551615",
		`body.huge`:                        "100000000000000000001",
		`body.price`:                       "10.5",
		`body.live`:                        "true",
		`body.data.object`:                 `{"amount":250,"customer":"cus_1"}`,
		`[event.type, body.id, body.note]`: `["order.paid",9007199254740993,null]`,
		`body.items.map(i, i.n)`:           "[1,2]",
		`body.?ref`:                        "refs/heads/main",
		`body.?absent`:                     "",
		`body.absent.id`:                   "",
		`body.note`:                        "",
	} {
		if got, err := mustCompile(expr.CompileText(source)).EvalText(newEvent("application/json", body)); got != expected || err != nil {
			t.Errorf("%s = %q, %v; expected %q", source, got, err, expected)
		}
	}
}

func TestFieldsRoundTripThroughJSON(t *testing.T) {
	lookup := mustCompile(expr.CompileText(`body.keys.map(k, body["fields"][k])`))
	rapid.Check(t, func(t *rapid.T) {
		fields := rapid.MapOf(rapid.String(), rapid.OneOf(rapid.Int64().AsAny(), rapid.Uint64().AsAny(), rapid.String().AsAny())).Draw(t, "fields")
		keys, values := []string{}, []any{}
		for k, v := range fields {
			keys, values = append(keys, k), append(values, v)
		}
		data, _ := json.MarshalIndent(map[string]any{"keys": keys, "fields": fields}, "", " ")
		expected, _ := json.Marshal(values)
		if got, err := lookup.EvalText(newEvent("application/json", string(data))); got != string(expected) || err != nil {
			t.Fatalf("got %s, %v; expected %s", got, err, expected)
		}
	})
}

func FuzzBody(f *testing.F) {
	f.Add(body)
	f.Add(`[[],{"":[1e999,-0,"\ud800"]}]`)
	f.Add(`payload=%7B%7D`)
	equalsItself := mustCompile(expr.CompileFilter(`body == body`))
	wholeBody := mustCompile(expr.CompileText(`[body]`))
	f.Fuzz(func(t *testing.T, text string) {
		e := newEvent(formContentType, text)
		equal, err := equalsItself.Match(e)
		_, textErr := wholeBody.EvalText(e)
		for _, err := range []error{err, textErr} {
			if err != nil && strings.Contains(err.Error(), "internal error") { // a panic that CEL caught
				t.Fatal(err)
			}
		}
		if json.Valid(e.Body) && !equal && err == nil {
			t.Fatal("the body differs from itself")
		}
	})
}

func BenchmarkStripeEvent(b *testing.B) {
	var fields strings.Builder
	for i := range 60 {
		fmt.Fprintf(&fields, `"field_%d":"value number %d",`, i, i)
	}
	e := newEvent("application/json", `{"id":"evt_1","data":{"object":{"amount_due":5,`+fields.String()+`"customer":"cus_1"}},"type":"invoice.paid"}`)
	b.Run("when", func(b *testing.B) {
		x := mustCompile(expr.CompileFilter(`body.data.object.amount_due > 0`))
		b.ReportAllocs()
		for b.Loop() {
			if ok, err := x.Match(e); !ok {
				b.Fatal(err)
			}
		}
	})
	b.Run("order_by", func(b *testing.B) {
		x := mustCompile(expr.CompileText(`body.data.object.customer`))
		b.ReportAllocs()
		for b.Loop() {
			if key, err := x.EvalText(e); key != "cus_1" {
				b.Fatal(err)
			}
		}
	})
}

func BenchmarkLoop(b *testing.B) {
	x := mustCompile(expr.CompileFilter(`body.n.all(i, i == body.last)`))
	for _, n := range []int{100, 1000, 10_000} {
		e := newEvent("application/json", `{"n":[`+strings.Repeat("1,", n)+`1],"last":1}`)
		b.Run(strconv.Itoa(n), func(b *testing.B) {
			for b.Loop() {
				if ok, err := x.Match(e); !ok {
					b.Fatal(err)
				}
			}
		})
	}
}

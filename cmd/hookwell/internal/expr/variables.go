package expr

import (
	"net/http"
	"strings"
	"unsafe"

	"cel.dev/cel-go/cel"
	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"
	"github.com/tidwall/gjson"

	"github.com/go-hookwell/hookwell"
)

// variables is the activation for one evaluation. It converts each part of the event on first use.
type variables struct {
	event            hookwell.Event
	keepsBigIntegers bool
	json             string
	cache            []variable
}

type variable struct {
	name  string
	value ref.Val
}

func (*variables) Parent() cel.Activation { return nil }

func (v *variables) ResolveName(name string) (any, bool) {
	for _, cached := range v.cache {
		if cached.name == name {
			return cached.value, true
		}
	}
	var value ref.Val
	switch path, inBody := strings.CutPrefix(name, "body."); {
	case inBody:
		value = v.resolveBodyPath(path)
	case name == "body":
		value = v.resolveBodyPath("")
	case name == "headers":
		value = newHeaders(v.event.Header)
	case name == "event.id":
		value = types.String(v.event.ID)
	case name == "event.type":
		value = types.String(v.event.Type)
	case name == "event.source":
		value = types.String(v.event.Source)
	default:
		return nil, false
	}
	v.cache = append(v.cache, variable{name, value})
	return value, true
}

// resolveBodyPath returns the value at a dotted path in the body or, for an empty path, the body.
func (v *variables) resolveBodyPath(path string) ref.Val {
	if v.json == "" {
		data, err := v.event.JSON()
		if err != nil {
			return types.WrapErr(err)
		}
		// An event's bytes never change, so a body of megabytes need not be copied.
		v.json = strings.TrimSpace(unsafe.String(unsafe.SliceData(data), len(data)))
	}
	raw := v.json
	if path != "" {
		// gjson would look for an object inside a body that is a string.
		if raw = gjson.Get(raw, path).Raw; raw == "" || v.json[0] != '{' {
			return types.NewErr("no such key: %s", path)
		}
	}
	return (&node{raw: raw, keepsBigIntegers: v.keepsBigIntegers}).getValue()
}

// headers is a map with keys in lower case, whose lookups are case-insensitive.
type headers struct{ mapper }

func newHeaders(h http.Header) headers {
	lower := make(map[string]string, len(h))
	for name, values := range h {
		lower[strings.ToLower(name)] = strings.Join(values, ", ")
	}
	return headers{types.NewStringStringMap(types.DefaultTypeAdapter, lower)}
}

func lowercaseKey(key ref.Val) ref.Val {
	if name, ok := key.(types.String); ok {
		return types.String(strings.ToLower(string(name)))
	}
	return key
}

func (h headers) Find(key ref.Val) (ref.Val, bool) { return h.mapper.Find(lowercaseKey(key)) }
func (h headers) Get(key ref.Val) ref.Val          { return h.mapper.Get(lowercaseKey(key)) }
func (h headers) Contains(key ref.Val) ref.Val     { return h.mapper.Contains(lowercaseKey(key)) }

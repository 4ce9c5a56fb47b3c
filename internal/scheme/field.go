package scheme

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strings"

	"github.com/tidwall/gjson"
	"golang.org/x/net/http/httpguts"

	"github.com/go-hookwell/hookwell/internal/body"
)

type location uint8

const (
	inHeader location = iota + 1
	inQuery
	inForm
	inBody
	inItem
	inOption
)

// valueRef names one value in a request.
type valueRef struct {
	location location
	name     string
}

func parseRef(text string) (valueRef, error) {
	prefix, name, _ := strings.Cut(strings.TrimSpace(text), ".")
	f := valueRef{name: name}
	switch prefix {
	case "header", "headers":
		if httpguts.ValidHeaderFieldName(name) {
			f = valueRef{inHeader, http.CanonicalHeaderKey(name)}
		}
	case "query":
		f.location = inQuery
	case "form":
		f.location = inForm
	case "body":
		f.location = inBody
	case "item":
		f.location = inItem
	case "option":
		f.location = inOption
	}
	if f.location == 0 || name == "" {
		return f, fmt.Errorf("%q is not a field: write header.NAME, body.PATH, query.NAME, form.NAME or item.PATH", text)
	}
	return f, nil
}

func (f valueRef) String() string {
	return [...]string{"", "header ", "query parameter ", "form field ", "body field ", "item field ", "option "}[f.location] + f.name
}

// getValues returns every occurrence of the value.
func (f valueRef) getValues(r *Request) []string {
	switch f.location {
	case inHeader:
		return r.Header[f.name]
	case inQuery:
		return r.Params()[f.name]
	case inForm:
		form, _ := r.Form()
		return form[f.name]
	}
	if v := f.getValue(r); v != "" {
		return []string{v}
	}
	return nil
}

func (f valueRef) getValue(r *Request) string {
	switch f.location {
	case inBody:
		return r.getBodyField(f.name)
	case inItem:
		return strings.Clone(FormatLiteral(gjson.Get(r.Item, f.name)))
	case inOption:
		return r.Option(f.name)
	}
	if v := f.getValues(r); len(v) > 0 {
		return v[0]
	}
	return ""
}

func (r *Request) getBodyField(path string) string {
	if value, ok := r.decoded.getFormValue(path); ok {
		return value
	}
	if r.fieldCache == nil {
		return FormatLiteral(r.JSON(path))
	}
	value, ok := r.fieldCache[path]
	if !ok {
		value = FormatLiteral(r.JSON(path))
		r.fieldCache[path] = value
	}
	return value
}

func (f valueRef) isInBody() bool {
	return f.location == inBody || f.location == inForm || f.location == inItem
}

func (f valueRef) isInItem() bool { return f.location == inItem }

func (f valueRef) setValue(r *Request, value string) error {
	switch f.location {
	case inHeader:
		r.Header[f.name] = []string{value}
	case inQuery:
		r.SetParam(f.name, value)
	case inForm:
		r.SetForm(f.name, value)
	case inBody:
		if !body.StartsJSON(r.Body) {
			return fmt.Errorf("the body must be JSON, because the scheme puts %s there", f.name)
		}
		if r.JSON(f.name).Type == gjson.Number {
			return r.SetJSON(f.name, json.Number(value))
		}
		return r.SetJSON(f.name, value)
	}
	return nil
}

// fieldPart is the first of several values that is present.
type fieldPart struct {
	alternatives []valueRef
	optional     bool
}

func (c fieldPart) getValue(r *Request) string {
	for _, f := range c.alternatives {
		if v := f.getValue(r); strings.TrimSpace(v) != "" {
			return v
		}
	}
	return ""
}

// field is a parsed field, as Def describes it.
type field []fieldPart

func parseField(text string) (field, error) {
	if text == "" {
		return nil, nil
	}
	var out field
	for part := range strings.SplitSeq(text, "+") {
		var c fieldPart
		part, c.optional = strings.CutSuffix(strings.TrimSpace(part), "?")
		for alternative := range strings.SplitSeq(part, "|") {
			f, err := parseRef(alternative)
			if err != nil {
				return nil, err
			}
			c.alternatives = append(c.alternatives, f)
		}
		out = append(out, c)
	}
	return out, nil
}

func (f field) getValue(r *Request) string {
	if len(f) == 1 {
		return f[0].getValue(r)
	}
	var values []string
	for _, c := range f {
		if v := c.getValue(r); v != "" {
			values = append(values, v)
		} else if !c.optional {
			return ""
		}
	}
	return strings.Join(values, ".")
}

func (f field) listRefs() (all []valueRef) {
	for _, c := range f {
		all = append(all, c.alternatives...)
	}
	return all
}

package scheme

import (
	"cmp"
	"crypto/rand"
	"encoding/json"
	mathrand "math/rand/v2"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"

	"github.com/go-hookwell/hookwell/internal/body"
)

// NewID returns a random event ID in the sender's style.
func (s Sample) NewID() string {
	if s.NumericID {
		return strconv.FormatInt(1e14+mathrand.Int64N(9e14), 10)
	}
	return s.IDPrefix + rand.Text()
}

// Sample returns an example event. An empty ID is random, and an empty type is
// the sample's own.
func (v *Verifier) Sample(id, eventType string, timestamp time.Time) Message {
	s := v.Def.Sample
	usesDefaultTemplate, hasType := s.Body == "", eventType != ""
	if usesDefaultTemplate {
		s.ContentType, s.Body = v.buildDefaultTemplate()
	}
	id, eventType = cmp.Or(id, s.NewID()), cmp.Or(eventType, s.Type, "example.created")
	if !isNumber(id) {
		s.Body = strings.ReplaceAll(s.Body, `":{{id}}`, `":"{{id}}"`)
	}
	dot := strings.LastIndex(eventType, ".")
	values := []string{
		"{{id}}", id, "{{type}}", eventType, "{{subject}}", eventType[:max(dot, 0)], "{{action}}", eventType[dot+1:],
		"{{unix}}", Seconds.Format(timestamp), "{{time}}", timestamp.UTC().Format(time.RFC3339),
	}
	for _, o := range v.Def.Options {
		first, _, _ := strings.Cut(cmp.Or(v.Options[o.Name], o.Example), ",")
		values = append(values, "{{option."+o.Name+"}}", strings.TrimSpace(first))
	}
	m := Message{Method: v.Def.Methods[0], Header: http.Header{"Content-Type": {cmp.Or(s.ContentType, "application/json")}}}
	for name, value := range s.Header {
		m.Header.Set(name, strings.NewReplacer(values...).Replace(value))
	}
	escape := escapeJSON
	if IsForm(m.Header) {
		escape = url.QueryEscape
	}
	for i := 1; i < len(values); i += 2 {
		values[i] = escape(values[i])
	}
	m.Body = []byte(strings.NewReplacer(values...).Replace(s.Body))

	r := v.newItemRequest(&m)
	v.idField.setHeaderValue(r, id)
	v.typeField.setHeaderValue(r, eventType)
	// Templates do not contain the fields that a user configures.
	if usesDefaultTemplate || v.EventID != "" {
		v.setSampleField(r, v.idField, id)
	}
	if usesDefaultTemplate || v.EventType != "" && (hasType || v.typeField.getValue(r) == "") {
		v.setSampleField(r, v.typeField, eventType)
	}
	for _, signed := range v.content {
		if signed.field.getHeaderName() == "" && signed.field.getValue(r) == "" {
			v.setSampleField(r, signed.field, rand.Text())
		}
	}
	m.Query, m.Body = r.Query, r.Body
	m.ID, m.Type = v.readIDAndType(r)
	return m
}

// buildDefaultTemplate returns the sample template for a definition that has none: a form, a batch or an object.
func (v *Verifier) buildDefaultTemplate() (contentType, body string) {
	const event = `{"id":"{{id}}","type":"{{type}}"}`
	switch batch := v.Def.Batch; {
	case strings.HasPrefix(batch, "form."):
		return FormType, url.QueryEscape(strings.TrimPrefix(batch, "form.")) + "=[" + event + "]"
	case slices.ContainsFunc([]field{v.idField, v.typeField, v.timestampField}, func(f field) bool { return f != nil && f[0].alternatives[0].location == inForm }):
		return FormType, "id={{id}}&type={{type}}"
	case batch == "":
		return "", event
	case batch == "@this" || batch == Lines:
		return "", "[" + event + "]"
	}
	body, _ = sjson.SetRaw("{}", v.Def.Batch, "["+event+"]")
	return "", body
}

// setSampleField sets f to value in a sample, if the body's format allows it. For a
// field of several parts, value is split at dots, and each remaining required
// part gets random text.
func (v *Verifier) setSampleField(r *Request, f field, value string) {
	if f.getValue(r) == value {
		return
	}
	values := strings.SplitN(value, ".", len(f))
	for i, c := range f {
		if i == len(values) {
			if c.optional || c.getValue(r) != "" {
				values = append(values, "")
				continue
			}
			values = append(values, rand.Text())
		}
		switch target := c.alternatives[0]; {
		case target.location == inItem:
			path := "0." + target.name
			if batch := v.Def.Batch; batch != "@this" && batch != Lines {
				path = batch + "." + path
			}
			setSampleJSON(r, path, values[i])
			r.Item = v.getSingleItem(r)
		case target.location == inBody:
			setSampleJSON(r, target.name, values[i])
		case target.location != inForm || r.IsForm():
			_ = target.setValue(r, values[i]) // only the body can fail
		}
	}
}

// setSampleJSON preserves the type of a number, so that the sample still decodes as the sender's events do.
func setSampleJSON(r *Request, path, text string) {
	var value any = text
	if r.JSON(path).Type == gjson.Number && isNumber(text) {
		value = json.Number(text)
	}
	if body.StartsJSON(r.Body) {
		_ = r.SetJSON(path, value) // a path that cannot be written leaves the field absent
	}
}

func isNumber(text string) bool { return gjson.Valid(text) && gjson.Parse(text).Type == gjson.Number }

func escapeJSON(s string) string {
	quoted, _ := json.Marshal(s)
	return string(quoted[1 : len(quoted)-1])
}

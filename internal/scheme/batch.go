package scheme

import (
	"fmt"
	"maps"
	"math"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/go-hookwell/hookwell/internal/body"
)

const (
	// maxEnvelopeBytes bounds the bytes that splitting a batch adds by copying its envelope.
	maxEnvelopeBytes = 16 << 20
	// minOversizedBatch is a size below which no batch has enough types to exceed the limits.
	minOversizedBatch = 8 << 10
)

var errBatchTooLarge = NewFailure(BodyTooLarge, fmt.Sprintf(
	"the batch cannot be split by type within the limits of %d events and %d bytes of repeated envelope", MaxBatch, maxEnvelopeBytes))

// BatchItem is one event of a split batch: an element in the batch's envelope or,
// past the limits, all elements of one type.
type BatchItem struct {
	Message
	// HasOwnID is true if the ID is safe to dedupe on, and is not the whole request's.
	HasOwnID bool
}

// batch is a parsed list of events.
type batch struct {
	document       string
	elements       []string
	prefix, suffix string // the JSON around the elements
	formField      string // the form field that contains the JSON, if any
	envelopeSize   int
}

// Split returns the events of the decoded message m, or nil if it is not a
// well-formed batch of two or more elements.
func (v *Verifier) Split(m Message) []BatchItem {
	if !v.splitsBatches {
		return nil
	}
	r := v.newRequest(&m)
	list := v.parseBatch(r, math.MaxInt)
	if len(list.elements) < 2 || !list.isSplittable(r) {
		return nil
	}
	envelope := list.newEnvelope(m)
	sharedID, _ := v.readIDAndType(r)
	if list.isWithinLimits(len(list.elements)) {
		items := make([]BatchItem, len(list.elements))
		for i, element := range list.elements {
			item := v.wrapElements(&list, envelope, element)
			itemRequest := v.newRequest(&item)
			itemRequest.Item = element
			item.ID, item.Type = v.readIDAndType(itemRequest)
			items[i] = BatchItem{item, item.ID != "" && item.ID != sharedID && v.HasStableID()}
		}
		return items
	}
	types, groups := v.groupByType(&list, envelope)
	if !list.isWithinLimits(len(types)) {
		return nil // Verify rejects it
	}
	items := make([]BatchItem, len(types))
	for i, eventType := range types {
		item := v.wrapElements(&list, envelope, groups[eventType]...)
		item.ID, item.Type = sharedID, eventType
		items[i].Message = item
	}
	return items
}

// checkBatchSize rejects a batch that Split cannot divide, whose elements would miss their destinations.
func (v *Verifier) checkBatchSize(r *Request) error {
	if !v.splitsBatches || r.decoded == nil && len(r.Body) < minOversizedBatch {
		return nil
	}
	list := v.parseBatch(r, math.MaxInt)
	if len(list.elements) < 2 || list.isWithinLimits(len(list.elements)) || !list.isSplittable(r) {
		return nil
	}
	envelope := list.newEnvelope(Message{Method: r.Method, Query: r.Query, Header: r.Header, decoded: r.decoded})
	if types, _ := v.groupByType(&list, envelope); !list.isWithinLimits(len(types)) {
		return errBatchTooLarge
	}
	return nil
}

func (list *batch) isWithinLimits(eventCount int) bool {
	return eventCount == 1 || eventCount <= MaxBatch && eventCount*list.envelopeSize <= maxEnvelopeBytes
}

// isSplittable reports whether the events can be built without losing part of the request.
func (list *batch) isSplittable(r *Request) bool {
	if d := r.decoded; d != nil && (len(d.Files) > 0 || list.formField != "" && len(d.Form[list.formField]) != 1) {
		return false
	}
	return list.prefix == "" || ValidJSON([]byte(list.document))
}

// newEnvelope returns m with the headers of its events, whose bodies are uncompressed UTF-8.
func (list *batch) newEnvelope(m Message) Message {
	if m.decoded == nil {
		return m
	}
	m.Header = omitHeaders(m.Header, "Content-Encoding", "Content-Length")
	if list.formField != "" {
		m.Header.Set("Content-Type", FormType)
	} else if contentType := m.Header.Get("Content-Type"); contentType != "" {
		m.Header.Set("Content-Type", body.ParseMediaType(contentType))
	}
	return m
}

// wrapElements returns envelope with a body that contains only the given elements.
func (v *Verifier) wrapElements(list *batch, envelope Message, elements ...string) Message {
	separator := ","
	if list.prefix == "" {
		separator = "\n"
	}
	joined := strings.Join(elements, separator)
	data := make([]byte, 0, len(list.prefix)+len(joined)+len(list.suffix))
	data = append(append(append(data, list.prefix...), joined...), list.suffix...)
	if list.formField != "" {
		form := maps.Clone(envelope.decoded.Form)
		form.Set(list.formField, string(data))
		data = []byte(form.Encode())
	}
	envelope.Body, envelope.decoded = data, nil
	if list.formField != "" {
		envelope.decoded = v.decodeBody(envelope.Method, envelope.Query, envelope.Header, data)
	}
	return envelope
}

// groupByType returns the types of the elements in order of first appearance, and the elements of each.
func (v *Verifier) groupByType(list *batch, envelope Message) (types []string, groups map[string][]string) {
	empty := v.wrapElements(list, envelope)
	r := v.newRequest(&empty)
	r.fieldCache = map[string]string{}
	groups = map[string][]string{}
	for _, r.Item = range list.elements {
		_, eventType := v.readIDAndType(r)
		if groups[eventType] == nil {
			types = append(types, eventType)
		}
		groups[eventType] = append(groups[eventType], r.Item)
	}
	return types, groups
}

// parseBatch returns up to limit elements of the batch in r.
func (v *Verifier) parseBatch(r *Request, limit int) batch {
	var list batch
	path := v.Def.Batch
	if name, isFormField := strings.CutPrefix(path, "form."); isFormField && !body.StartsJSON(r.Body) {
		if form, _ := r.Form(); form.Has(name) {
			list, path = batch{document: form.Get(name), formField: name}, "@this"
		}
	}
	if list.formField == "" {
		if r.decoded.isFormObject() {
			return list
		}
		if list.document = string(r.getDocument()); r.decoded != nil && r.decoded.Form != nil {
			list.formField = body.PayloadField
		}
	}
	list.readElements(path, limit)
	list.envelopeSize = len(list.prefix) + len(list.suffix)
	if r.decoded != nil {
		for name, values := range r.decoded.Form {
			if name != list.formField {
				list.envelopeSize += len(values)*len(name) + len(strings.Join(values, "&"))
			}
		}
	}
	return list
}

func (list *batch) readElements(path string, limit int) {
	document := list.document
	var value gjson.Result
	if path == Lines || path == "@this" {
		value = gjson.Parse(document)
	} else {
		value = gjson.Get(document, path)
	}
	var elements []string
	switch {
	case value.IsArray():
		start, end := 0, 0
		value.ForEach(func(_, element gjson.Result) bool {
			if elements == nil {
				start = element.Index
			}
			elements, end = append(elements, element.Raw), element.Index+len(element.Raw)
			return len(elements) < limit
		})
		if elements == nil || end > len(document) || start > end || !strings.HasPrefix(document[start:], elements[0]) {
			return
		}
		list.prefix, list.suffix = document[:start], document[end:]
	case value.IsObject() && path == Lines:
		for line := range strings.Lines(document) {
			if line = strings.TrimSpace(line); line == "" {
				continue
			}
			if !ValidJSON([]byte(line)) {
				elements = []string{document} // one object over several lines
				break
			}
			if elements = append(elements, line); len(elements) == limit {
				break
			}
		}
	case value.IsObject():
		elements = []string{value.Raw}
	}
	list.elements = elements
}

// getSingleItem returns the element of a batch of one.
func (v *Verifier) getSingleItem(r *Request) string {
	if elements := v.parseBatch(r, 2).elements; len(elements) == 1 {
		return elements[0]
	}
	return ""
}

// findCommonType returns the type of a batch's elements, if they all have the same.
func (v *Verifier) findCommonType(r *Request) (shared string) {
	elements := v.parseBatch(r, MaxBatch+1).elements
	if len(elements) > MaxBatch {
		return ""
	}
	itemRequest := *r
	itemRequest.fieldCache = map[string]string{}
	for i, element := range elements {
		itemRequest.Item = element
		eventType := v.typeField.getValue(&itemRequest)
		if i > 0 && eventType != shared {
			return ""
		}
		shared = eventType
	}
	return shared
}

package hookwell

import (
	"crypto/rand"
	"crypto/sha256"
	"encoding/binary"
	"slices"
	"strconv"
	"time"

	"github.com/go-hookwell/hookwell/internal/scheme"
)

// Key identifies an event to a store.
//
// An event is a duplicate if any of its keys matches a stored key that is not LookupOnly.
// A new event's keys are stored, each with its own flag, unless they already exist.
type Key struct {
	// Sum is a SHA-256 hash whose input includes the source's name.
	Sum [32]byte
	// LookupOnly marks a key that does not make a later event a duplicate.
	LookupOnly bool
	// Discriminator distinguishes events that share Sum. A stored key matches only if
	// the two discriminators are equal or either is zero.
	Discriminator int64
}

// Item is an event as it is stored, with no credentials, and its keys. If the
// event has an ID, the first key starts with the [IDPrefix] of that ID.
type Item struct {
	Event
	Keys []Key
}

// IDPrefix returns the first bytes of the key by which a store finds an event from its sender's ID.
func IDPrefix(id string) [6]byte {
	var buf [128]byte
	sum := sha256.Sum256(append(buf[:0], id...))
	return [6]byte(sum[:])
}

// Items returns what to store for e: one item, or one for each element of a batch.
func (s *Source) Items(e Event) []Item {
	e.Source, e.ID, e.Type = s.name, scheme.TruncateName(e.ID), scheme.TruncateName(e.Type)
	request := s.verifier.Decode(e.toMessage())
	if elements := s.verifier.Split(request); elements != nil {
		return s.buildBatchItems(e, request, elements)
	}
	single := new(struct { // in one allocation
		items [1]Item
		keys  [2]Key
	})
	item := &single.items[0]
	item.Event, item.Keys = e, s.appendRequestKeys(single.keys[:0], request, e.Time)
	if key, ok := s.computeRawKey(request); ok {
		item.Keys = append(item.Keys, key)
	}
	item.Header, item.Query = s.verifier.Redact(e.Header, e.Query)
	item.Body = s.verifier.RedactBody(e.Body)
	return single.items[:]
}

// buildBatchItems returns an item for each of the elements into which request was split.
func (s *Source) buildBatchItems(e Event, request scheme.Message, elements []scheme.BatchItem) []Item {
	dependsOnHeaders := request.DependsOnHeaders()
	// Version 0.1.0 split only plain JSON in which every element has an ID, and stored other batches whole.
	var requestKeys []Key
	if dependsOnHeaders || s.verifier.IsIDAdded() || slices.ContainsFunc(elements, func(e scheme.BatchItem) bool { return !e.HasOwnID }) {
		if !s.verifier.HasStableID() {
			request.ID = ""
		}
		requestKeys = s.appendRequestKeys(nil, request, e.Time)
	}
	rawKey, hasRawKey := s.computeRawKey(request)
	header, query := s.verifier.Redact(elements[0].Header, e.Query)

	items := make([]Item, len(elements))
	for index, element := range elements {
		var keys []Key
		if element.HasOwnID {
			keys = s.appendKeys(nil, element.Message, e.Time)
		} else if element.ID != "" {
			keys = []Key{newSearchKey(element.ID)}
		}
		for _, key := range requestKeys {
			var discriminator int64
			if key.Discriminator != 0 {
				discriminator = s.verifier.ComputeDiscriminator(element.Message)
			}
			switch {
			case key.LookupOnly:
			case dependsOnHeaders:
				// A replay with other headers is not split, so it must find the request's own key.
				key.Discriminator = scheme.ComputeItemDiscriminator(index, element.ID, discriminator)
			case element.HasOwnID:
				key.LookupOnly = true
			default:
				itemKey := s.computeKey("item", string(key.Sum[:]), strconv.Itoa(index))
				itemKey.Discriminator, key.LookupOnly = discriminator, true
				keys = append(keys, itemKey)
			}
			keys = append(keys, key)
		}
		if hasRawKey && (element.HasOwnID || !rawKey.LookupOnly) {
			keys = append(keys, Key{Sum: rawKey.Sum, Discriminator: scheme.ComputeItemDiscriminator(index, element.ID, 0)})
		}
		items[index] = Item{e.withMessage(element.Message), keys}
		items[index].Header, items[index].Query = header, query
		items[index].Body = s.verifier.RedactBody(element.Body)
	}
	return items
}

// appendRequestKeys appends the keys of a whole request, then those that version
// 0.1.0 computed for it, if they differ.
func (s *Source) appendRequestKeys(keys []Key, request scheme.Message, signedAt time.Time) []Key {
	keys = s.appendKeys(keys, request, signedAt)
	legacy, differs := s.verifier.ReadAsLegacy(request)
	if !differs {
		return keys
	}
	// Keys on the body's bytes are not LookupOnly: a replay with another unsigned ID or
	// Content-Type was a duplicate under them, and must remain one.
	legacyKeys := s.appendKeys(nil, legacy, signedAt)
	if legacy.ID != "" && request.ID != "" {
		legacyKeys[0].LookupOnly = true // it lacks the decoded fields, so different events could share it
	}
	if s.dedupeBody && s.verifier.IsIDAdded() {
		// The scheme may have gained its type together with its ID.
		untyped := s.computeBodyKey(legacy, "")
		untyped.LookupOnly = true
		legacyKeys = append(legacyKeys, untyped)
	}
	for _, key := range legacyKeys {
		if !slices.ContainsFunc(keys, func(k Key) bool { return k.Sum == key.Sum }) {
			keys = append(keys, key)
		}
	}
	return keys
}

// computeRawKey returns a key that the unsigned Content-Type and Content-Encoding
// headers cannot change, if they can change the request's ID key. A request without
// an ID only looks it up, since it may be a replay whose headers hide the ID.
func (s *Source) computeRawKey(request scheme.Message) (Key, bool) {
	opaque, ok := s.verifier.ReadWithoutFields(request)
	if !ok {
		return Key{}, false
	}
	discriminator := strconv.FormatInt(s.verifier.ComputeDiscriminator(opaque), 10)
	key := s.computeKey("raw", hashBytes(request.Body), append(s.verifier.ReadIdentity(opaque), opaque.ID, discriminator)...)
	key.LookupOnly = request.ID == ""
	return key, true
}

func (s *Source) appendKeys(keys []Key, m scheme.Message, signedAt time.Time) []Key {
	hasStableID := m.ID != "" && s.verifier.HasStableID()
	if hasStableID {
		key := s.computeKey("id", m.ID, s.verifier.ReadIdentity(m)...)
		key.Discriminator = s.verifier.ComputeDiscriminator(m)
		*(*[6]byte)(key.Sum[:]) = IDPrefix(m.ID)
		keys = append(keys, key)
	} else if m.ID != "" {
		keys = append(keys, newSearchKey(m.ID))
	}
	// If the ID is unsigned, a recorded request can be replayed with any ID and type.
	if unique := s.verifier.Def.UniqueBodies; unique != nil {
		key := s.computeKey("bytes", hashBytes(m.Body))
		key.LookupOnly = !slices.Contains(unique, s.verifier.ReadSchemeType(m))
		keys = append(keys, key)
	}
	switch {
	case hasStableID:
	case s.dedupeBody:
		// Either type may be the only difference between two events.
		keys = append(keys, s.computeBodyKey(m, slices.Compact([]string{m.Type, s.verifier.ReadSchemeType(m)})...))
	case !signedAt.IsZero():
		// The signed content distinguishes two requests that differ in a signed ID, nonce or URL.
		signed, _ := s.verifier.HashSignedContent(m)
		keys = append(keys, s.computeKey("replay", hashBytes(m.Body), scheme.RFC3339.Format(signedAt), string(signed[:])))
	}
	return keys
}

func (s *Source) computeBodyKey(m scheme.Message, types ...string) Key {
	if len(m.Body) == 0 {
		return s.computeKey("query", m.Query, types...)
	}
	return s.computeKey("body", hashBytes(m.Body), types...)
}

// newSearchKey returns a key that only lets a store find the event by its ID.
func newSearchKey(id string) Key {
	key, prefix := Key{LookupOnly: true}, IDPrefix(id)
	rand.Read(key.Sum[:])
	copy(key.Sum[:], prefix[:])
	return key
}

func hashBytes(b []byte) string {
	sum := sha256.Sum256(b)
	return string(sum[:])
}

// computeKey hashes its arguments with their lengths. Stores persist these sums, so the layout must never change.
func (s *Source) computeKey(kind, first string, rest ...string) Key {
	var buf [256]byte
	b := buf[:0]
	appendPart := func(part string) { b = append(binary.AppendUvarint(b, uint64(len(part))), part...) }
	appendPart(s.name)
	appendPart(kind)
	appendPart(first)
	for _, part := range rest {
		appendPart(part)
	}
	return Key{Sum: sha256.Sum256(b)}
}

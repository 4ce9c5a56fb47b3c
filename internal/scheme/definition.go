// Package scheme implements every signature scheme. A [Def] declares a sender's
// format, and [New] combines it with secrets into a [Verifier], which both
// verifies and signs requests.
package scheme

import (
	"net/http"
	"time"
)

// Def describes how one sender signs and identifies its requests.
//
// A field names a value in a request:
//
//	header.Name   a header
//	query.name    a query parameter
//	form.name     a field of a form or multipart form (the query's, for a GET)
//	body.a.0.b    a string, number or boolean in the JSON; for a form, in its payload field or else among its fields
//	item.a.b      the same within one element of Batch
//	option.name   one of Options
//
// "a|b" is the first of a and b that is present. "a+b" joins values with a dot,
// and is absent if one of them is, unless that one ends in "?".
//
// ID, Type, Identity, Discriminator and the hooks Describe, Discriminate and Handshake
// read the body as package body decodes it. Verification and signing read the raw bytes.
type Def struct {
	Name string
	// Mode distinguishes definitions that share a Name. The first is the default.
	Mode string

	// Algorithm defaults to HMACSHA256.
	Algorithm Algorithm
	// Signature is the field that contains the signature. Every alternative is a
	// candidate, and "{n}" in a header's name expands to 1 through 100.
	Signature string
	// Format is the template of that field, as in "t={ts},v1={sig}". It defaults to "{sig}".
	Format string
	// Separator splits the field into entries. Each of its bytes is a delimiter; signing uses the first.
	Separator string
	// MultiSignature says how the sender lists a signature for each of its secrets.
	MultiSignature MultiSignatureMode
	// Encoding of the signature. It defaults to Hex.
	Encoding Encoding
	// Content is the signed text. Each placeholder is a field, or one of body, ts,
	// id, url, method and crc32. It defaults to "{body}".
	Content string
	// SignsDecodedBody marks a sender that signs the body and then compresses it.
	// {body} is then the body with its Content-Encoding reversed, up to MaxBody.
	SignsDecodedBody bool
	// RequiredHeaders maps header names to their required values. Signing sets them.
	RequiredHeaders map[string]string
	// BodyUnsigned marks Content that does not cover the body and differs in each request.
	// The inbox then accepts that text with one body only.
	BodyUnsigned bool

	// Time is the field with the signed time, unless Format has {ts}.
	Time string
	// TimeUnit defaults to Seconds.
	TimeUnit TimeUnit
	// Tolerance is the default maximum clock difference, in either direction. It defaults to five minutes.
	Tolerance time.Duration
	// MaxRetryAge extends Tolerance into the past, for a sender whose retries keep
	// the first attempt's time. Forever sets no bound.
	MaxRetryAge time.Duration

	Secret  Secret
	Options []Option

	// ID and Type are fields.
	ID, Type string
	// UnstableID marks an ID that is reported but is not safe to dedupe on.
	UnstableID bool
	// Identity lists what must be equal, besides the ID, for an event to be a
	// duplicate: fields, or "type".
	Identity []string
	// Discriminator lists signed values that differ between two events with one ID
	// and never between retries: fields, "type", or "body" for the body's digest.
	// Unlike ID and Identity, it is not an input of the key's hash. Stores keep
	// its hash, so changing a released list makes retries across the upgrade new events.
	Discriminator []string
	// IDAdded marks an ID that version 0.1.0 did not deduplicate on. The keys that
	// it stored for such a request are looked up too.
	IDAdded bool
	// UniqueBodies lists the types for which two events never have equal bodies, for a sender
	// that signs neither ID nor time.
	UniqueBodies []string
	// Batch is the JSON path of the list of events: "@this" for the body itself,
	// Lines, or "form.name" for a JSON list in a form field. Each element becomes an
	// event if ID or Type reads an item, or Describe is set.
	Batch string

	// Methods that carry events. It defaults to POST.
	Methods []string
	// MaxBody defaults to 1 MiB.
	MaxBody int64
	// Success defaults to an empty 200.
	Success Response
	// EmptyRefusalBody omits the body of a rejection, for a sender that requires empty responses.
	EmptyRefusalBody bool
	// Credentials are further headers and query parameters, as fields, that are
	// never stored. Authorization, Cookie and a token's own field are always included.
	Credentials []string
	// NeedsURL marks a definition whose hooks read Request.URL.
	NeedsURL bool

	Hooks
	Doc    Doc
	Sample Sample
}

// Hooks implement behavior that the fields of Def cannot declare. All are optional.
type Hooks struct {
	// Probe responds to a request before verification, or returns nil. It receives
	// every method. Nothing is stored.
	Probe func(r *Request) *Response
	// Handshake responds to a verified request that is not an event, or returns nil.
	Handshake func(r *Request) *Response
	// Parts replaces Content. Every part must verify, and there must be at least one.
	Parts func(r *Request) ([]Part, error)
	// Prepare changes a request before it is signed.
	Prepare func(r *Request) error
	// WriteSignatures replaces Signature when signing. It gets one encoded signature for each part.
	WriteSignatures func(r *Request, signatures []string) error
	// Check runs after the signature is verified. An error rejects the request.
	Check func(r *Request) error
	// Describe overrides the values of the ID and Type fields. Request.Item is set
	// for an element of a batch.
	Describe func(r *Request, id, eventType string) (string, string)
	// Discriminate returns values to add to those of Def.Discriminator. Request.Item
	// is set for an element of a batch.
	Discriminate func(r *Request, id, eventType string) []string
	// RedactBody returns a copy of body without the secret that it contains. Signing must restore it.
	RedactBody func(body []byte) []byte
	// Custom replaces the whole signature check, for signed tokens and fetched keys.
	Custom func(v *Verifier) (Authenticator, error)
}

// Authenticator verifies and signs in a way that Content cannot describe.
type Authenticator interface {
	// Verify sets Request.Time if a timestamp is signed. The Verifier checks the tolerance.
	Verify(r *Request) error
	Sign(r *Request, key *Key) error
}

// Part is one separately signed part of a request.
type Part struct {
	// Messages are the texts that the sender may have signed. Signing uses the first.
	Messages [][]byte
	// Signatures, still encoded. Nil means those in Def.Signature.
	Signatures []string
}

// Secret describes how a configured secret is decoded into a key.
type Secret struct {
	// Prefix starts a generated secret. With an Encoding it is removed, if present.
	Prefix string
	// Encoding of the key. If empty, the whole text is the key. A public key may also be PEM.
	Encoding Encoding
	// Min is the minimum size of the key in bytes, 16 if zero.
	Min int
	// Decode replaces the rules above. It returns each candidate key for
	// the secret; signing uses the first. Its error must not quote the secret.
	Decode func(secret string) ([][]byte, error)
	// Generate replaces the default generator, which uses Prefix and Encoding.
	Generate func() string
	// Optional marks a scheme that fetches its keys, and needs none configured.
	Optional bool
}

// Option is a setting that a scheme takes besides its secrets.
type Option struct {
	Name, Doc string
	Required  bool
	// Secret marks a value that configuration must take from env: or file:.
	Secret bool
	// MustMatchField is a field that must equal one of the option's comma-separated values.
	MustMatchField string
	// Example is a value for documentation and tests.
	Example string
}

// Response is an HTTP response. A zero Status is 200.
type Response struct {
	Status      int
	ContentType string
	Body        string
	Header      http.Header
	// Notice is logged for the operator, at a bounded rate.
	Notice string
}

// Doc contains the text of the provider reference that cannot be derived from the definition.
type Doc struct {
	Title, Summary string
	// Setup says where the secret comes from.
	Setup string
	// Signed describes the signed text where Content does not.
	Signed string
	// Handshake describes probes and handshakes.
	Handshake string
	// Synchronous names the requests that need a response from the application.
	Synchronous string
	Notes       string
	// Collisions states whether two different events can share a dedupe key, and
	// Retries whether a retry can miss the key of its first copy.
	Collisions, Retries string
	// Forwarding says how a forward differs from the request received, other than in its signature headers.
	Forwarding string
	// Checked names the SDK or documentation that the definition was checked against.
	Checked string
	Link    string
}

// Sample is an example event. In Body and Header, {{id}}, {{type}}, {{unix}},
// {{time}} (RFC 3339) and {{option.name}} are filled in, and {{subject}} and
// {{action}}, which are the type before and after its last dot.
type Sample struct {
	Type, Body string
	// ContentType defaults to application/json.
	ContentType string
	Header      map[string]string
	// IDPrefix starts a generated ID. NumericID makes it a number.
	IDPrefix  string
	NumericID bool
}

// Algorithm is a signature algorithm.
type Algorithm string

// The algorithms. Token is the secret itself, and Basic is HTTP basic
// authentication with a secret of the form "user:password".
const (
	HMACSHA256  Algorithm = "hmac-sha256"
	HMACSHA1    Algorithm = "hmac-sha1"
	HMACSHA512  Algorithm = "hmac-sha512"
	Ed25519     Algorithm = "ed25519"
	ECDSASHA256 Algorithm = "ecdsa-sha256"
	RSASHA256   Algorithm = "rsa-sha256"
	Token       Algorithm = "token"
	Basic       Algorithm = "basic"
)

// MultiSignatureMode is the format of a request with several signatures.
type MultiSignatureMode int

// The formats: a list in one field, a repeated header, or
// one in each alternative of Def.Signature.
const (
	InList MultiSignatureMode = iota + 1
	InRepeatedHeader
	InEachHeader
)

const (
	// Forever is the Def.MaxRetryAge of a sender whose retries have no known end.
	Forever time.Duration = 1<<63 - 1
	// Lines is the Def.Batch of a body that is a JSON array, JSON lines or one object.
	Lines = "@lines"
)

// Limits on requests and sources.
const (
	MaxSignatures   = 16
	MaxSecrets      = MaxSignatures
	MaxSignatureLen = 16 << 10
	MaxNameLen      = 512 // of an ID or a type
	MaxBatch        = 10_000
	MaxTolerance    = 30 * time.Minute
)

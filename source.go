package hookwell

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/go-hookwell/hookwell/internal/names"
	"github.com/go-hookwell/hookwell/internal/scheme"
)

// Clock provides the current time.
type Clock interface{ Now() time.Time }

// SourceConfig describes a sender.
type SourceConfig struct {
	// Name identifies the source in paths, logs and dedupe keys: up to 64 letters,
	// digits, dots, hyphens and underscores. It is required.
	Name string
	// Scheme is a name from [Schemes]. It is required unless Custom is set.
	Scheme string
	// Mode selects one of the sender's signing methods. If empty, it is the scheme's first.
	Mode string
	// Custom describes a sender that has no built-in scheme.
	Custom *Scheme
	// Secrets are all accepted, so that one can be rotated. Surrounding white
	// space is trimmed. For a public-key scheme a secret is the sender's public
	// key, or a private key from [GenerateSecret], which also signs.
	Secrets []string
	// Options are the scheme's own settings, such as the account that events must
	// come from. [LookupScheme] lists them.
	Options map[string]string
	// URL is the public address that the sender calls. A scheme that signs it needs it.
	URL string

	// Methods are the HTTP methods that carry events: POST, PUT, PATCH, DELETE or, if the
	// scheme signs the URL or uses a token, GET. If empty they are the scheme's, POST for most.
	Methods []string

	// AllowedIPs, unless nil, are the IP addresses and CIDR ranges that requests may come from.
	// Any other request, even a handshake, gets the usual 401 before its body is read.
	AllowedIPs []string
	// TrustedProxies are the IP addresses and CIDR ranges whose X-Forwarded-For gives the client's
	// address for AllowedIPs. The client is the rightmost address that is not one of them.
	TrustedProxies []string

	// Header renames the header that contains the signature.
	Header string
	// Tolerance is the maximum difference between a signed time and now. If zero
	// it is the scheme's, five minutes for most. It is 30 minutes at most.
	Tolerance time.Duration
	// MaxBody is the largest body in bytes. If zero it is the scheme's, 1 MiB for most.
	// It also bounds the size to which a body is decompressed.
	MaxBody int64

	// ID and Type are the fields with an event's ID and type, instead of the scheme's
	// own: "body.data.id", "header.X-Request-Id". [Scheme] gives the syntax.
	ID, Type string
	// DedupeBody deduplicates events that have no stable ID by type and body.
	// Different events with equal bytes are then lost.
	DedupeBody bool
	// EraseAfterDelivery makes an inbox erase an event's content, as ops.Ops.Erase does, once all
	// its deliveries are done or superseded. It also applies to events that are already stored.
	EraseAfterDelivery bool
	// Validate, if set, runs after the signature is verified. A body that is not JSON
	// then gets 400, and one for which Validate fails gets 422.
	Validate func(Event) error

	// Explain adds the likely cause and fix to each logged rejection.
	Explain bool
	// Peers returns the other sources, so that Explain can tell when a request
	// was signed with the secret of one of them. It may be nil.
	Peers func() []*Source
	// Client fetches a provider's keys and certificates, and follows no redirect.
	// If nil, [http.DefaultTransport] is used.
	Client *http.Client
	// Clock defaults to the system clock.
	Clock Clock
	// Logger records rejected requests, with a rate limit. It defaults to [slog.Default].
	Logger *slog.Logger
}

// Source verifies and signs the requests of one sender. It is safe for concurrent use.
type Source struct {
	name       string
	verifier   *scheme.Verifier
	maxBody    int64
	dedupeBody bool
	validate   func(Event) error
	explain    bool
	peers      func() []*Source
	budget     *Budget
	log        *throttledLog
	seals      sealCache
	ipFilter   ipFilter

	erasesAfterDelivery bool
}

// NewSource returns a Source, or an error that names it and never quotes a secret.
// The error wraps a [*ConfigError].
func NewSource(c SourceConfig) (*Source, error) {
	s, err := newSource(c)
	if err != nil {
		return nil, fmt.Errorf("source %q: %w", c.Name, err)
	}
	return s, nil
}

func newSource(c SourceConfig) (*Source, error) {
	if !names.IsValidSource(c.Name) {
		return nil, &ConfigError{"Name", errors.New("a name is 1 to 64 letters, digits, dots, hyphens and underscores, and starts with a letter or digit")}
	}
	if c.MaxBody < 0 {
		return nil, &ConfigError{"MaxBody", fmt.Errorf("the body limit must not be negative, got %d", c.MaxBody)}
	}
	filter, err := newIPFilter(c)
	if err != nil {
		return nil, err
	}
	def, err := c.resolveDefinition()
	if err != nil {
		return nil, c.wrapDefinitionError(err)
	}
	if len(c.Methods) > 0 {
		if def.Methods, err = parseMethods(c.Methods, def.WithDefaults()); err != nil {
			return nil, &ConfigError{Field: "Methods", Err: err}
		}
	}
	if c.Custom == nil && c.ID != "" {
		def = def.WithSourceID()
	}
	def.MaxBody = cmp.Or(c.MaxBody, def.MaxBody)
	now := time.Now
	if c.Clock != nil {
		now = c.Clock.Now
	}
	options := map[string]string{}
	for name, value := range c.Options {
		options[name] = strings.TrimSpace(value)
	}
	verifier, err := scheme.New(def, scheme.Config{
		Secrets: c.Secrets, Header: c.Header, Tolerance: c.Tolerance, EventID: c.ID, EventType: c.Type,
		URL: c.URL, Options: options, Client: c.Client, Now: now,
	})
	if err != nil {
		return nil, c.wrapSchemeError(err)
	}
	return &Source{
		name: c.Name, verifier: verifier, maxBody: verifier.Def.MaxBody,
		dedupeBody: c.DedupeBody, validate: c.Validate, explain: c.Explain, peers: c.Peers,
		budget: NewBudget(DefaultBudget), log: &throttledLog{logger: c.Logger, source: c.Name, now: now},
		ipFilter: filter, erasesAfterDelivery: c.EraseAfterDelivery,
	}, nil
}

// parseMethods validates SourceConfig.Methods against def, and returns them in upper case.
func parseMethods(configured []string, def scheme.Def) (methods []string, _ error) {
	for _, name := range configured {
		method := strings.ToUpper(strings.TrimSpace(name))
		switch {
		case slices.Contains(def.Methods, method):
		case !slices.Contains([]string{http.MethodPost, http.MethodPut, http.MethodPatch, http.MethodDelete, http.MethodGet}, method):
			return nil, fmt.Errorf("methods: %q cannot carry events: use POST, PUT, PATCH, DELETE or GET", name)
		case method == http.MethodGet && def.Probe != nil:
			return nil, fmt.Errorf("methods: scheme %s could mistake a GET for a handshake and not store it: remove GET", def.Name)
		case method == http.MethodGet && !def.NeedsURL && !def.Algorithm.IsBearer():
			return nil, fmt.Errorf("methods: a GET has no body and scheme %s does not sign the URL, so its query could be forged: remove GET", def.Name)
		}
		if !slices.Contains(methods, method) {
			methods = append(methods, method)
		}
	}
	return methods, nil
}

// Name returns the source's name.
func (s *Source) Name() string { return s.name }

// Scheme returns the name of the source's scheme, which is "custom" for a custom one.
func (s *Source) Scheme() string { return s.verifier.Def.Name }

// SecretIDs returns a short fingerprint of each secret, in the configured order.
func (s *Source) SecretIDs() []string { return s.verifier.SecretIDs() }

// MaxBody returns the size of the largest body that the source accepts. A caller
// of [Source.Verify] need read no more than one byte past it.
func (s *Source) MaxBody() int64 { return s.maxBody }

// ErasesAfterDelivery returns [SourceConfig.EraseAfterDelivery].
func (s *Source) ErasesAfterDelivery() bool { return s.erasesAfterDelivery }

// String returns the name and scheme, so that printing a Source shows no secret.
func (s *Source) String() string { return s.name + " (" + s.Scheme() + ")" }

// Verify checks a request whose body the caller has read, and validates the event
// if SourceConfig.Validate is set. An error is a [*Refusal].
//
// It does not respond, log or handle handshakes. A signed handshake is returned as
// an event, so the caller must confirm an SNS subscription, for example, itself.
// [Source.Read] and [Source.Handler] do all of that.
func (s *Source) Verify(r *http.Request, body []byte) (e Event, err error) {
	if refusal := s.ipFilter.checkClient(r); refusal != nil {
		return Event{}, refusal
	}
	if _, refusal := s.verifyRequest(r, body, false, &e); refusal != nil {
		return Event{}, refusal
	}
	return e, nil
}

// verifyRequest fills in e. If handleHandshake is true and r is a handshake, it returns the response.
func (s *Source) verifyRequest(r *http.Request, body []byte, handleHandshake bool, e *Event) (*scheme.Response, *Refusal) {
	if int64(len(body)) > s.maxBody {
		return nil, s.newTooLargeRefusal()
	}
	if len(body) == 0 && (r.ContentLength > 0 || len(r.PostForm) > 0) {
		return nil, newConsumedRefusal()
	}
	var result scheme.Result
	if err := s.verifier.Verify(r, body, handleHandshake, &result); err != nil {
		failure := scheme.AsFailure(err)
		if len(body) == 0 && r.ContentLength < 0 && failure.Reason == scheme.SignatureMismatch {
			return nil, newConsumedRefusal()
		}
		return nil, newRefusal(Reason(failure.Reason), failure.Detail)
	}
	e.Source, e.ID, e.Type, e.Time, e.SecretID = s.name, result.ID, result.Type, result.Time, result.SecretID
	e.Body, e.Method, e.Header = body, r.Method, r.Header
	if r.URL != nil {
		e.Query = r.URL.RawQuery
	}
	if r.Header["Content-Encoding"] != nil {
		e.MaxDecodedBody = s.maxBody
	}
	if s.validate == nil || result.Response != nil {
		return result.Response, nil
	}
	return nil, s.validateEvents(*e)
}

// validateEvents validates an event, or each event of a batch.
func (s *Source) validateEvents(request Event) *Refusal {
	var events []Event
	for _, item := range s.verifier.Split(s.verifier.Decode(request.toMessage())) {
		events = append(events, request.withMessage(item.Message))
	}
	if events == nil {
		events = []Event{request}
	}
	for _, e := range events {
		if _, err := e.JSON(); err != nil {
			return newRefusal(ReasonNotJSON, "the signature is valid, but the body is not JSON").withCause(err)
		}
		if err := s.validate(e); err != nil {
			return newRefusal(ReasonInvalid, "the signature is valid, but validation rejected the event").withCause(err)
		}
	}
	return nil
}

// CanSign reports whether [Source.Sign] works. It does not if only the sender's public key is known.
func (s *Source) CanSign() bool { return s.verifier.CanSign() }

// Sign returns the request that the sender would make to url, signed at e.Time
// or, if that is zero, now. If url is empty it is the source's own.
//
// It signs with every secret where the format lists several; otherwise with
// e.SecretID's, or else the first. It copies e.Header, adds e.Query to url, and
// writes e.ID and e.Type where the scheme keeps them in headers. It changes the
// body only for a scheme that keeps its signature or time there.
func (s *Source) Sign(e Event, url string) (*http.Request, error) {
	if e.Time.IsZero() {
		e.Time = s.verifier.Now()
	}
	r, err := s.verifier.Sign(e.toMessage(), e.Time, e.SecretID, cmp.Or(url, s.verifier.URL, "http://localhost/"))
	if err != nil {
		return nil, fmt.Errorf("source %q: cannot sign: %w", s.name, err)
	}
	return r, nil
}

// Sample returns an example of the sender's events, ready for [Source.Sign].
// An empty id is replaced by a random one, and an empty eventType by the example's.
func (s *Source) Sample(id, eventType string) Event {
	return Event{Source: s.name}.withMessage(s.verifier.Sample(id, eventType, s.verifier.Now()))
}

package hookwell

import (
	"errors"
	"net/http"
	"slices"

	"github.com/go-hookwell/hookwell/internal/catalog"
	"github.com/go-hookwell/hookwell/internal/diagnose"
)

// Diagnose returns the likely cause and the fix for a request that the source
// rejects, or "" for one that it accepts. The hint quotes no secret and nothing
// from the request. It also tries the secrets of others, and of [SourceConfig.Peers].
//
// It verifies the signature many times, so do not call it for every unauthenticated request.
func (s *Source) Diagnose(r *http.Request, body []byte, others ...*Source) string {
	_, err := s.Verify(r, body)
	if refusal, ok := errors.AsType[*Refusal](err); ok {
		return s.buildHint(refusal, r, body, others)
	}
	return ""
}

func (s *Source) buildHint(refusal *Refusal, r *http.Request, body []byte, others []*Source) string {
	if r != nil && refusal.Status == http.StatusUnauthorized && refusal.Reason != ReasonBodyConsumed && refusal.Reason != ReasonIPNotAllowed {
		if s.peers != nil {
			others = slices.Concat(others, s.peers())
		}
		c := diagnose.Case{Source: s.verifier, Request: r, Body: body, Reason: string(refusal.Reason), Catalog: catalog.All()}
		for _, other := range others {
			if other != nil && other.name != s.name {
				c.Peers = append(c.Peers, diagnose.Peer{Name: other.name, Source: other.verifier})
			}
		}
		if hint := c.Hint(); hint != "" {
			return hint
		}
	}
	return refusal.getDefaultHint()
}

// getDefaultHint returns the hint that depends only on r.Reason and r.Detail.
func (r *Refusal) getDefaultHint() string {
	switch r.Reason {
	case ReasonSignatureMissing:
		return "The request was rejected: " + r.Detail + ". Set a secret at the sender, since many sign nothing without one, and check that no proxy drops the header."
	case ReasonSignatureMalformed:
		return "The signature does not have this scheme's format. Check the scheme and its mode, and that nothing truncates or rewrites the header."
	case ReasonSignatureReused:
		return "This signature was already used with another body, so a request was probably captured. Keep the route on HTTPS, and signatures out of logs."
	case ReasonHeaderRepeated:
		return "The request was rejected: " + r.Detail + ". Look for a proxy or client that adds it again."
	case ReasonTooManySignatures:
		return "The request lists more signatures than any sender does. Remove old secrets at the sender, or ignore the request if it is not the sender's."
	case ReasonTimestampInvalid:
		return "The signed timestamp is missing or is not in the scheme's unit. Check for milliseconds instead of seconds, a fraction, or a dropped header."
	case ReasonTimestampTooOld:
		return "The signature is valid, but the request was " + r.Detail + ". Either it is a recorded request, which must be verified at the time it was sent, or this clock is ahead: synchronise it."
	case ReasonTimestampInFuture:
		return "The signature is valid, but the request was " + r.Detail + ". This clock is behind, or the sender's is ahead: synchronise it."
	case ReasonWrongAccount:
		return "The provider signed this for another account, topic, audience or app. If that is yours too, add it to the source's options."
	case ReasonIPNotAllowed:
		return "The request was rejected: " + r.Detail + ". If it is the sender's, add it to the allowed IPs. If it is your proxy's, add it to the trusted proxies."
	case ReasonBodyConsumed:
		return "The body was empty when it was verified. Run verification before any middleware that reads the body or parses a form."
	case ReasonMethod:
		return "The sender used a method that this source does not accept. A redirect, such as from http to https, turns a POST into a GET."
	case ReasonBodyTooLarge:
		return "The body is too large: " + r.Detail + ". Raise the source's body limit if its sender sends more."
	case ReasonBodyIncomplete:
		return "The body is incomplete. Check the timeouts and size limits of any proxy."
	case ReasonNotJSON:
		return "The signature is valid, but validation needs JSON. Configure the sender to send JSON, or disable validation."
	case ReasonInvalid:
		return "The signature is valid, but validation rejected the event. Make sure that it accepts event types which it does not know."
	case ReasonOverloaded:
		return "Too many large uploads are in flight. Lower the body limits, or raise the memory limit for unverified bodies."
	case ReasonKeyUnavailable:
		return "The provider's key could not be fetched. Allow outgoing HTTPS to the provider, and check any API credentials."
	}
	return "No secret matches this signature. Copy the secret again from the sender's settings for this endpoint, and check that no proxy or middleware changes the body."
}

package scheme

import (
	"crypto/hmac"
	"fmt"
	"net/http"
	"strings"
	"time"
)

// Result contains the metadata of a verified request.
type Result struct {
	ID, Type, SecretID string
	Time               time.Time
	// Response is set for a handshake.
	Response *Response
}

// scratch contains the buffers for one request. It is pooled, so that verification does not allocate.
type scratch struct {
	Request
	signedText
	encodedSignatures []string
	decodedSignatures [][]byte
	decodeBuffer      []byte
	sum               [64]byte
}

func (v *Verifier) acquireScratch(r *http.Request, body []byte) *scratch {
	s := v.scratchPool.Get().(*scratch)
	s.Context, s.Method, s.Header, s.Body, s.verifier = r.Context(), r.Method, r.Header, body, v
	if r.URL != nil {
		s.Query = r.URL.RawQuery
	}
	return s
}

func (v *Verifier) releaseScratch(s *scratch) {
	s.Request, s.body = Request{}, nil
	clear(s.encodedSignatures)
	if cap(s.head)+cap(s.tail)+cap(s.decodeBuffer) <= 2*MaxSignatureLen {
		v.scratchPool.Put(s)
	}
}

// Probe returns the response to a request that needs no signature, or nil.
func (v *Verifier) Probe(r *http.Request, body []byte) *Response {
	if v.Def.Probe == nil {
		return nil
	}
	s := v.acquireScratch(r, body)
	defer v.releaseScratch(s)
	return v.Def.Probe(&s.Request)
}

// Verify verifies a request and fills in out. It calls Hooks.Handshake only if handshake is true.
func (v *Verifier) Verify(r *http.Request, body []byte, handshake bool, out *Result) error {
	if v.Def.SignsDecodedBody && r.Header["Content-Encoding"] != nil {
		decompressionSlots <- struct{}{}
		defer func() { <-decompressionSlots }()
	}
	s := v.acquireScratch(r, body)
	err := v.verifyRequest(s)
	if err == nil {
		s.enableDecoding()
		err = v.checkBatchSize(&s.Request)
	}
	if err == nil {
		out.Time = s.Time
		if s.Key != nil {
			out.SecretID = s.Key.ID
		}
		if v.Def.Batch != "" {
			s.Item = v.getSingleItem(&s.Request)
		}
		out.ID, out.Type = v.readIDAndType(&s.Request)
		if handshake && v.Def.Handshake != nil {
			out.Response = v.Def.Handshake(&s.Request)
		}
	}
	v.releaseScratch(s)
	return err
}

func (v *Verifier) verifyRequest(s *scratch) (err error) {
	r := &s.Request
	for _, name := range v.signedHeaders {
		if len(r.Header[name]) > 1 {
			return NewFailure(HeaderRepeated, "header "+name+" was sent more than once")
		}
	}
	if err := v.readSignatures(s); err != nil {
		return err
	}
	// A timestamp in the signed body is parsed only after the signature is verified.
	isTimestampInBody := v.timestampField != nil && v.timestampField[0].alternatives[0].location == inBody && v.Def.Content == "{body}"
	if v.timestampField != nil && !isTimestampInBody {
		r.Timestamp = v.timestampField.getValue(r)
	}
	switch {
	case v.authenticator != nil:
		err = v.authenticator.Verify(r)
	case v.Def.Parts != nil:
		err = v.matchParts(s)
	default:
		if err = s.renderContent(v.content, r); err == nil {
			err = v.matchSignatures(s, s.encodedSignatures)
		}
	}
	hasTimestamp := v.timestampField != nil || v.layout.hasTimestamp
	if err != nil {
		if hasTimestamp && !isTimestampInBody && r.Timestamp == "" && err == ErrMismatch { //nolint:errorlint // never wrapped
			return NewFailure(TimeInvalid, "the signed timestamp is missing")
		}
		return err
	}
	if isTimestampInBody {
		r.Timestamp = v.timestampField.getValue(r)
	}
	if hasTimestamp {
		var ok bool
		if r.Time, ok = v.Def.TimeUnit.Parse(r.Timestamp); !ok {
			return NewFailure(TimeInvalid, "the signature is valid, but its timestamp is not in the format "+string(v.Def.TimeUnit))
		}
	}
	return v.validateRequest(r)
}

// validateRequest applies the checks that follow signature verification.
func (v *Verifier) validateRequest(r *Request) error {
	if !r.Time.IsZero() {
		if err := v.checkTimestamp(r.Time); err != nil {
			return err
		}
	}
	if v.Def.RequiredHeaders != nil {
		for name, value := range v.Def.RequiredHeaders {
			if r.Header.Get(name) != value {
				return NewFailure(SignatureMalformed, "header "+name+" must be "+value)
			}
		}
	}
	if v.optionFields != nil {
		for name, f := range v.optionFields {
			if !r.OptionContains(name, f.getValue(r)) {
				return NewFailure(WrongAccount, "the signature is valid, but the request does not match option "+name)
			}
		}
	}
	if v.Def.Check != nil {
		return v.Def.Check(r)
	}
	return nil
}

// OptionContains reports whether value is among an option's comma-separated values.
func (r *Request) OptionContains(option, value string) bool {
	for allowed := range strings.SplitSeq(r.Option(option), ",") {
		if value != "" && strings.TrimSpace(allowed) == value {
			return true
		}
	}
	return false
}

func (v *Verifier) checkTimestamp(signed time.Time) error {
	now := v.Now()
	if signed.Nanosecond() == 0 {
		now = time.Unix(now.Unix(), 0) // match the timestamp's precision
	}
	if age, limit := now.Sub(signed), max(v.Tolerance, v.Def.MaxRetryAge); age > limit {
		return NewFailure(TimeTooOld, fmt.Sprintf("signed %s before this clock's time; the limit is %s", age.Round(time.Second), limit))
	}
	if skew := signed.Sub(now); skew > v.Tolerance {
		return NewFailure(TimeInFuture, fmt.Sprintf("signed %s after this clock's time; the limit is %s", skew.Round(time.Second), v.Tolerance))
	}
	return nil
}

// readSignatures sets s.encodedSignatures.
func (v *Verifier) readSignatures(s *scratch) (err error) {
	s.encodedSignatures = s.encodedSignatures[:0]
	present := len(v.signatureRefs) == 0
	for _, f := range v.signatureRefs {
		values := f.getValues(&s.Request)
		if len(values) > 1 && v.Def.MultiSignature != InRepeatedHeader {
			return NewFailure(HeaderRepeated, f.String()+" was sent more than once")
		}
		for _, value := range values {
			if len(value) > MaxSignatureLen || len(values) > MaxSignatures {
				return errTooManySignatures
			}
			present = present || value != ""
			if s.encodedSignatures, err = v.layout.appendSignatures(s.encodedSignatures, value, &s.Request); err != nil {
				return err
			}
		}
	}
	if !present {
		return NewFailure(SignatureMissing, v.signatureRefs[0].String()+" is missing or empty")
	}
	s.Signatures = s.encodedSignatures
	return nil
}

func (v *Verifier) matchParts(s *scratch) error {
	parts, err := v.Def.Parts(&s.Request)
	if err != nil {
		return err
	}
	if len(parts) == 0 {
		return NewFailure(SignatureMissing, "the request contains no signed content")
	}
	s.head, s.tail = s.head[:0], s.tail[:0]
	for _, part := range parts {
		if part.Signatures == nil {
			part.Signatures = s.encodedSignatures
		} else if len(part.Signatures) > MaxSignatures {
			return errTooManySignatures
		}
		if v.Def.Algorithm.IsBearer() {
			part.Messages = [][]byte{nil}
		}
		err = ErrMismatch
		for _, s.body = range part.Messages {
			if err = v.matchSignatures(s, part.Signatures); err == nil {
				break
			}
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// matchSignatures tries every key against every signature of s.signedText, and sets s.Key.
func (v *Verifier) matchSignatures(s *scratch, signatures []string) error {
	s.decodedSignatures, s.decodeBuffer = s.decodedSignatures[:0], s.decodeBuffer[:0]
	for _, encoded := range signatures {
		if buffer, err := v.Def.Encoding.Decode(s.decodeBuffer, encoded); err == nil && len(buffer) > len(s.decodeBuffer) {
			s.decodedSignatures, s.decodeBuffer = append(s.decodedSignatures, buffer[len(s.decodeBuffer):]), buffer
		}
	}
	if len(s.decodedSignatures) == 0 {
		return NewFailure(SignatureMalformed, "no signature has the form "+v.Def.Format+" in "+string(v.Def.Encoding))
	}
	for _, key := range v.Keys {
		if s.matchesKey(key) {
			s.Key = key
			return nil
		}
	}
	return ErrMismatch
}

func (s *scratch) matchesKey(key *Key) bool {
	if key.algorithm.getHashFunc() == nil {
		return key.verifySignatures(&s.signedText, s.decodedSignatures)
	}
	sum := key.computeMAC(s.sum[:0], &s.signedText)
	for _, signature := range s.decodedSignatures {
		if hmac.Equal(sum, signature) {
			return true
		}
	}
	return false
}

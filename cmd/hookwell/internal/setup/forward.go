package setup

import (
	"crypto/x509"
	"io"
	"net/http"

	"github.com/go-hookwell/hookwell/forward"
	"github.com/go-hookwell/hookwell/inbox"
)

func (s *Setup) buildForward(out inbox.Destination) (inbox.Destination, io.Closer, error) {
	forwardConfig, err := s.resolveForward(out.Name)
	if err != nil {
		return out, nil, err
	}
	var closer io.Closer
	if out.Handler, closer, err = forward.Open(forwardConfig); err != nil {
		return out, nil, s.Config.LocateError("destinations."+out.Name, err)
	}
	return out, closer, nil
}

// resolveForward reads the secrets and files of a destination with a url.
func (s *Setup) resolveForward(name string) (forward.Config, error) {
	c, key := s.Config, "destinations."+name
	d := c.Destinations[name]
	out := forward.Config{
		Source: s.sources[d.Source], SignURL: d.SignedURL, PublicURL: c.SourceURL(d.Source),
		SuccessStatuses: d.Success, Header: http.Header{}, Propagate: s.runtime.Propagate,
	}
	var err error
	if out.URL, err = c.ReadValue(d.URL); err != nil {
		return out, c.Errorf(key+".url", "%w", err)
	}
	if d.Secret != "" {
		if out.Secret, err = c.ReadSecret(d.Secret); err != nil {
			return out, c.Errorf(key+".secret", "%w", err)
		}
	}
	headers, err := c.ReadValues(key+".headers", d.Headers)
	if err != nil {
		return out, err
	}
	for name, value := range headers {
		out.Header[name] = []string{value}
	}
	if d.CA != "" {
		pem, err := c.ReadFile(key+".ca", d.CA)
		if err != nil {
			return out, err
		}
		if out.RootCAs = s.rootCAs[pem]; out.RootCAs != nil {
			return out, nil
		}
		if out.RootCAs = x509.NewCertPool(); !out.RootCAs.AppendCertsFromPEM([]byte(pem)) {
			return out, c.Errorf(key+".ca", "the file contains no PEM certificate")
		}
		s.rootCAs[pem] = out.RootCAs
	}
	return out, nil
}

// Package setup builds the sources, destinations and alerts of a configuration, and opens its database.
package setup

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"io"
	"log/slog"
	"net/http"
	"time"

	"github.com/go-hookwell/hookwell"
	"github.com/go-hookwell/hookwell/alert"
	"github.com/go-hookwell/hookwell/cmd/hookwell/internal/config"
	"github.com/go-hookwell/hookwell/inbox"
	"github.com/go-hookwell/hookwell/internal/clientip"
	"github.com/go-hookwell/hookwell/internal/urlpath"
)

// Setup is a validated configuration, with its secrets and files read.
type Setup struct {
	Config   *config.Config
	Database Database
	// EncryptionKeys is nil if encryption is off.
	EncryptionKeys []string

	Sources []*hookwell.Source
	// Paths gives the source that is served at each path.
	Paths        map[urlpath.Pattern]*hookwell.Source
	Destinations []inbox.Destination
	Retention    inbox.Retention
	// Alerts is nil if there are none. The caller sets its Ops.
	Alerts *alert.Config

	// Certificate and AdminCertificate are nil for a listener without TLS.
	Certificate, AdminCertificate *tls.Certificate
	AdminToken                    string
	TrustedProxies                clientip.Set

	runtime Runtime
	closers []io.Closer
	// listPeers returns Sources without referencing the Setup, which a source may outlive.
	listPeers func() []*hookwell.Source
	// rootCAs is keyed by PEM text. Destinations share connections only if they have the same pool.
	rootCAs map[string]*x509.CertPool

	// sources and destinations are keyed by source name.
	sources      map[string]*hookwell.Source
	destinations map[string][]inbox.Destination
}

// ListDestinations returns the destinations of source, in the file's order.
func (s *Setup) ListDestinations(source string) []inbox.Destination { return s.destinations[source] }

// Runtime contains the settings that a running server passes to its sources and destinations.
type Runtime struct {
	Logger *slog.Logger
	// Explain adds a likely cause to each logged rejection.
	Explain bool
	// AdminToken, if set, overrides admin.token.
	AdminToken string
	// Propagate writes an attempt's trace context into a forwarded request. It may be nil.
	Propagate func(context.Context, http.Header)
}

// Build validates c and reads its secrets and files. It opens no port or connection,
// and joins up to [config.MaxErrors] errors. The caller must close the result.
func Build(c *config.Config, runtime Runtime) (*Setup, error) {
	if err := checkPublicURL(c); err != nil {
		return nil, err // Each source would report it again.
	}
	r := c.Retention
	s := &Setup{Config: c, runtime: runtime, Paths: map[urlpath.Pattern]*hookwell.Source{}, Retention: inbox.Retention{
		Done: time.Duration(r.Done), Dead: time.Duration(r.Dead), Unrouted: time.Duration(r.Unrouted), Keys: time.Duration(r.Keys),
	}}
	s.sources, s.destinations = map[string]*hookwell.Source{}, map[string][]inbox.Destination{}
	s.rootCAs = map[string]*x509.CertPool{}
	var peers []*hookwell.Source
	s.listPeers = func() []*hookwell.Source { return peers }
	var errs []error
	collectError := func(err error) {
		if err != nil {
			errs = append(errs, err)
		}
	}

	var err error
	s.Database, err = ResolveDatabase(c)
	collectError(err)
	s.EncryptionKeys, err = ReadEncryptionKeys(c)
	collectError(err)
	collectError(checkAddress(c, "listen", c.Address()))
	s.Certificate, err = LoadCertificate(c, "tls", c.TLS)
	collectError(err)
	collectError(s.addTrustedProxies())
	collectError(s.addAdmin())
	collectError(s.addAlerts())
	if len(c.Sources) == 0 {
		collectError(c.Errorf("sources", "no source is configured: add one, with a scheme and its secrets"))
	}
	for _, name := range c.SourceNames() {
		if len(errs) < config.MaxErrors {
			collectError(s.addSource(name))
		}
	}
	for _, name := range config.SortKeys(c, "destinations.", c.Destinations) {
		if len(errs) < config.MaxErrors {
			collectError(s.addDestination(name))
		}
	}
	if err := errors.Join(errs...); err != nil {
		return nil, errors.Join(err, s.Close())
	}
	peers = s.Sources
	return s, nil
}

// Close releases the connections of the destinations' handlers. It does not wait for
// attempts in flight, which complete normally. A second call does nothing.
func (s *Setup) Close() error {
	var errs []error
	for _, closer := range s.closers {
		errs = append(errs, closer.Close())
	}
	s.closers = nil
	return errors.Join(errs...)
}

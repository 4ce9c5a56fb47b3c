package setup

import (
	"errors"
	"fmt"
	"net/url"
	"strings"
	"time"

	"github.com/go-hookwell/hookwell"
	"github.com/go-hookwell/hookwell/cmd/hookwell/internal/config"
	"github.com/go-hookwell/hookwell/internal/scheme"
	"github.com/go-hookwell/hookwell/internal/urlpath"
)

// ResolveSource reads the secrets and files of the named source only.
func ResolveSource(c *config.Config, name string) (hookwell.SourceConfig, error) {
	s, key := c.Sources[name], "sources."+name
	out := hookwell.SourceConfig{
		Name: name, Scheme: s.Scheme, Mode: s.Mode, Custom: s.Custom, URL: c.SourceURL(name),
		Header: s.Header, Tolerance: time.Duration(s.Tolerance), MaxBody: int64(s.MaxBody),
		ID: s.ID, Type: s.Type, DedupeBody: s.DedupeBody, Methods: s.Methods, EraseAfterDelivery: s.EraseAfterDelivery,
	}
	if err := checkPublicURL(c); err != nil {
		return out, err
	}
	if s.PublicURL != "" && !isWebURL(s.PublicURL) {
		return out, c.Errorf(key+".public_url", "the URL must be absolute, such as https://hooks.example.com/webhooks/%s", name)
	}
	if s.Custom == nil {
		if err := checkSecretOptions(c, name); err != nil {
			return out, err
		}
	}
	for i, ref := range s.Secrets {
		secret, err := c.ReadSecret(ref)
		if err != nil {
			return out, c.Errorf(fmt.Sprintf("%s.secrets[%d]", key, i), "%w", err)
		}
		out.Secrets = append(out.Secrets, secret)
	}
	var err error
	if out.Options, err = c.ReadValues(key+".options", s.Options); err != nil {
		return out, err
	}
	if s.Schema != "" {
		out.Validate, err = compileSchema(c, key+".schema", s.Schema)
	}
	return out, err
}

func checkPublicURL(c *config.Config) error {
	if c.PublicURL != "" && (!isWebURL(c.PublicURL) || strings.ContainsAny(c.PublicURL, "?#")) {
		return c.Errorf("public_url", "must be the address at which senders reach this server, such as https://hooks.example.com")
	}
	return nil
}

// checkSecretOptions requires env:NAME or file:PATH for each option that the scheme marks as secret.
func checkSecretOptions(c *config.Config, name string) error {
	s, key := c.Sources[name], "sources."+name
	info, err := hookwell.LookupScheme(s.Scheme, s.Mode)
	if err != nil {
		return c.LocateError(key, err)
	}
	for _, option := range info.Options {
		if value, isSet := s.Options[option.Name]; isSet && option.Secret {
			if _, err := c.ReadSecret(config.Secret(value)); err != nil {
				return c.Errorf(key+".options."+option.Name, "%w", err)
			}
		}
	}
	return nil
}

// addSyntaxHint extends the library's error for a missing field with the key or flag that sets it.
func addSyntaxHint(c *config.Config, sc hookwell.SourceConfig, err error) error {
	configErr, ok := errors.AsType[*hookwell.ConfigError](err)
	if !ok {
		return err
	}
	withHint := func(fileHint, flagHint string) error {
		hint := fileHint
		if c.File() == "" {
			hint = flagHint
		}
		return &hookwell.ConfigError{Field: configErr.Field, Err: fmt.Errorf("%w; %s", configErr.Err, hint)}
	}
	if configErr.Field == "URL" && sc.URL == "" {
		return withHint("add it as public_url", "pass it as --public-url")
	}
	info, _ := hookwell.LookupScheme(sc.Scheme, sc.Mode) // A custom scheme has no options.
	for _, option := range info.Options {
		if _, isSet := sc.Options[option.Name]; !isSet && option.Required && configErr.Field == "Options["+option.Name+"]" {
			value := "VALUE"
			if option.Secret {
				value = "env:NAME"
			}
			return withHint("add options: {"+option.Name+": "+value+"}", "pass --option "+option.Name+"="+value)
		}
	}
	return err
}

func isWebURL(text string) bool {
	u, err := url.Parse(text)
	return err == nil && u.Host != "" && (u.Scheme == "http" || u.Scheme == "https")
}

// NewSource is [hookwell.NewSource], with an error that gives the source's line.
func NewSource(c *config.Config, sc hookwell.SourceConfig) (*hookwell.Source, error) {
	source, err := hookwell.NewSource(sc)
	if err != nil {
		return nil, c.LocateError("sources."+sc.Name, addSyntaxHint(c, sc, err))
	}
	return source, nil
}

func (s *Setup) addSource(name string) error {
	c := s.Config
	sc, err := ResolveSource(c, name)
	if err != nil {
		return err
	}
	sc.Logger, sc.Explain, sc.Peers = s.runtime.Logger, s.runtime.Explain, s.listPeers
	// ResolveSource omits these, since a request that a command reads from a file has no peer.
	if sc.AllowedIPs = c.Sources[name].AllowedIPs; s.TrustedProxies != nil {
		sc.TrustedProxies = c.TrustedProxies
	}
	source, err := NewSource(c, sc)
	if err != nil {
		return err
	}
	key := "sources." + name + ".path"
	pattern, err := urlpath.Parse(c.SourcePattern(name), scheme.GetSourceScheme(source).Def.NeedsURL)
	switch {
	case err != nil:
		return c.Errorf(key, "%w", err)
	case pattern.Prefix == "/healthz" || pattern.Prefix == "/readyz":
		return c.Errorf(key, "%s is reserved for health checks", pattern.Prefix)
	case s.Paths[pattern] != nil:
		return c.Errorf(key, "source %s is already served at %s", s.Paths[pattern].Name(), pattern)
	}
	s.Sources, s.Paths[pattern], s.sources[name] = append(s.Sources, source), source, source
	return nil
}

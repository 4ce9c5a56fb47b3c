package cli

import (
	"cmp"
	"net"
	"strings"

	"github.com/spf13/cobra"

	"github.com/go-hookwell/hookwell"
	"github.com/go-hookwell/hookwell/cmd/hookwell/internal/config"
	"github.com/go-hookwell/hookwell/cmd/hookwell/internal/setup"
	"github.com/go-hookwell/hookwell/internal/suggest"
)

// sourceFlags configure a source without a configuration file.
type sourceFlags struct {
	scheme, mode, header string
	secrets, options     []string
}

var sourceFlagNames = []string{"scheme", "secret", "mode", "option", "signature-header"}

func (f *sourceFlags) register(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringVar(&f.scheme, "scheme", "", "the sender's `scheme`, from 'hookwell schemes' (default standard)")
	flags.StringArrayVar(&f.secrets, "secret", nil, "the secret, as `env:NAME` or file:PATH; may be repeated")
	flags.StringVar(&f.mode, "mode", "", "the scheme's `mode`, if it has several")
	flags.StringArrayVar(&f.options, "option", nil, "one of the scheme's options, as `name=value`; may be repeated")
	flags.StringVar(&f.header, "signature-header", "", "the `header` that contains the signature, if the sender renames it")
	registerCompletion(cmd, "scheme", listSchemeNames)
}

func (f *sourceFlags) buildSourceConfig(publicURL string) (config.Source, error) {
	s := config.Source{
		Scheme: cmp.Or(f.scheme, "standard"), Mode: f.mode, Header: f.header, PublicURL: publicURL, Options: map[string]config.Value{},
	}
	for _, ref := range f.secrets {
		s.Secrets = append(s.Secrets, config.Secret(ref))
	}
	for _, option := range f.options {
		name, value, ok := strings.Cut(option, "=")
		if !ok {
			return s, usagef("--option takes name=value")
		}
		s.Options[name] = config.Value(value)
	}
	return s, nil
}

// formatArgs returns the flags that are set, quoted for a shell.
func (f *sourceFlags) formatArgs() string {
	var text strings.Builder
	for i, values := range [][]string{{f.scheme}, f.secrets, {f.mode}, f.options, {f.header}} {
		for _, value := range values {
			if value != "" {
				text.WriteString(" --" + sourceFlagNames[i] + " " + shellQuote(value))
			}
		}
	}
	return text.String()
}

// sourceSelector selects the source for send, sign and verify, from the configuration file or from flags.
type sourceSelector struct {
	sourceFlags
	name  string
	clock unixTime
}

func (c *sourceSelector) register(cmd *cobra.Command) {
	c.sourceFlags.register(cmd)
	cmd.Flags().StringVar(&c.name, "source", "", "use this `source` of the configuration file instead of --scheme and --secret")
	cmd.Flags().Var(&c.clock, "at", "use this as the current time, in Unix `seconds`")
	cmd.MarkFlagsMutuallyExclusive("source", "scheme")
}

// selectSource returns a configuration and the name of the selected source in it.
// Flags override the file. With neither, it selects the quick start source.
func (c *sourceSelector) selectSource(file *configFlag, publicURL string) (*config.Config, string, error) {
	fromFlags, err := c.buildSourceConfig(publicURL)
	if err != nil {
		return nil, "", err
	}
	cfg := &config.Config{}
	if c.scheme == "" {
		if cfg, err = file.loadConfig(); err != nil {
			return nil, "", err
		}
	}
	if cfg.File() == "" {
		if c.name != "" && c.name != quickStartSource {
			return nil, "", usagef("--source requires a configuration file, and there is no %s: pass --config", config.DefaultFile)
		}
		// An unknown scheme is reported later.
		if info, _ := hookwell.LookupScheme(fromFlags.Scheme, fromFlags.Mode); fromFlags.Secrets == nil && info.NeedsSecret {
			if !pathExists(quickStartSecretFile) {
				return nil, "", usagef("no secret: pass --secret env:NAME or --secret file:PATH, or run this in the working directory of `hookwell serve`")
			}
			fromFlags.Secrets = []config.Secret{"file:" + quickStartSecretFile}
		}
		cfg.Sources = map[string]config.Source{quickStartSource: fromFlags}
		return cfg, quickStartSource, nil
	}
	name, err := resolveSourceName(cfg, c.name)
	if err != nil {
		return nil, "", err
	}
	markSourceOverrides(cfg, name, fromFlags)
	s := cfg.Sources[name]
	s.Mode, s.Header, s.PublicURL = cmp.Or(fromFlags.Mode, s.Mode), cmp.Or(fromFlags.Header, s.Header), cmp.Or(publicURL, s.PublicURL)
	for option, value := range s.Options {
		fromFlags.Options[option] = cmp.Or(fromFlags.Options[option], value)
	}
	s.Options = fromFlags.Options
	if fromFlags.Secrets != nil {
		s.Secrets = nil
		for _, ref := range fromFlags.Secrets {
			s.Secrets = append(s.Secrets, ref.MakeAbsolute())
		}
	}
	cfg.Sources[name] = s
	return cfg, name, nil
}

// markSourceOverrides records which keys of a source in the file the flags override.
func markSourceOverrides(cfg *config.Config, name string, fromFlags config.Source) {
	mark := func(isSet bool, key, flag string) {
		if isSet {
			cfg.MarkOverridden("sources."+name+"."+key, flag)
		}
	}
	mark(fromFlags.Mode != "", "mode", "--mode")
	mark(fromFlags.Header != "", "header", "--signature-header")
	mark(fromFlags.PublicURL != "", "public_url", "--public-url")
	mark(fromFlags.Secrets != nil, "secrets", "--secret")
	for option := range fromFlags.Options {
		mark(true, "options."+option, "--option "+option)
	}
}

// loadSource selects and builds the source for sign and verify, whose --url is its public URL.
func (c *sourceSelector) loadSource(file *configFlag, url string) (*config.Config, *hookwell.Source, error) {
	cfg, name, err := c.selectSource(file, url)
	if err != nil {
		return nil, nil, err
	}
	s := cfg.Sources[name]
	if info, _ := hookwell.LookupScheme(s.Scheme, s.Mode); info.NeedsURL && cfg.SourceURL(name) == "" { // An unknown scheme is reported by buildSource.
		return nil, nil, usagef("%s signs the URL: pass the URL that the provider calls as --url", info.Name)
	}
	source, err := c.buildSource(cfg, name)
	return cfg, source, err
}

// resolveSourceName validates name from --source. It may be empty if cfg has only one source.
func resolveSourceName(cfg *config.Config, name string) (string, error) {
	names := cfg.SourceNames()
	if name == "" && len(names) == 1 {
		return names[0], nil
	}
	if _, ok := cfg.Sources[name]; !ok {
		if similar := suggest.FindSimilar(name, names); similar != "" {
			return "", usagef("--source: %s has no source %q; did you mean %s?", cfg.File(), name, similar)
		}
		return "", usagef("choose one of the sources of %s with --source: %s", cfg.File(), suggest.FormatNames(names))
	}
	return name, nil
}

// buildSource builds the named source of cfg, with the clock of --at.
func (c *sourceSelector) buildSource(cfg *config.Config, name string) (*hookwell.Source, error) {
	sc, err := setup.ResolveSource(cfg, name)
	if err != nil {
		return nil, usageError{err}
	}
	sc.Clock = c.clock
	source, err := setup.NewSource(cfg, sc)
	if err != nil {
		return nil, usageError{err}
	}
	return source, nil
}

// toDialAddress replaces the unspecified host of a listen address with loopback.
func toDialAddress(address string) string {
	host, port, err := net.SplitHostPort(address)
	if err == nil && (host == "" || net.ParseIP(host).IsUnspecified()) {
		return net.JoinHostPort("127.0.0.1", port)
	}
	return address
}

// buildLocalURL returns the URL of the named source on a local server that uses cfg.
func buildLocalURL(cfg *config.Config, name string) string {
	scheme := "http://"
	if cfg.TLS != nil {
		scheme = "https://"
	}
	return scheme + toDialAddress(cfg.Address()) + cfg.SourcePath(name)
}

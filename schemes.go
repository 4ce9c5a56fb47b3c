package hookwell

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"

	"github.com/go-hookwell/hookwell/internal/catalog"
	"github.com/go-hookwell/hookwell/internal/scheme"
)

// SchemeInfo describes a built-in scheme in one of its modes.
type SchemeInfo struct {
	// Name is the value of [SourceConfig.Scheme].
	Name    string `json:"name"`
	Title   string `json:"title"`
	Summary string `json:"summary"`
	// Setup says where the secret comes from.
	Setup string `json:"setup"`
	// Modes lists the values of [SourceConfig.Mode], the default first. Most schemes have none.
	Modes     []string `json:"modes,omitempty"`
	Algorithm string   `json:"algorithm"`
	// Signature is the field that contains the signature, if there is a single one.
	Signature string `json:"signature,omitempty"`
	// PublicKey is true if the sender signs with a private key.
	PublicKey bool `json:"public_key"`
	// NeedsSecret is false for a scheme that fetches the sender's keys.
	NeedsSecret bool `json:"needs_secret"`
	// NeedsURL is true if [SourceConfig.URL] is required.
	NeedsURL bool         `json:"needs_url"`
	Options  []OptionInfo `json:"options,omitempty"`
}

// OptionInfo describes a key of [SourceConfig.Options].
type OptionInfo struct {
	Name     string `json:"name"`
	Doc      string `json:"doc"`
	Example  string `json:"example,omitempty"`
	Required bool   `json:"required"`
	// Secret is true for a value that must be protected like a secret.
	Secret bool `json:"secret"`
}

// Schemes lists the built-in schemes, most used first, each in its default mode.
func Schemes() []SchemeInfo {
	var list []SchemeInfo
	all := catalog.All()
	for _, d := range all {
		if !slices.ContainsFunc(list, func(s SchemeInfo) bool { return s.Name == d.Name }) {
			list = append(list, describeScheme(d, all))
		}
	}
	return list
}

// LookupScheme describes a built-in scheme. An empty mode is its default.
func LookupScheme(name, mode string) (SchemeInfo, error) {
	c := SourceConfig{Scheme: name, Mode: mode}
	d, err := c.resolveDefinition()
	if err != nil {
		return SchemeInfo{}, c.wrapDefinitionError(err)
	}
	return describeScheme(d, catalog.All()), nil
}

func describeScheme(d scheme.Def, all []scheme.Def) SchemeInfo {
	d = d.WithDefaults()
	info := SchemeInfo{
		Name: d.Name, Title: d.Doc.Title, Summary: d.Doc.Summary, Setup: d.Doc.Setup, Modes: listModes(d.Name, all),
		Algorithm: string(d.Algorithm), Signature: d.Signature,
		PublicKey: d.Algorithm.IsAsymmetric(), NeedsSecret: !d.Secret.Optional, NeedsURL: d.NeedsURL,
	}
	for _, o := range d.Options {
		info.Options = append(info.Options, OptionInfo{o.Name, o.Doc, o.Example, o.Required, o.Secret})
	}
	return info
}

func listModes(name string, all []scheme.Def) (list []string) {
	for _, d := range all {
		if d.Name == name && d.Mode != "" {
			list = append(list, d.Mode)
		}
	}
	return list
}

// GenerateSecret returns a random secret in the format of c's scheme; only
// Scheme, Mode and Custom are read. A source with the first result signs and
// verifies. The second is what a receiver needs: the same secret or, where the
// sender signs with a private key, the public key.
func GenerateSecret(c SourceConfig) (signing, verifying string, err error) {
	d, err := c.resolveDefinition()
	if err != nil {
		return "", "", err
	}
	return d.GenerateSecret()
}

func (c SourceConfig) resolveDefinition() (scheme.Def, error) {
	switch {
	case c.Custom != nil && (c.Scheme != "" && c.Scheme != customName || c.Mode != ""):
		return scheme.Def{}, errors.New("set a built-in scheme or a custom one, not both")
	case c.Custom != nil:
		return c.Custom.buildDefinition(c.Type)
	case c.Scheme == "" || c.Scheme == customName:
		return scheme.Def{}, errors.New("no scheme: set one, such as standard, stripe or github, or define a custom one")
	}
	all := catalog.All()
	suggestion, distance := "", 4
	for _, d := range all {
		if d.Name == c.Scheme && (c.Mode == "" || c.Mode == d.Mode) {
			return d, nil
		}
		if n := levenshtein.ComputeDistance(strings.ToLower(c.Scheme), d.Name); n < distance {
			suggestion, distance = d.Name, n
		}
	}
	switch known := listModes(c.Scheme, all); {
	case known != nil:
		return scheme.Def{}, fmt.Errorf("scheme %s has no mode %q: use one of %s", c.Scheme, c.Mode, strings.Join(known, ", "))
	case suggestion == c.Scheme:
		return scheme.Def{}, fmt.Errorf("scheme %s has no modes: remove mode", c.Scheme)
	case suggestion != "":
		return scheme.Def{}, fmt.Errorf("unknown scheme %q: did you mean %s?", c.Scheme, suggestion)
	}
	return scheme.Def{}, fmt.Errorf("unknown scheme %q: `hookwell schemes` lists them", c.Scheme)
}

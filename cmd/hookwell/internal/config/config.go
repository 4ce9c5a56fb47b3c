// Package config decodes hookwell.yaml, resolves its env: and file: references, and
// gives errors the line of their key. Package setup builds what the file describes.
package config

import (
	"cmp"
	"fmt"
	"maps"
	"path/filepath"
	"slices"

	"github.com/go-hookwell/hookwell"
)

// Defaults for omitted keys and flags.
const (
	DefaultFile        = "hookwell.yaml"
	DefaultListen      = "127.0.0.1:8080"
	DefaultAdminListen = "127.0.0.1:8081"
	DefaultDatabase    = "hookwell.db"
)

// Config is a configuration as written. Its secrets are not read until they are needed.
type Config struct {
	Listen      string   `yaml:"listen"`
	PublicURL   string   `yaml:"public_url"`
	TLS         *TLS     `yaml:"tls"`
	IdleTimeout Duration `yaml:"idle_timeout"`
	StopTimeout Duration `yaml:"stop_timeout"`

	TrustedProxies []string `yaml:"trusted_proxies"`

	Database       Value  `yaml:"database"`
	DatabaseSchema string `yaml:"database_schema"`
	AutoMigrate    *bool  `yaml:"auto_migrate"`

	Encryption *Encryption `yaml:"encryption"`

	Admin     *Admin    `yaml:"admin"`
	Log       Log       `yaml:"log"`
	Alerts    *Alerts   `yaml:"alerts"`
	Retention Retention `yaml:"retention"`
	Audit     Audit     `yaml:"audit"`

	Sources      map[string]Source      `yaml:"sources"`
	Destinations map[string]Destination `yaml:"destinations"`

	// file and lines (by key) locate errors. A Config built from flags has neither.
	file  string
	lines map[string]int
	// flags gives the command-line flag that overrides a key.
	flags map[string]string
	// dir is the base of relative paths. Empty means the working directory.
	dir string
}

// TLS names the PEM files that a listener serves.
type TLS struct {
	Cert string `yaml:"cert"`
	Key  string `yaml:"key"`
}

// Admin is the listener for the dashboard, the API and metrics.
type Admin struct {
	Listen string `yaml:"listen"`
	Token  Secret `yaml:"token"`
	TLS    *TLS   `yaml:"tls"`
}

// Alerts configures the URL that receives incidents, and their thresholds.
type Alerts struct {
	URL         Value    `yaml:"url"`
	Secret      Secret   `yaml:"secret"`
	BacklogAge  Duration `yaml:"backlog_age"`
	Unrouted    Count    `yaml:"unrouted"`
	RefusalsFor Duration `yaml:"refusals_for"`
}

// Retention configures how long events and dedupe keys are kept.
type Retention struct {
	Done     RetentionPeriod `yaml:"done"`
	Dead     RetentionPeriod `yaml:"dead"`
	Unrouted RetentionPeriod `yaml:"unrouted"`
	Keys     RetentionPeriod `yaml:"keys"`
}

// Audit configures the audit log.
type Audit struct {
	Retention RetentionPeriod `yaml:"retention"`
}

// Source configures how one sender's requests are verified.
type Source struct {
	Scheme  string           `yaml:"scheme"`
	Mode    string           `yaml:"mode"`
	Custom  *hookwell.Scheme `yaml:"custom"`
	Secrets []Secret         `yaml:"secrets"`
	Options map[string]Value `yaml:"options"`

	Path      string   `yaml:"path"`
	Methods   []string `yaml:"methods"`
	PublicURL string   `yaml:"public_url"`
	Header    string   `yaml:"header"`
	Tolerance Duration `yaml:"tolerance"`
	MaxBody   Size     `yaml:"max_body"`

	ID          string   `yaml:"id"`
	Type        string   `yaml:"type"`
	DedupeBody  bool     `yaml:"dedupe_body"`
	Schema      string   `yaml:"schema"`
	ExpectEvery Duration `yaml:"expect_every"`

	AllowedIPs         []string `yaml:"allowed_ips"`
	EraseAfterDelivery bool     `yaml:"erase_after_delivery"`
}

// Destination is a URL or a command, and the events that are routed to it.
type Destination struct {
	Source  string   `yaml:"source"`
	Types   []string `yaml:"types"`
	When    string   `yaml:"when"`
	OrderBy string   `yaml:"order_by"`

	Debounce      Duration `yaml:"debounce"`
	DebounceLimit Duration `yaml:"debounce_limit"`
	Concurrency   Count    `yaml:"concurrency"`
	Rate          Rate     `yaml:"rate"`
	Timeout       Duration `yaml:"timeout"`
	Retry         Retry    `yaml:"retry"`

	URL       Value            `yaml:"url"`
	Headers   map[string]Value `yaml:"headers"`
	Secret    Secret           `yaml:"secret"`
	SignedURL string           `yaml:"signed_url"`
	Success   []int            `yaml:"success"`
	CA        string           `yaml:"ca"`

	Command Command           `yaml:"command"`
	Dir     string            `yaml:"dir"`
	Env     Env               `yaml:"env"`
	Vars    map[string]string `yaml:"vars"`
}

// Retry is a destination's attempt limit and backoff.
type Retry struct {
	Attempts Count    `yaml:"attempts"`
	Initial  Duration `yaml:"initial"`
	Max      Duration `yaml:"max"`
}

// Load reads and decodes file. If it does not exist, the error matches [fs.ErrNotExist].
func Load(file string) (*Config, error) {
	text, err := readFile(file)
	if err != nil {
		return nil, fmt.Errorf("%s cannot be read: %w", file, err)
	}
	dir, err := filepath.Abs(filepath.Dir(file))
	if err != nil {
		return nil, err
	}
	c := &Config{file: file, dir: dir, lines: map[string]int{}}
	if err := c.decodeDocument(text); err != nil {
		return nil, err
	}
	return c, nil
}

// File returns the name that the configuration was loaded from, if any.
func (c *Config) File() string { return c.file }

// ResolvePath resolves name relative to the file's directory.
func (c *Config) ResolvePath(name string) string {
	if name == "" || filepath.IsAbs(name) {
		return name
	}
	return filepath.Join(c.dir, name)
}

// SourceNames lists the sources in the file's order.
func (c *Config) SourceNames() []string { return SortKeys(c, "sources.", c.Sources) }

// Dir returns the directory of the file, or "" if there is no file.
func (c *Config) Dir() string { return c.dir }

// IsInFile reports whether the file sets key, such as "destinations.app.url".
func (c *Config) IsInFile(key string) bool { return c.lines[key] > 0 }

// SortKeys returns the keys of entries, the map under the key prefix, in the file's order.
// The prefix ends with a dot, unless it is empty.
func SortKeys[V any](c *Config, prefix string, entries map[string]V) []string {
	return slices.SortedFunc(maps.Keys(entries), func(a, b string) int {
		return cmp.Or(cmp.Compare(c.lines[prefix+a], c.lines[prefix+b]), cmp.Compare(a, b))
	})
}

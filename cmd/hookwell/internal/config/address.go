package config

import (
	"cmp"
	"strings"

	"github.com/go-hookwell/hookwell/internal/urlpath"
)

// Address returns where the public listener listens.
func (c *Config) Address() string { return cmp.Or(c.Listen, DefaultListen) }

// AdminAddress returns where the admin listener listens, or "" if there is none.
func (c *Config) AdminAddress() string {
	if c.Admin == nil {
		return ""
	}
	return cmp.Or(c.Admin.Listen, DefaultAdminListen)
}

// SourcePattern returns the path at which a source is served, with its wildcard if it has one.
func (c *Config) SourcePattern(name string) string {
	return cmp.Or(c.Sources[name].Path, "/webhooks/"+name)
}

// SourcePath returns the path at which a source is served, without a wildcard.
func (c *Config) SourcePath(name string) string { return urlpath.TrimWildcard(c.SourcePattern(name)) }

// SourceURL returns the address that a source's sender calls, if it is known.
func (c *Config) SourceURL(name string) string {
	if own := c.Sources[name].PublicURL; own != "" || c.PublicURL == "" {
		return own
	}
	return strings.TrimSuffix(c.PublicURL, "/") + c.SourcePath(name)
}

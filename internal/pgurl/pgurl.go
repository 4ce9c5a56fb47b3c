// Package pgurl interprets a PostgreSQL URL, for the store and for the commands that
// validate one or print SQL without connecting.
package pgurl

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"regexp"
	"strings"

	"github.com/jackc/pgx/v5/pgxpool"
)

// DefaultSchema is the schema if neither an option nor the search_path names one.
const DefaultSchema = "hookwell"

// defaultMaxConns leaves the store some of PgBouncer's default of 20 connections.
const defaultMaxConns = 16

var (
	// urlOrKeywords rules out a mistyped URL, which the server would quote as an unknown parameter.
	urlOrKeywords = regexp.MustCompile(`^(postgres(ql)?://|\w+\s*=)`)
	// misplacedAt matches a URL with an @ that cannot be the end of its password.
	misplacedAt = regexp.MustCompile(`^\w+://[^@/?]*[@/?].*@`)
	schemaName  = regexp.MustCompile(`^[A-Za-z0-9_-]{1,63}$`)
)

// Parse returns the pool configuration for url. Its errors never quote url: in a
// malformed one, any part may be the password.
func Parse(url string) (*pgxpool.Config, error) {
	const escapeHint = "percent-encode any of @ / ? # & % in the user name, password and parameters"
	url = strings.TrimSpace(url)
	switch {
	case !urlOrKeywords.MatchString(url):
		return nil, errors.New("the database URL must start with postgres://")
	case misplacedAt.MatchString(url):
		return nil, errors.New("the database URL has an @ out of place: " + escapeHint)
	}
	config, err := pgxpool.ParseConfig(url)
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		return nil, pathErr
	}
	if err != nil {
		return nil, errors.New("the database URL is malformed, or a parameter has a bad value: " +
			"write postgres://user:password@host:5432/database?sslmode=verify-full, and " + escapeHint)
	}
	if !strings.Contains(url, "pool_max_conns") {
		config.MaxConns = defaultMaxConns
	}
	if err := applyLibpqParameters(&config.ConnConfig.Config); err != nil {
		return nil, err
	}
	return config, nil
}

// ResolveSchema returns name or, if that is empty, the first schema of searchPath. The
// result is safe inside any kind of quotes.
func ResolveSchema(name, searchPath string) (string, error) {
	first, _, _ := strings.Cut(searchPath, ",")
	if first = strings.TrimSpace(first); !strings.HasPrefix(first, `"`) {
		first = strings.ToLower(first) // The server folds unquoted names.
	}
	if first = strings.Trim(first, `"`); first == "$user" {
		first = ""
	}
	name = cmp.Or(name, first, DefaultSchema)
	if !schemaName.MatchString(name) {
		return "", fmt.Errorf("the schema name %q must be up to 63 letters, digits, dashes and underscores", name)
	}
	return name, nil
}

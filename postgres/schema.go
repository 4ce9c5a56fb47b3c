package postgres

import (
	"fmt"
	"hash/crc32"
	"strings"

	"github.com/go-hookwell/hookwell/internal/pgurl"
	"github.com/go-hookwell/hookwell/internal/sqlstore"
)

// DefaultSchema contains the store's tables, whose names start with hookwell_.
const DefaultSchema = pgurl.DefaultSchema

// schema is a validated name, which is safe inside any kind of quotes.
type schema string

func newSchema(name, searchPath string) (schema, error) {
	name, err := pgurl.ResolveSchema(name, searchPath)
	return schema(name), err
}

// expand replaces the table names and state placeholders in query.
func (s schema) expand(query string) string {
	return strings.ReplaceAll(sqlstore.ExpandStates(query), "@", `"`+string(s)+`".hookwell_`)
}

// getChannelName returns the schema's LISTEN channel.
func (s schema) getChannelName() string {
	return fmt.Sprintf("hookwell_%x", crc32.ChecksumIEEE([]byte(s)))
}

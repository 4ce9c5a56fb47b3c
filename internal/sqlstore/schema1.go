package sqlstore

import (
	"context"
	"strings"
)

// NewForVersion is [New] for the schema version that [Migrator.Run] returned.
func NewForVersion(db Backend, version int, encryption *Encryption) *Store {
	if version == 1 {
		db = schema1Backend{db}
	}
	return New(db, encryption)
}

// schema1Backend reads the columns that an export needs and schema 1 lacks as NULL.
type schema1Backend struct{ Backend }

func (b schema1Backend) Reader() Conn { return schema1Conn{b.Backend.Reader()} }

type schema1Conn struct{ Conn }

func (c schema1Conn) Query(ctx context.Context, query string, args, dest []any, row func()) error {
	return c.Conn.Query(ctx, strings.ReplaceAll(query, "k.discriminator", "CAST(NULL AS BIGINT)"), args, dest, row)
}

package postgres

import (
	"slices"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5/pgtype"
)

func TestEstimateArgBytesMatchesEncoding(t *testing.T) {
	const n, arrayHeader = 1000, 20
	name := strings.Repeat("x", 64)
	for _, arg := range []any{
		make([]byte, n), make([]bool, n), make([]int64, n),
		slices.Repeat([]string{name}, n), slices.Repeat([][]byte{[]byte(name)}, n),
	} {
		_, value, err := encodeArg(pgtype.NewMap(), arg)
		if size := estimateArgBytes(arg); err != nil || size > len(value) || size+arrayHeader < len(value) {
			t.Errorf("a %T counts as %d bytes and is sent as %d (error %v)", arg, size, len(value), err)
		}
	}
}

// A work request for many destinations consists mostly of statement text.
func TestPipelineSizeIncludesUnnamedStatementText(t *testing.T) {
	c := &conn{session: &session{}, holdsLocks: true}
	for range 100 {
		c.queueExec(strings.Repeat(" ", maxPipelineBytes/10))
	}
	if n := c.nextPipelineLength(); n != 10 {
		t.Errorf("a round trip takes %d statements, expected 10", n)
	}
}

package postgres

import (
	"fmt"
	"strings"

	"github.com/jackc/pgx/v5/pgtype"
)

// encodeArg returns an argument's type and its binary form.
func encodeArg(types *pgtype.Map, arg any) (oid uint32, value []byte, err error) {
	size := estimateArgBytes(arg)
	switch v := arg.(type) {
	case nil:
		return 0, nil, nil // The server infers the type.
	case string:
		// Stored names are valid UTF-8 without NUL. A search for any other string must return no rows, not an error.
		return pgtype.TextOID, append([]byte{}, strings.ToValidUTF8(strings.ReplaceAll(v, "\x00", "\uFFFD"), "\uFFFD")...), nil
	case []byte:
		return pgtype.ByteaOID, v, nil
	case bool:
		oid = pgtype.BoolOID
	case int64:
		oid = pgtype.Int8OID
	case []bool:
		oid, arg = pgtype.BoolArrayOID, toFlatArray(v)
	case []int64:
		oid, arg = pgtype.Int8ArrayOID, toFlatArray(v)
	case []string:
		oid, arg = pgtype.TextArrayOID, toFlatArray(v)
	case [][]byte:
		oid, arg = pgtype.ByteaArrayOID, toFlatArray(v)
	default:
		return 0, nil, fmt.Errorf("unsupported query argument type %T", arg)
	}
	value, err = types.Encode(oid, pgtype.BinaryFormatCode, arg, make([]byte, 0, 32+size))
	return oid, value, err
}

// toFlatArray encodes a nil slice as an empty array instead of NULL.
func toFlatArray[T any](elements []T) pgtype.FlatArray[T] {
	if elements == nil {
		return pgtype.FlatArray[T]{}
	}
	return elements
}

// estimateArgBytes returns the encoded size of the kinds of argument that can be large.
func estimateArgBytes(arg any) int {
	switch v := arg.(type) {
	case []byte:
		return len(v)
	case []bool:
		return 5 * len(v)
	case []int64:
		return 12 * len(v)
	case []string:
		return estimateArrayBytes(v)
	case [][]byte:
		return estimateArrayBytes(v)
	}
	return 0
}

func estimateArrayBytes[T string | []byte](elements []T) (bytes int) {
	for _, element := range elements {
		bytes += 4 + len(element)
	}
	return bytes
}

package scheme

import (
	"bytes"
	"encoding/binary"
)

const lowBits, highBits = 0x0101010101010101, 0x8080808080808080

// containsKey is [bytes.Contains] for a key that ends in a quote. That function stops at each
// occurrence of the first byte, which is frequent in JSON. This one tests 32 offsets per
// iteration, and compares the whole key only where its first and last letters match.
func containsKey(document, key []byte) bool {
	const blockSize = 32
	lastIndex := len(key) - 2
	first, last := lowBits*uint64(key[0]), lowBits*uint64(key[lastIndex])
	for ; len(document) >= blockSize+len(key); document = document[blockSize:] {
		head, tail := (*[blockSize]byte)(document), (*[blockSize]byte)(document[lastIndex:])
		matches := matchBytePairs(head[:], tail[:], first, last) | matchBytePairs(head[8:], tail[8:], first, last) |
			matchBytePairs(head[16:], tail[16:], first, last) | matchBytePairs(head[24:], tail[24:], first, last)
		if matches&highBits != 0 && bytes.Contains(document[:blockSize+len(key)], key) {
			return true
		}
	}
	return bytes.Contains(document, key)
}

// matchBytePairs sets a bit of highBits if, at some index below 8, head has the
// byte that is repeated in first and tail has the byte that is repeated in last.
func matchBytePairs(head, tail []byte, first, last uint64) uint64 {
	difference := (binary.LittleEndian.Uint64(head) ^ first) | (binary.LittleEndian.Uint64(tail) ^ last)
	return (difference - lowBits) &^ difference
}

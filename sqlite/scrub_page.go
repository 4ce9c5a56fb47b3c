package sqlite

import (
	"encoding/binary"
	"errors"
)

// This file follows https://www.sqlite.org/fileformat2.html.

// databaseHeaderSize is the offset of the b-tree header in page 1. In other pages, that offset is 0.
const databaseHeaderSize = 100

// Offsets in the database header.
const (
	reservedBytesOffset = 20
	pageCountOffset     = 28
	firstTrunkOffset    = 32
	freePageCountOffset = 36
)

// The first byte of a b-tree page.
const (
	interiorIndexPage = 2
	interiorTablePage = 5
	leafIndexPage     = 10
	leafTablePage     = 13
)

// maxClassifiablePages is the page count up to which isBTreePage is exact: an overflow page starts
// with a big-endian page number, whose first byte is then 0 or 1.
const maxClassifiablePages = 1<<25 - 1

var errMalformedPage = errors.New("the file is damaged: run PRAGMA integrity_check")

// isBTreePage classifies a page that is not on the freelist.
func isBTreePage(page []byte) bool {
	kind := page[0]
	return kind == interiorIndexPage || kind == interiorTablePage || kind == leafIndexPage || kind == leafTablePage
}

// overflowChain is the part of a cell's payload that is stored outside its page.
type overflowChain struct{ firstPage, size int }

// scrubBTreePage returns a copy of page in which the unused bytes are zero, and the overflow chains of
// its cells. It fails unless the cells and the free space add up to the page.
func scrubBTreePage(page []byte, headerOffset, usableSize int) (scrubbed []byte, chains []overflowChain, _ error) {
	readUint16 := func(offset int) int { return int(binary.BigEndian.Uint16(page[offset:])) }
	kind, headerEnd := page[headerOffset], headerOffset+8
	if kind == interiorIndexPage || kind == interiorTablePage {
		headerEnd += 4
	}
	// A stored 0 means 65536.
	pointersEnd, contentStart := headerEnd+2*readUint16(headerOffset+3), (readUint16(headerOffset+5)-1)&0xffff+1
	if pointersEnd > contentStart || contentStart > usableSize {
		return nil, nil, errMalformedPage
	}
	scrubbed = make([]byte, len(page))
	copy(scrubbed, page[:pointersEnd])
	copy(scrubbed[usableSize:], page[usableSize:])

	accountedSize := contentStart + int(page[headerOffset+7]) // Byte 7 counts the fragmented free bytes.
	for pointer := headerEnd; pointer < pointersEnd; pointer += 2 {
		offset := readUint16(pointer)
		if offset < contentStart || offset >= usableSize {
			return nil, nil, errMalformedPage
		}
		size, overflowSize := measureCell(kind, page[offset:usableSize], usableSize)
		if offset+size > usableSize {
			return nil, nil, errMalformedPage
		}
		accountedSize += copy(scrubbed[offset:], page[offset:offset+size])
		if overflowSize > 0 {
			chains = append(chains, overflowChain{readUint32(page[offset+size-4:]), overflowSize})
		}
	}
	// Freeblocks are linked in ascending order. Each starts with the next one's offset and its own size.
	for offset, lowest := readUint16(headerOffset+1), contentStart; offset != 0; offset, lowest = readUint16(offset), offset+4 {
		if offset < lowest || offset+4 > usableSize {
			return nil, nil, errMalformedPage
		}
		copy(scrubbed[offset:], page[offset:offset+4])
		accountedSize += readUint16(offset + 2)
	}
	if accountedSize != usableSize {
		return nil, nil, errMalformedPage
	}
	return scrubbed, chains, nil
}

// measureCell returns the sizes of the cell that b starts with: in its page, and in overflow pages.
func measureCell(pageKind byte, b []byte, usableSize int) (size, overflowSize int) {
	readVarint := func() (value int) {
		for index := 0; size < len(b); index++ {
			next := int(b[size])
			if size++; index == 8 {
				return value<<8 | next
			}
			if value = value<<7 | next&0x7f; next < 0x80 {
				break
			}
		}
		return value
	}
	if pageKind == interiorIndexPage || pageKind == interiorTablePage {
		size = 4 // the left child's page number
	}
	payloadSize, maxLocalSize := 0, (usableSize-12)*64/255-23
	if pageKind != interiorTablePage {
		payloadSize = max(readVarint(), 0)
	}
	if pageKind == interiorTablePage || pageKind == leafTablePage {
		readVarint() // the row ID
		maxLocalSize = usableSize - 35
	}
	if payloadSize <= maxLocalSize {
		return max(size+payloadSize, 4), 0
	}
	minLocalSize := (usableSize-12)*32/255 - 23
	localSize := minLocalSize + (payloadSize-minLocalSize)%(usableSize-4)
	if localSize > maxLocalSize {
		localSize = minLocalSize
	}
	return size + localSize + 4, payloadSize - localSize
}

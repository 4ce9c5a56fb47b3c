package export

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"iter"
	"unicode/utf8"

	"github.com/go-hookwell/hookwell/inbox/driver"
	"github.com/go-hookwell/hookwell/internal/names"
)

const (
	// maxLineSize bounds the memory for one line.
	maxLineSize   = 1 << 30
	byteOrderMark = "\ufeff"
)

// Record is one validated line. That of the header has only its Size set.
type Record struct {
	PausedDestination string
	Event             *driver.RestoredEvent
	Key               *driver.StoredKey
	IsEnd             bool
	// Size is the length of the line in bytes.
	Size int
}

// FormatError means that the input is not a valid export.
type FormatError struct{ message string }

func (e *FormatError) Error() string { return e.message }

func newFormatError(format string, args ...any) error {
	return &FormatError{fmt.Sprintf(format, args...)}
}

// ReadRecords yields the records of one export, or of several concatenated. It stops
// after the first error, which is a [*FormatError] unless it is from r.
func ReadRecords(r io.Reader) iter.Seq2[Record, error] {
	return func(yield func(Record, error) bool) {
		if err := scanRecords(bufio.NewReaderSize(r, bufferSize), yield); err != nil {
			yield(Record{}, err)
		}
	}
}

func scanRecords(input *bufio.Reader, yield func(Record, error) bool) error {
	if err := checkHeader(input); err != nil {
		return err
	}
	scanner := bufio.NewScanner(input)
	scanner.Buffer(nil, maxLineSize)
	lineNumber, isComplete := 0, false
	for scanner.Scan() {
		lineNumber++
		data := bytes.TrimSpace(bytes.TrimPrefix(scanner.Bytes(), []byte(byteOrderMark)))
		if len(data) == 0 {
			continue
		}
		record, err := parseRecord(data)
		if err != nil {
			return newFormatError("line %d: %v", lineNumber, err)
		}
		if isComplete = record.IsEnd; !yield(record, nil) {
			return nil
		}
	}
	if err := scanner.Err(); errors.Is(err, bufio.ErrTooLong) {
		return newFormatError("line %d is over the limit of 1 GiB", lineNumber+1)
	} else if err != nil || isComplete {
		return err
	}
	return newFormatError("the export is truncated after line %d: import the complete file", lineNumber)
}

// checkHeader rejects another file format before a line of it is buffered.
func checkHeader(input *bufio.Reader) error {
	start, err := input.Peek(128)
	switch {
	case err != nil && err != io.EOF:
		return err
	case len(bytes.TrimSpace(start)) == 0:
		return newFormatError("the export is empty")
	case bytes.HasPrefix(start, []byte{0xff, 0xfe}), bytes.HasPrefix(start, []byte{0xfe, 0xff}):
		return newFormatError("the file is UTF-16, which can change bodies: export again, directly to a file")
	case bytes.HasPrefix(start, []byte{0x1f, 0x8b}):
		return newFormatError("the file is compressed: pipe it through gunzip")
	case !bytes.Contains(start, []byte(`"hookwell_export"`)):
		return newFormatError(`the file is not an export, whose first line is {"hookwell_export":%d}`, version)
	}
	return nil
}

func parseRecord(data []byte) (Record, error) {
	l, err := decodeLine(data)
	if err != nil {
		return Record{}, err
	}
	record := Record{PausedDestination: l.Paused, IsEnd: l.End, Size: len(data)}
	if l.Event != nil {
		event, err := l.Event.toRestoredEvent()
		if err != nil {
			return Record{}, err
		}
		record.Event = &event
	}
	if l.Key != nil {
		key, err := l.Key.toStoredKey()
		if err != nil {
			return Record{}, err
		}
		record.Key = &key
	}
	return record, nil
}

func decodeLine(data []byte) (l line, err error) {
	if !utf8.Valid(data) {
		return l, errors.New("it is not UTF-8")
	}
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.DisallowUnknownFields()
	if err = decoder.Decode(&l); errors.Is(err, io.ErrUnexpectedEOF) {
		return l, errors.New("the record is truncated: import the complete file, with one record on each line")
	}
	switch {
	case l.Version > version:
		return l, fmt.Errorf("the export has version %d, and this Hookwell reads up to %d: upgrade Hookwell", l.Version, version)
	case err != nil:
		return l, err
	case decoder.InputOffset() < int64(len(data)):
		return l, errors.New("it contains more than one record")
	case l == line{}:
		return l, errors.New("it contains no record")
	case l.Paused != "" && !names.IsValidDestination(l.Paused):
		return l, fmt.Errorf("%.100q cannot be the name of a destination", l.Paused)
	}
	return l, nil
}

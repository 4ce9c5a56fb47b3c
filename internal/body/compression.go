package body

import (
	"bytes"
	"compress/gzip"
	"compress/zlib"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"

	"github.com/klauspost/compress/zstd"
)

const (
	// maxCodings bounds the work, since each coding can expand to the limit.
	maxCodings = 2
	// maxZstdWindow is the window size that RFC 9659 allows in HTTP.
	maxZstdWindow = 8 << 20
)

// ErrTooLarge matches the error for a body that exceeds the limit after decompression.
var ErrTooLarge = errors.New("the decompressed body exceeds the source's body limit")

// Decompress reverses the codings in header's Content-Encoding. Without any, it returns data.
func Decompress(header http.Header, data []byte, limit int64) ([]byte, error) {
	var codings []string
	for _, value := range header["Content-Encoding"] {
		for coding := range strings.SplitSeq(value, ",") {
			if coding = strings.ToLower(strings.TrimSpace(coding)); coding == "" || coding == "identity" {
				continue
			}
			if codings = append(codings, coding); len(codings) > maxCodings {
				return nil, fmt.Errorf("the Content-Encoding header lists more than %d codings", maxCodings)
			}
		}
	}
	for _, coding := range slices.Backward(codings) {
		reader, err := openDecompressor(coding, bytes.NewReader(data))
		if err == nil {
			data, err = io.ReadAll(io.LimitReader(reader, min(limit, 1<<62)+1))
			_ = reader.Close() // it only repeats a read error
		}
		if err != nil {
			return nil, fmt.Errorf("cannot decompress the body with Content-Encoding %.32q: %w", coding, err)
		}
		if int64(len(data)) > limit {
			return nil, fmt.Errorf("%w of %d bytes (Content-Encoding %s): raise max_body", ErrTooLarge, limit, coding)
		}
	}
	return data, nil
}

func openDecompressor(coding string, compressed io.Reader) (io.ReadCloser, error) {
	switch coding {
	case "gzip", "x-gzip":
		return gzip.NewReader(compressed)
	case "deflate":
		return zlib.NewReader(compressed)
	case "zstd":
		decoder, err := zstd.NewReader(compressed, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(maxZstdWindow))
		if err != nil {
			return nil, err
		}
		return decoder.IOReadCloser(), nil
	}
	return nil, errors.New("the supported codings are gzip, deflate and zstd")
}

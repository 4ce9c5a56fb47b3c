package config

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const maxFileSize = 4 << 20

// readFile reads a small text file, which may start with a byte order mark. Its errors omit name.
func readFile(name string) (string, error) {
	var data []byte
	f, err := os.Open(name)
	if err == nil {
		defer f.Close()
		data, err = io.ReadAll(transform.NewReader(io.LimitReader(f, maxFileSize+1), unicode.BOMOverride(transform.Nop)))
	}
	switch pathErr, ok := errors.AsType[*fs.PathError](err); {
	case ok:
		return "", pathErr.Err
	case err != nil:
		return "", err
	case len(data) > maxFileSize:
		return "", errors.New("it is larger than 4 MiB, so it may be the wrong file")
	case !utf8.Valid(data) || strings.ContainsRune(string(data), 0):
		return "", errors.New("it is not UTF-8: save it as UTF-8 text")
	}
	return string(data), nil
}

// readText reads a file that the configuration names.
func (c *Config) readText(name string) (string, error) {
	text, err := readFile(c.ResolvePath(name))
	if err != nil {
		return "", fmt.Errorf("the file %s cannot be read: %w", redactName(name), err)
	}
	return text, nil
}

// ReadFile reads the file name, with or without "file:". Its error is located at key.
func (c *Config) ReadFile(key, name string) (string, error) {
	text, err := c.readText(strings.TrimPrefix(name, "file:"))
	if err != nil {
		return "", c.Errorf(key, "%w", err)
	}
	return text, nil
}

package server

import (
	"io"
	"log/slog"

	"github.com/go-hookwell/hookwell/cmd/hookwell/internal/config"
)

// newLogger returns a logger that writes to w in format.
func newLogger(w io.Writer, format config.LogFormat, level slog.Leveler) *slog.Logger {
	options := &slog.HandlerOptions{Level: level}
	if format == "json" {
		return slog.New(slog.NewJSONHandler(w, options))
	}
	return slog.New(slog.NewTextHandler(w, options))
}

package cli

import (
	"context"
	"fmt"
	"io"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/term"
)

// newSignalContext returns a context that SIGINT or SIGTERM cancels, so that a long
// command can report its progress before it exits. A second signal kills the process.
func newSignalContext(cmd *cobra.Command) (context.Context, context.CancelFunc) {
	ctx, stop := signal.NotifyContext(cmd.Context(), os.Interrupt, syscall.SIGTERM)
	// Ignore an immediate duplicate: timeout(1) and other wrappers signal both the process and its group.
	context.AfterFunc(ctx, func() { time.AfterFunc(time.Second/2, stop) })
	return ctx, stop
}

func isTerminal(stream any) bool {
	f, ok := stream.(*os.File)
	return ok && term.IsTerminal(int(f.Fd()))
}

// isRedirected reports whether a stream is a pipe or a file, and not a terminal or the null device.
func isRedirected(stream any) bool {
	f, ok := stream.(*os.File)
	if !ok {
		return false
	}
	info, err := f.Stat()
	return err == nil && info.Mode()&os.ModeCharDevice == 0
}

// progressPrinter reports progress on stderr. On a terminal it rewrites one line;
// otherwise it prints a line every 5 seconds.
type progressPrinter struct {
	w          io.Writer
	isTerminal bool
	printedAt  time.Time
	width      int
}

func newProgress(cmd *cobra.Command) *progressPrinter {
	return &progressPrinter{w: cmd.ErrOrStderr(), isTerminal: isTerminal(cmd.ErrOrStderr()), printedAt: time.Now()}
}

func (p *progressPrinter) printLine(text func() string) {
	switch elapsed := time.Since(p.printedAt); {
	case p.isTerminal && elapsed > 200*time.Millisecond:
		p.width, _ = fmt.Fprintf(p.w, "\r%s", text())
	case !p.isTerminal && elapsed > 5*time.Second:
		fmt.Fprintln(p.w, text())
	default:
		return
	}
	p.printedAt = time.Now()
}

func (p *progressPrinter) clearLine() {
	if p.width > 0 {
		fmt.Fprintf(p.w, "\r%*s\r", p.width, "")
	}
}

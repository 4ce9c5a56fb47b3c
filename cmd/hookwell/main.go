// Hookwell receives webhooks: it verifies each, stores it once, responds, and then
// delivers it with retries. Run "hookwell --help" for its commands.
package main

import (
	"context"
	"os"
	_ "time/tzdata" // Expressions may name a time zone, and small images have no database of them.

	"github.com/go-hookwell/hookwell/cmd/hookwell/internal/cli"
)

func main() {
	os.Exit(cli.Run(context.Background(), os.Args[1:], os.Stdin, os.Stdout, os.Stderr))
}

package cli

import (
	"os"
	"os/user"
	"strconv"
	"sync"

	"github.com/spf13/cobra"

	"github.com/go-hookwell/hookwell/ops"
)

// getLocalActor returns the operating system's user, for the audit log.
func getLocalActor() ops.Actor {
	actor := ops.Actor{Name: "uid:" + strconv.Itoa(os.Getuid()), Address: "cli"}
	// Unlike user.Current, LookupId has no fallback to $USER. It fails on Windows, whose UID is -1.
	if account, err := user.LookupId(strconv.Itoa(os.Getuid())); err == nil {
		actor.Name = account.Username
	} else if account, err := user.Current(); err == nil && os.Getuid() < 0 {
		actor.Name = account.Username
	}
	if host, err := os.Hostname(); err == nil {
		actor.Address += "@" + host
	}
	return actor
}

// newUnauditedReadReporter returns a function that warns once about a read without an audit record.
// The read proceeds: the user can open the database anyway, and it may be a backup, or on a full disk.
func newUnauditedReadReporter(cmd *cobra.Command) func(error) {
	var once sync.Once
	return func(err error) {
		once.Do(func() { cmd.PrintErrf("Warning: this read is not in the audit log: %s\n", escapeText(err.Error())) })
	}
}

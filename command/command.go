// Package command is the destination that runs a program for each event.
//
// The argument list is fixed and no shell interprets it. The body is on standard input,
// and exit code 0 is success. The program and its descendants are terminated when the
// attempt ends or this process exits. A long-running service must leave the process
// group, for example through setsid or a service manager.
package command

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/go-hookwell/hookwell"
	"github.com/go-hookwell/hookwell/inbox"
	"github.com/go-hookwell/hookwell/internal/descriptor"
)

// Defaults that [New] gives a destination.
const (
	defaultConcurrency  = 1
	defaultTimeout      = 15 * time.Minute
	defaultAttempts     = 3
	defaultRetryInitial = 10 * time.Second
)

// terminationTimeout is how long a program has to exit after SIGTERM, before it is killed.
const terminationTimeout = time.Second

// Config describes a program to run. Only Args is required.
type Config struct {
	// Args is the program and its arguments. A bare name is looked up in PATH, and
	// a relative path is resolved against Dir.
	Args []string
	// Dir is the working directory. It defaults to this process's.
	Dir string
	// Env contains fixed variables. Besides these and Vars the program gets only PATH,
	// HOME, the locale, HOOKWELL_SOURCE, HOOKWELL_TYPE, HOOKWELL_EVENT (the inbox ID),
	// HOOKWELL_EVENT_ID (the provider's ID) and HOOKWELL_PATH (the event's Path).
	Env map[string]string
	// Vars contains variables that are taken from the event, as by [inbox.Field]. An
	// error, a NUL or a value over 64 KiB marks the delivery dead.
	Vars map[string]func(inbox.Event) (string, error)
}

// New checks that the program can be run, and returns d with a handler that runs it.
//
// Zero fields of d get the defaults for commands: Concurrency 1, a Timeout of 15 minutes,
// and 3 attempts with an initial delay of 10 s. Unless d has its own OrderBy or a higher
// Concurrency, events run strictly in order, so that the retry of an old deploy never
// overwrites a newer one.
//
// The handler keeps no process or descriptor between attempts, so it needs no closing.
func New(d inbox.Destination, c Config) (inbox.Destination, error) {
	p := &program{args: slices.Clone(c.Args)}
	err := p.resolvePaths(c.Dir)
	if err == nil {
		p.env, err = newEnvironment(c.Env, c.Vars)
	}
	if err != nil {
		return inbox.Destination{}, err
	}
	d.Handler = p.run
	d.Concurrency = cmp.Or(d.Concurrency, defaultConcurrency)
	if d.OrderBy == nil && d.Concurrency == 1 {
		d.OrderBy = inbox.InOrder
	}
	d.Timeout = cmp.Or(d.Timeout, defaultTimeout)
	d.Retry.Attempts = cmp.Or(d.Retry.Attempts, defaultAttempts)
	d.Retry.Initial = cmp.Or(d.Retry.Initial, min(defaultRetryInitial, cmp.Or(d.Retry.Max, defaultRetryInitial)))
	return d, nil
}

type program struct {
	path, dir string
	args      []string
	env       environment
	reaper    reaper
}

// resolvePaths sets the absolute paths of the program and its directory.
func (p *program) resolvePaths(dir string) (err error) {
	if p.dir, err = filepath.Abs(dir); err != nil {
		return &hookwell.ConfigError{Field: "Dir", Err: fmt.Errorf("the working directory: %w", err)}
	}
	if info, err := os.Stat(p.dir); err != nil || !info.IsDir() {
		return &hookwell.ConfigError{Field: "Dir", Err: fmt.Errorf("the working directory %s does not exist or is not a directory", p.dir)}
	}
	if err := p.findExecutable(); err != nil {
		return &hookwell.ConfigError{Field: "Args", Err: err}
	}
	return nil
}

// findExecutable validates p.args and sets p.path.
func (p *program) findExecutable() (err error) {
	if len(p.args) == 0 || p.args[0] == "" {
		return errors.New("the command is empty: list the program and then its arguments")
	}
	if slices.ContainsFunc(p.args, hasNUL) {
		return errors.New("an argument of the command contains a NUL byte")
	}
	name := p.args[0]
	isBareName := filepath.Base(name) == name
	if !isBareName && !filepath.IsAbs(name) {
		name = filepath.Join(p.dir, name)
	}
	switch p.path, err = exec.LookPath(name); {
	case err == nil:
		return nil
	case errors.Is(err, fs.ErrPermission):
		return fmt.Errorf("the program %s is not executable: run chmod +x on it", name)
	case strings.Contains(p.args[0], " "):
		return fmt.Errorf("there is no program %q: no shell splits the command, so list each argument separately", p.args[0])
	case isBareName:
		return fmt.Errorf("the program %s is not in PATH: for a file in the working directory, write ./%s", name, name)
	case errors.Is(err, fs.ErrNotExist):
		return fmt.Errorf("the program %s does not exist", name)
	default:
		return fmt.Errorf("the program cannot be run: %w", err)
	}
}

func (p *program) run(ctx context.Context, e inbox.Event) error {
	env, err := p.env.buildForEvent(e)
	if err != nil {
		return inbox.Permanent(err)
	}
	var (
		output tailBuffer
		cmd    *exec.Cmd
	)
	for {
		cmd = exec.CommandContext(ctx, p.path, p.args[1:]...)
		cmd.Dir, cmd.Env = p.dir, env
		cmd.Stdin, cmd.Stdout, cmd.Stderr = bytes.NewReader(e.Body), &output, &output
		cmd.WaitDelay = terminationTimeout
		err = runInProcessGroup(cmd)
		// The program is not at fault if it cannot start for lack of a descriptor.
		if cmd.Process != nil || !descriptor.IsExhaustionError(err) || !descriptor.WaitBeforeRetry(ctx) {
			break
		}
	}
	p.reaper.startReaping()
	if cmd.ProcessState == nil {
		return p.wrapStartError(err)
	}
	e.Report(cmd.ProcessState.ExitCode(), output.getBytes())
	// ErrWaitDelay means that the exit code was 0, but a child process kept the output pipe open.
	if err == nil || errors.Is(err, exec.ErrWaitDelay) {
		return nil
	}
	return fmt.Errorf("%s: %w", filepath.Base(p.path), err)
}

// wrapStartError names the cause of err, since exec reports a missing interpreter as a missing script.
func (p *program) wrapStartError(err error) error {
	_, programErr := os.Stat(p.path)
	_, dirErr := os.Stat(p.dir)
	switch {
	case dirErr != nil:
		return fmt.Errorf("the working directory no longer exists: %w", dirErr)
	case errors.Is(err, syscall.ENOEXEC):
		return fmt.Errorf("%s is not a program for this machine: a script must start with a #! line, "+
			"such as #!/bin/sh, with no byte order mark before it", p.path)
	case errors.Is(err, fs.ErrNotExist) && programErr == nil:
		return fmt.Errorf("the interpreter of %s does not exist: check its #! line, and that its lines do not end in CRLF", p.path)
	default:
		return fmt.Errorf("start the command: %w", err)
	}
}

//go:build linux

package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"time"

	"github.com/prometheus/procfs"

	"github.com/go-hookwell/hookwell/internal/testutil/harness"
)

// environment contains the state that all trials share.
type environment struct {
	options
	ctx      context.Context
	binary   string
	cluster  *cluster // started by the first trial that needs it
	backlogs map[workload]*backlog
	// roundTrips has the round-trip time in ms of each latency proxy that a trial started.
	roundTrips []float64
}

func newEnvironment(ctx context.Context, o options) (env *environment, err error) {
	if o.dir, err = filepath.Abs(cmp.Or(o.dir, os.TempDir())); err != nil {
		return nil, err
	}
	env = &environment{options: o, ctx: ctx, backlogs: map[workload]*backlog{}}
	if env.dir, err = os.MkdirTemp(o.dir, "hookwell-bench"); err != nil {
		return nil, err
	}
	if env.binary, err = harness.BuildBinary(env.dir); err != nil {
		return nil, errors.Join(err, env.close())
	}
	return env, nil
}

func (env *environment) close() error { return errors.Join(env.cluster.stop(), os.RemoveAll(env.dir)) }

func (env *environment) describe() string {
	machine := fmt.Sprintf("%d cores", runtime.NumCPU())
	if fs, err := procfs.NewDefaultFS(); err == nil {
		if cpus, _ := fs.CPUInfo(); len(cpus) > 0 {
			machine += " of " + cpus[0].ModelName
		}
	}
	description := fmt.Sprintf("Medians of %d rounds of %s on %s, which senders, receivers and databases share. %s%s. "+
		"A 4 KiB write and sync takes %s ms, of which %s is added.",
		env.rounds, env.duration, machine, runtime.Version(), env.cluster.describe(), env.measureSyncTime(), env.syncDelay)
	if len(env.roundTrips) > 0 {
		description += fmt.Sprintf(" A round trip through the idle latency proxy takes %s ms.", formatNumber(computeQuantile(env.roundTrips, 0.5)))
	}
	return description
}

func (env *environment) measureSyncTime() string {
	f, err := os.CreateTemp(env.dir, "sync")
	if err != nil {
		return "?"
	}
	defer f.Close()
	var times []float64
	for range 101 {
		startedAt := time.Now()
		if _, err := f.WriteAt(make([]byte, 4096), 0); errors.Join(err, f.Sync()) != nil {
			return "?"
		}
		times = append(times, toMillis(time.Since(startedAt)))
	}
	return formatNumber(computeQuantile(times, 0.5))
}

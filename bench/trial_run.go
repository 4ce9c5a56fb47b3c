//go:build linux

package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"time"

	"github.com/go-hookwell/hookwell/internal/testutil/harness"
)

// trialRun is one execution of a trial. Its methods abort the trial on an error, and the resources
// that they create are released when it ends.
type trialRun struct {
	*environment
	cleanups []func() error
}

type trialError struct{ error }

func requireNoError(err error) {
	if err != nil {
		panic(trialError{err})
	}
}

func must[T any](value T, err error) T {
	requireNoError(err)
	return value
}

func (env *environment) runTrial(t trial) (s sample, err error) {
	run := &trialRun{environment: env}
	defer func() {
		p := recover()
		f, ok := p.(trialError)
		err = f.error
		for _, cleanup := range slices.Backward(run.cleanups) {
			err = errors.Join(err, cleanup())
		}
		if p != nil && !ok {
			panic(p)
		}
	}()
	runtime.GC()
	requireNoError(env.cluster.runCheckpoint())
	return t(run), env.ctx.Err()
}

func (run *trialRun) addCleanup(cleanup func() error) { run.cleanups = append(run.cleanups, cleanup) }

// newPersistentDeployment returns a deployment with an empty database, which outlives the trial.
func (run *trialRun) newPersistentDeployment(on store) *harness.Deployment {
	dir := must(os.MkdirTemp(run.dir, "deployment"))
	database := filepath.Join(dir, "events.db")
	if on == onPostgres {
		if run.cluster == nil {
			run.cluster = must(startCluster(run.dir + "-postgres"))
		}
		database = must(run.cluster.createDatabase())
	}
	return must(harness.NewDeployment(run.binary, dir, database))
}

// newDeployment returns a deployment with an empty database, which is deleted after the trial.
func (run *trialRun) newDeployment(on store) *harness.Deployment {
	s := run.newPersistentDeployment(on)
	run.addCleanup(func() error { return errors.Join(run.cluster.dropDatabase(s.Database), os.RemoveAll(s.Dir)) })
	return s
}

// startReceiver starts the binary, with role and extraYAML, or the peer named by kind.
func (run *trialRun) startReceiver(s *harness.Deployment, kind, role, extraYAML, forwardTo string) (p *harness.Process) {
	if kind == hookwellVariant {
		p = must(s.Serve(role, extraYAML))
	} else {
		cmd := exec.Command(must(os.Executable()))
		cmd.Env = append(s.Command().Env, peerVariable+"="+kind, "LISTEN="+s.Addr, "FORWARD="+forwardTo)
		p = must(s.Start(cmd))
	}
	run.addCleanup(func() error { p.Kill(); return nil })
	return p
}

func (run *trialRun) startSink(events *harness.EventGenerator) *harness.Sink {
	sink := harness.NewSink(events)
	run.addCleanup(func() error { sink.Close(); return nil })
	return sink
}

func (run *trialRun) openDatabase(s *harness.Deployment) *harness.Database {
	db := must(harness.OpenDatabase(s.Database))
	run.addCleanup(db.Close)
	return db
}

// readDatabaseSize returns the size in bytes of the tables and their indexes, without the
// write-ahead log.
func (run *trialRun) readDatabaseSize(s *harness.Deployment) (n float64) {
	query := `SELECT page_count * page_size FROM pragma_page_count, pragma_page_size`
	if harness.IsPostgres(s.Database) {
		query = `SELECT pg_database_size(current_database())`
	}
	requireNoError(run.openDatabase(s).ScanRows(query, nil, &n))
	return n
}

// sendLoad runs the load for -duration, and fails unless every status is of the given class.
func (run *trialRun) sendLoad(l harness.Load, class int) harness.Result {
	ctx, cancel := context.WithTimeout(run.ctx, run.duration)
	defer cancel()
	return requireStatusClass(l.Run(ctx), class)
}

func requireStatusClass(r harness.Result, class int) harness.Result {
	for status := range r.Statuses {
		if status/100 != class {
			requireNoError(fmt.Errorf("expected only %dxx responses, got these counts by status (0 is no response): %v", class, r.Statuses))
		}
	}
	if len(r.Latencies) == 0 {
		requireNoError(errors.New("nothing was sent"))
	}
	return r
}

// newSample returns the metrics of a load, and the receiver's peak memory so far.
func newSample(r harness.Result, p *harness.Process) sample {
	n := len(r.Latencies)
	return sample{
		rate: float64(n) / r.Elapsed.Seconds(), p99: toMillis(r.Latencies[n*99/100]), maxLatency: toMillis(r.Latencies[n-1]),
		memory: must(p.ReadUsage()).PeakRSS,
	}
}

func toMillis(d time.Duration) float64 { return d.Seconds() * 1000 }

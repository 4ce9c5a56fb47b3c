//go:build linux

// Bench measures Hookwell beside other ways to receive a webhook, in interleaved
// rounds, and checks that every acknowledged event was stored or delivered.
//
//	go run .                              # the targets: about eight minutes
//	go run . -set wide                    # other workloads
//	go run . -set engine                  # many destinations, large bodies, failures, a network
//	go run . -rows intake -sync-delay 2ms # as on a cloud volume
//
// It runs on Linux, and starts a PostgreSQL cluster of its own. It exits 1 if a
// trial fails; a missed target is only reported.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"log"
	"os"
	"os/signal"
	"regexp"
	"slices"
	"syscall"
	"time"
)

type options struct {
	set, rows     string
	rounds        int
	duration      time.Duration
	backlog       int
	syncDelay     time.Duration
	linkDelay     time.Duration
	sizes         engineSizes
	dir           string
	markdown, svg string
}

func main() {
	log.SetFlags(0)
	if kind := os.Getenv(peerVariable); kind != "" {
		log.Fatal(servePeer(kind))
	}
	o := options{sizes: defaultEngineSizes}
	flag.StringVar(&o.set, "set", "targets", "which rows to run: targets, wide, engine or all")
	flag.StringVar(&o.rows, "rows", "", "only the rows whose name matches this regular expression")
	flag.IntVar(&o.rounds, "rounds", 3, "number of runs of each trial")
	flag.DurationVar(&o.duration, "duration", 3*time.Second, "how long each trial sends")
	flag.IntVar(&o.backlog, "backlog", 1_000_000, "events in the large database; the small one has a tenth")
	flag.DurationVar(&o.syncDelay, "sync-delay", 0, "added to every fsync and fdatasync of every receiver and database")
	flag.DurationVar(&o.linkDelay, "link-delay", 500*time.Microsecond, "one-way delay of the latency proxy, before timer granularity")
	flag.StringVar(&o.dir, "dir", "", "directory for the databases (default: the temporary directory)")
	flag.StringVar(&o.markdown, "markdown", "", "write the tables to this file")
	flag.StringVar(&o.svg, "svg", "", "write a chart of the rates to this file")
	list := flag.Bool("list", false, "list the rows and exit")
	flag.Parse()

	rows, err := selectRows(o)
	switch {
	case err != nil:
	case *list:
		for _, r := range rows {
			fmt.Printf("%-30s %s\n", r.name, r.title)
		}
	case o.syncDelay > 0 && os.Getenv(delayedVariable) == "":
		err = rerunWithSyncDelay(o.syncDelay)
	default:
		ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
		err = runBenchmarks(ctx, o, rows, os.Stdout)
		stop()
	}
	if err != nil {
		log.Fatal(err)
	}
}

func selectRows(o options) ([]row, error) {
	if o.rounds < 1 || o.duration <= 0 || o.backlog < 1000 {
		return nil, errors.New("-rounds and -duration must be positive, and -backlog at least 1000")
	}
	pattern, err := regexp.Compile(o.rows)
	if err != nil {
		return nil, fmt.Errorf("-rows: %w", err)
	}
	sets := map[string][]row{"targets": listTargetRows(o), "wide": listWideRows(o), "engine": listEngineRows(o)}
	sets["all"] = slices.Concat(sets["targets"], sets["wide"], sets["engine"])
	rows := slices.DeleteFunc(sets[o.set], func(r row) bool { return !pattern.MatchString(r.name) })
	if len(rows) == 0 {
		return nil, errors.New("no row matches -set and -rows: `-set all -list` shows them")
	}
	return rows, nil
}

func runBenchmarks(ctx context.Context, o options, rows []row, out io.Writer) (err error) {
	env, err := newEnvironment(ctx, o)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, env.close()) }()
	var failed []error
	for round := range o.rounds {
		for _, r := range rows {
			// Each round starts with a different variant, so that the order does not bias the results.
			for i := 0; i < len(r.variants) && ctx.Err() == nil; i++ {
				v := r.variants[(i+round)%len(r.variants)]
				startedAt := time.Now()
				s, err := env.runTrial(v.trial)
				if err != nil {
					v.failed = true
					failed = append(failed, fmt.Errorf("%s, %s: %w", r.name, v.name, err))
					log.Print(failed[len(failed)-1])
					continue
				}
				v.samples = append(v.samples, s)
				log.Printf("round %d: %s, %s: %s %s (%.0f s)", round+1, r.name, v.name,
					formatNumber(s[r.metric]), r.metric, time.Since(startedAt).Seconds())
			}
		}
	}
	return errors.Join(writeReport(o, env.describe(), rows, out), errors.Join(failed...), ctx.Err())
}

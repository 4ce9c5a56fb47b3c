//go:build linux

package main

import (
	"context"
	"log/slog"
	"net/http"
	"time"

	"github.com/riverqueue/river"
	"github.com/riverqueue/river/riverdriver"
	"github.com/riverqueue/river/riverdriver/riverpgxv5"
	"github.com/riverqueue/river/riverdriver/riversqlite"
	"github.com/riverqueue/river/rivermigrate"

	"github.com/go-hookwell/hookwell/internal/testutil/harness"
)

// forwardJob stores the body as a string, because River's jsonb would reformat JSON.
type forwardJob struct {
	ID   string `json:"id" river:"unique"`
	Body string `json:"body"`
}

func (forwardJob) Kind() string { return "forward" }

func newRiverStore(ctx context.Context, database, url string) storeFunc {
	if harness.IsPostgres(database) {
		return startRiver(ctx, riverpgxv5.New(openPool(ctx, database)), url)
	}
	return startRiver(ctx, riversqlite.New(openSQLite(database)), url)
}

func startRiver[Tx any](ctx context.Context, driver riverdriver.Driver[Tx], url string) storeFunc {
	must(must(rivermigrate.New(driver, nil)).Migrate(ctx, rivermigrate.DirectionUp, nil))
	const workerCount = 64
	app := &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: workerCount}}
	workers := river.NewWorkers()
	river.AddWorker(workers, river.WorkFunc(func(ctx context.Context, job *river.Job[forwardJob]) error {
		return forwardBody(ctx, app, url, job.Args.Body)
	}))
	// The two intervals are those of `river bench`.
	client := must(river.NewClient(driver, &river.Config{
		FetchCooldown:     2 * time.Millisecond,
		FetchPollInterval: 20 * time.Millisecond,
		Queues:            map[string]river.QueueConfig{river.QueueDefault: {MaxWorkers: workerCount}},
		Logger:            slog.New(slog.DiscardHandler),
		Workers:           workers,
	}))
	requireNoError(client.Start(ctx))
	unique := &river.InsertOpts{UniqueOpts: river.UniqueOpts{ByArgs: true}}
	return func(ctx context.Context, e eventFields, body []byte) error {
		_, err := client.Insert(ctx, forwardJob{e.ID, string(body)}, unique)
		return err
	}
}

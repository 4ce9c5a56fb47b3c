//go:build linux

package main

import (
	"crypto/rand"
	"errors"
	"fmt"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/prometheus/procfs"

	"github.com/go-hookwell/hookwell/internal/testutil/harness"
)

// cluster is a temporary PostgreSQL server with default settings, and a database for each
// deployment. All methods except createDatabase accept a nil receiver.
type cluster struct {
	dir     string
	url     url.URL
	db      *harness.Database
	version string
}

func startCluster(dir string) (*cluster, error) {
	c := &cluster{dir: dir}
	exports, err := c.runScript("start")
	if err != nil {
		return nil, err
	}
	if err := c.connect(regexp.MustCompile(`postgres://[^']+`).FindString(exports)); err != nil {
		return nil, errors.Join(err, c.stop())
	}
	return c, nil
}

func (c *cluster) connect(location string) error {
	u, err := url.Parse(location)
	if err != nil {
		return err
	}
	c.url = *u
	if c.db, err = harness.OpenDatabase(location); err != nil {
		return err
	}
	var durable bool
	err = c.db.ScanRows(`SELECT split_part(current_setting('server_version'), ' ', 1),
		current_setting('fsync') = 'on' AND current_setting('synchronous_commit') = 'on'`, nil, &c.version, &durable)
	if err == nil && !durable {
		return errors.New("the server does not sync its commits")
	}
	return err
}

func (c *cluster) runScript(command string) (string, error) {
	root, err := harness.FindModuleRoot()
	if err != nil {
		return "", err
	}
	cmd := exec.Command(filepath.Join(root, "scripts", "postgres"), command)
	cmd.Env, cmd.Stderr = append(os.Environ(), "HOOKWELL_TEST_DIR="+c.dir), os.Stderr
	out, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("scripts/postgres %s: %w", command, err)
	}
	return string(out), nil
}

func (c *cluster) createDatabase() (string, error) {
	u := c.url
	u.Path = "/bench_" + strings.ToLower(rand.Text())
	_, err := c.db.Exec(`CREATE DATABASE ` + u.Path[1:])
	return u.String(), err
}

func (c *cluster) dropDatabase(location string) error {
	if !harness.IsPostgres(location) {
		return nil
	}
	u, err := url.Parse(location)
	if err == nil {
		_, err = c.db.Exec(`DROP DATABASE ` + u.Path[1:] + ` WITH (FORCE)`)
	}
	return err
}

// runCheckpoint flushes the writes of earlier trials, so that they do not slow the next.
func (c *cluster) runCheckpoint() (err error) {
	if c != nil {
		_, err = c.db.Exec(`CHECKPOINT`)
	}
	return err
}

// readUsage returns the CPU time and resident memory of the server's processes. Memory is their
// proportional set size, so that shared buffers count once.
func (c *cluster) readUsage() (usage harness.Usage, err error) {
	if c == nil {
		return usage, nil
	}
	pidFile, err := os.ReadFile(filepath.Join(c.dir, "data", "postmaster.pid"))
	if err != nil {
		return usage, err
	}
	firstLine, _, _ := strings.Cut(string(pidFile), "\n")
	postmaster, err := strconv.Atoi(firstLine)
	if err != nil {
		return usage, err
	}
	processes, err := procfs.AllProcs()
	if err != nil {
		return usage, err
	}
	for _, p := range processes {
		stat, err := p.Stat()
		if err != nil || p.PID != postmaster && stat.PPID != postmaster {
			continue
		}
		// The children's times are those of backends that have exited. A clock tick is 10 ms.
		usage.CPU += time.Duration(int(stat.UTime+stat.STime)+stat.CUTime+stat.CSTime) * 10 * time.Millisecond
		if rollup, err := p.ProcSMapsRollup(); err == nil {
			usage.RSS += float64(rollup.Pss) / 1e6
		} else if p.PID == postmaster { // A backend may exit at any time.
			return usage, err
		}
	}
	if usage.RSS == 0 {
		return usage, fmt.Errorf("the PostgreSQL process %d was not found", postmaster)
	}
	return usage, nil
}

func (c *cluster) describe() string {
	if c == nil {
		return ""
	}
	return ", PostgreSQL " + c.version
}

func (c *cluster) stop() (err error) {
	if c != nil {
		_, err = c.runScript("stop")
	}
	return err
}

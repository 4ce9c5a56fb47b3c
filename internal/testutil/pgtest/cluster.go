package pgtest

import (
	"fmt"
	"math/rand/v2"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"
)

// Cluster is a PostgreSQL server that belongs to one test. It keeps its loopback port across
// restarts, and is removed when the test ends.
type Cluster struct {
	t    T
	dir  string
	port string
}

// NewCluster calls StartCluster, or skips the test under the same conditions as URL.
func NewCluster(t testing.TB, settings ...string) *Cluster {
	t.Helper()
	requireServerURL(t, directVariable)
	return StartCluster(t, settings...)
}

// StartCluster starts an empty server. Each setting is a line for postgresql.conf.
func StartCluster(t T, settings ...string) *Cluster {
	t.Helper()
	c := newCluster(t)
	c.runProgram("initdb", "--username", "postgres", "--auth", "trust", "--encoding", "UTF8", "--no-locale", "--no-sync")
	c.appendConfig(append([]string{
		"listen_addresses = '127.0.0.1'",
		"unix_socket_directories = ''",
		"wal_retrieve_retry_interval = 100ms",
	}, settings...)...)
	c.Start()
	return c
}

// StartStandby starts a replica of c, and returns once it replicates synchronously.
func (c *Cluster) StartStandby() *Cluster {
	c.t.Helper()
	standby := newCluster(c.t)
	standby.runProgram("pg_basebackup", "--dbname", c.URL(), "--write-recovery-conf", "--checkpoint", "fast", "--no-sync")
	standby.appendConfig()
	standby.Start()
	c.Set("synchronous_standby_names", "*")
	const synchronous = `SELECT EXISTS (SELECT FROM pg_stat_replication WHERE sync_state = 'sync')`
	for deadline := time.Now().Add(time.Minute); !QueryValue[bool](c.t, c.URL(), synchronous); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			c.t.Fatal("the standby did not become synchronous")
		}
	}
	return standby
}

// Addr returns the server's host and port.
func (c *Cluster) Addr() string { return net.JoinHostPort("127.0.0.1", c.port) }

// URL returns a multi-host URL that lists c and then others.
func (c *Cluster) URL(others ...*Cluster) string {
	hosts := []string{c.Addr()}
	for _, other := range others {
		hosts = append(hosts, other.Addr())
	}
	return "postgres://postgres@" + strings.Join(hosts, ",") + "/postgres?sslmode=disable"
}

// Start starts the server, and returns once it accepts connections.
func (c *Cluster) Start() {
	c.t.Helper()
	c.runProgram("pg_ctl", "start", "--wait", "--log", "log")
}

// Crash stops the server without a checkpoint, so that Start must recover from the WAL.
func (c *Cluster) Crash() {
	c.t.Helper()
	c.runProgram("pg_ctl", "stop", "--wait", "--mode", "immediate")
}

// Promote turns a standby into a primary.
func (c *Cluster) Promote() {
	c.t.Helper()
	c.runProgram("pg_ctl", "promote", "--wait")
}

// Set changes a setting of the running server. Its sessions apply it asynchronously.
func (c *Cluster) Set(name, value string) {
	c.t.Helper()
	Exec(c.t, c.URL(), fmt.Sprintf(`ALTER SYSTEM SET %s = '%s'`, name, value))
	c.runProgram("pg_ctl", "reload")
}

func newCluster(t T) *Cluster {
	t.Helper()
	// The server may run as another user, who could not enter t.TempDir.
	dir, err := os.MkdirTemp("/tmp", "hookwell-cluster-")
	if err == nil && os.Geteuid() == 0 {
		err = exec.Command("chown", "postgres", dir).Run()
	}
	if err != nil {
		t.Fatal(err)
	}
	c := &Cluster{t: t, dir: dir, port: findFreePort(t)}
	t.Cleanup(func() {
		_ = c.newCommand("pg_ctl", "stop", "--wait", "--mode", "immediate").Run() // It may have crashed.
		if err := os.RemoveAll(dir); err != nil {
			t.Fatal(err)
		}
	})
	return c
}

// findFreePort returns a port below the ephemeral range, so that no outgoing connection takes it
// while the server is stopped.
func findFreePort(t T) string {
	t.Helper()
	for range 20 {
		port := strconv.Itoa(20000 + rand.N(12000))
		if l, err := net.Listen("tcp", "127.0.0.1:"+port); err == nil && l.Close() == nil {
			return port
		}
	}
	t.Fatal("no free port on 127.0.0.1")
	return ""
}

func (c *Cluster) appendConfig(settings ...string) {
	c.t.Helper()
	f, err := os.OpenFile(filepath.Join(c.dir, "data", "postgresql.conf"), os.O_APPEND|os.O_WRONLY, 0)
	if err == nil {
		defer f.Close()
		_, err = fmt.Fprintf(f, "port = %s\n%s\n", c.port, strings.Join(settings, "\n"))
	}
	if err != nil {
		c.t.Fatal(err)
	}
}

func (c *Cluster) runProgram(program string, args ...string) {
	c.t.Helper()
	if out, err := c.newCommand(program, args...).CombinedOutput(); err != nil {
		log, _ := os.ReadFile(filepath.Join(c.dir, "log")) // There is none before the first start.
		c.t.Fatal(fmt.Sprintf("%s %v: %v\n%s\n%s", program, args, err, out, log))
	}
}

// findProgram returns the path of program in the directory of initdb, so that all programs have
// the same version. It searches PATH, and then Debian's directories.
func findProgram(program string) string {
	found, _ := filepath.Glob("/usr/lib/postgresql/*/bin/initdb")
	if initdb, err := exec.LookPath("initdb"); err == nil {
		if initdb, err = filepath.EvalSymlinks(initdb); err == nil { // Some programs may have no link.
			found = append(found, initdb)
		}
	}
	if len(found) == 0 {
		return program
	}
	return filepath.Join(filepath.Dir(found[len(found)-1]), program)
}

func (c *Cluster) newCommand(program string, args ...string) *exec.Cmd {
	args = append([]string{findProgram(program), "--pgdata", "data"}, args...)
	if os.Geteuid() == 0 { // PostgreSQL refuses to run as root.
		args = append([]string{"runuser", "-u", "postgres", "--"}, args...)
	}
	cmd := exec.Command(args[0], args[1:]...)
	cmd.Dir = c.dir
	return cmd
}

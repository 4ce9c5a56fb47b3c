//go:build linux

package harness

import (
	"crypto/rand"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

// FindModuleRoot returns the root directory of the Hookwell module.
func FindModuleRoot() (string, error) {
	root, err := exec.Command("go", "list", "-m", "-f", "{{.Dir}}", "github.com/go-hookwell/hookwell").Output()
	if err != nil {
		return "", fmt.Errorf("find the module root (the working directory must be inside the repository): %w", err)
	}
	return strings.TrimSpace(string(root)), nil
}

// BuildBinary compiles the hookwell binary into dir, with the root module's go.mod, and returns
// its path.
func BuildBinary(dir string) (path string, err error) {
	path = filepath.Join(dir, "hookwell")
	cmd := exec.Command("go", "build", "-o", path, "./cmd/hookwell")
	if cmd.Dir, err = FindModuleRoot(); err != nil {
		return "", err
	}
	if out, err := cmd.CombinedOutput(); err != nil {
		return "", fmt.Errorf("build the binary: %w\n%s", err, out)
	}
	return path, nil
}

// Deployment is one installation of the binary, with the source that a Sender signs for.
type Deployment struct {
	Binary, Dir, Database string
	Addr, AdminAddr       string
	// Secret is the source's secret, and also the admin token.
	Secret string
	// Scheme is the source's scheme. NewDeployment sets it to stripe.
	Scheme string
}

// NewDeployment returns a deployment with free addresses and a random secret.
func NewDeployment(binary, dir, database string) (*Deployment, error) {
	s := &Deployment{Binary: binary, Dir: dir, Database: database, Secret: "whsec_" + rand.Text(), Scheme: "stripe"}
	var err error
	s.Addr, s.AdminAddr, err = FindFreeAddrs()
	return s, err
}

// Command returns a command of the binary that reads the deployment's configuration.
func (s *Deployment) Command(args ...string) *exec.Cmd {
	cmd := exec.Command(s.Binary, args...)
	cmd.Dir = s.Dir
	cmd.Env = append(os.Environ(), "SECRET="+s.Secret, "DATABASE="+s.Database)
	return cmd
}

// Serve starts the binary in the given role. extraYAML is appended after the source's settings.
func (s *Deployment) Serve(role, extraYAML string) (*Process, error) {
	config := fmt.Sprintf(`listen: %q
database: env:DATABASE
admin: {listen: %q, token: "env:SECRET"}
sources:
  %s:
    scheme: %s
    secrets: ["env:SECRET"]
%s`, s.Addr, s.AdminAddr, Source, s.Scheme, extraYAML)
	if err := os.WriteFile(filepath.Join(s.Dir, "hookwell.yaml"), []byte(config), 0o600); err != nil {
		return nil, err
	}
	return s.Start(s.Command("serve", "--role", role))
}

// Start runs any receiver that listens on the deployment's address.
func (s *Deployment) Start(cmd *exec.Cmd) (*Process, error) {
	return StartProcess(cmd, s.Addr, filepath.Join(s.Dir, "receiver.log"))
}

// GetAdmin requests path from the admin listener, and returns the response body.
func (s *Deployment) GetAdmin(path string) ([]byte, error) {
	return GetBody("http://"+s.AdminAddr+path, s.Secret)
}

// FormatDestinations returns YAML with one destination for each of settings, which is the content
// of a flow mapping.
func FormatDestinations(settings ...string) string {
	text := "destinations:\n"
	for i, s := range settings {
		text += fmt.Sprintf("  app%d: {source: %s, %s}\n", i, Source, s)
	}
	return text
}

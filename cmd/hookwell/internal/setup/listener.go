package setup

import (
	"crypto/tls"
	"net"
	"strconv"

	"github.com/go-hookwell/hookwell/admin"
	"github.com/go-hookwell/hookwell/cmd/hookwell/internal/config"
)

func checkAddress(c *config.Config, key, address string) error {
	_, port, err := net.SplitHostPort(address)
	if err == nil {
		_, err = strconv.ParseUint(port, 10, 16)
	}
	if err != nil {
		return c.Errorf(key, "the listen address must be a host and a port, such as 127.0.0.1:8080, or :8080 for every interface")
	}
	return nil
}

// LoadCertificate reads files, the value of key. It returns nil if files is nil.
func LoadCertificate(c *config.Config, key string, files *config.TLS) (*tls.Certificate, error) {
	if files == nil {
		return nil, nil
	}
	if files.Cert == "" || files.Key == "" {
		return nil, c.Errorf(key, "needs cert and key, each the path of a PEM file")
	}
	chain, err := c.ReadFile(key+".cert", files.Cert)
	if err != nil {
		return nil, err
	}
	privateKey, err := c.ReadFile(key+".key", files.Key)
	if err != nil {
		return nil, err
	}
	cert, err := tls.X509KeyPair([]byte(chain), []byte(privateKey))
	if err != nil {
		return nil, c.Errorf(key, "%w", err)
	}
	return &cert, nil
}

func (s *Setup) addAdmin() (err error) {
	c := s.Config
	if c.Admin == nil {
		return nil
	}
	if err := checkAddress(c, "admin.listen", c.AdminAddress()); err != nil {
		return err
	}
	if _, port, _ := net.SplitHostPort(c.Address()); c.AdminAddress() == c.Address() && port != "0" {
		key := "admin.listen"
		if c.IsOverridden("listen") && !c.IsOverridden(key) {
			key = "listen"
		}
		return c.Errorf(key, "the admin listener and the public one both have the address %s: set another port for one of them", c.Address())
	}
	if s.AdminToken = s.runtime.AdminToken; s.AdminToken != "" {
		return nil
	}
	if c.Admin.Token == "" {
		return c.Errorf("admin", "requires a token: add token: env:NAME or token: file:PATH")
	}
	if s.AdminToken, err = c.ReadSecret(c.Admin.Token); err != nil {
		return c.Errorf("admin.token", "%w", err)
	}
	if len(s.AdminToken) < admin.MinToken {
		return c.Errorf("admin.token", "must be %d characters or more: `hookwell secret` generates one", admin.MinToken)
	}
	s.AdminCertificate, err = LoadCertificate(c, "admin.tls", c.Admin.TLS)
	return err
}

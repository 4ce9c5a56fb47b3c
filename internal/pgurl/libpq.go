package pgurl

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
)

// securityVariables are libpq's environment variables for the security parameters that pgx does not read.
var securityVariables = map[string]string{
	"gssencmode":               "PGGSSENCMODE",
	"requirepeer":              "PGREQUIREPEER",
	"requiressl":               "PGREQUIRESSL",
	"ssl_max_protocol_version": "PGSSLMAXPROTOCOLVERSION",
	"ssl_min_protocol_version": "PGSSLMINPROTOCOLVERSION",
	"sslcrl":                   "PGSSLCRL",
	"sslcrldir":                "PGSSLCRLDIR",
}

var tlsVersions = map[string]uint16{
	"tlsv1": tls.VersionTLS10, "tlsv1.1": tls.VersionTLS11, "tlsv1.2": tls.VersionTLS12, "tlsv1.3": tls.VersionTLS13,
}

// parameters removes libpq's client parameters from those that pgx would send as
// server settings, and collects the errors in their values.
type parameters struct {
	values map[string]string
	errs   []error
}

// applyLibpqParameters handles the connection parameters of libpq 18 that pgx does not know.
// Each is implemented, or ignored if that weakens nothing, or else rejected.
func applyLibpqParameters(c *pgconn.Config) error {
	p := &parameters{values: c.RuntimeParams}
	p.values["application_name"] = cmp.Or(p.values["application_name"], p.take("fallback_application_name"), "hookwell")
	if p.values["client_encoding"] == "auto" {
		p.values["client_encoding"] = "UTF8"
	}
	for _, name := range []string{"gssdelegation", "gsslib", "load_balance_hosts", "sslcompression", "sslkeylogfile"} {
		p.take(name)
	}
	if !slices.Contains([]string{"", "disable", "prefer"}, p.take("gssencmode")) {
		p.reject("gssencmode", "must be disable or prefer, since GSSAPI encryption is not supported: use sslmode=verify-full")
	}
	if !slices.Contains([]string{"", "0", "false", "no", "off"}, strings.ToLower(p.take("replication"))) {
		p.reject("replication", "must be off, since the store runs ordinary SQL")
	}
	p.rejectIfSet("is not supported, so certificates would not be checked for revocation: remove it, or connect through a proxy that checks",
		"sslcrl", "sslcrldir")
	p.rejectIfSet("is not supported: authenticate with a password or a client certificate",
		"oauth_client_id", "oauth_client_secret", "oauth_issuer", "oauth_scope", "scram_client_key", "scram_server_key")

	targets := append([]*pgconn.FallbackConfig{{Host: c.Host, Port: c.Port, TLSConfig: c.TLSConfig}}, c.Fallbacks...)
	if p.take("requirepeer") != "" && slices.ContainsFunc(targets, isUnixSocket) {
		p.reject("requirepeer", "is not supported, so the socket's owner would not be checked: remove it, or use sslmode=verify-full over TCP")
	}
	p.applyHostAddresses(c, targets)
	p.applyTCPOptions(c)
	if targets = p.applyTLSOptions(targets); len(targets) > 0 {
		c.Host, c.Port, c.TLSConfig, c.Fallbacks = targets[0].Host, targets[0].Port, targets[0].TLSConfig, targets[1:]
	}
	return errors.Join(p.errs...)
}

// take removes a parameter and returns its value.
func (p *parameters) take(name string) string {
	value, present := p.values[name]
	if variable := securityVariables[name]; !present && variable != "" {
		return os.Getenv(variable)
	}
	delete(p.values, name)
	return value
}

// takeInteger returns a parameter's value, or unset if it has none.
func (p *parameters) takeInteger(name string, unset int) int {
	text := p.take(name)
	if text == "" {
		return unset
	}
	value, err := strconv.ParseInt(strings.TrimSpace(text), 10, 32)
	if err != nil {
		p.reject(name, "must be an integer")
	}
	return int(value)
}

// reject never quotes the value, which may be a credential.
func (p *parameters) reject(name, reason string) {
	if variable := securityVariables[name]; os.Getenv(variable) != "" {
		name += " (or " + variable + ")"
	}
	p.errs = append(p.errs, fmt.Errorf("the connection parameter %s %s", name, reason))
}

func (p *parameters) rejectIfSet(reason string, names ...string) {
	for _, name := range names {
		if p.take(name) != "" {
			p.reject(name, reason)
		}
	}
}

func isUnixSocket(target *pgconn.FallbackConfig) bool {
	network, _ := pgconn.NetworkAddress(target.Host, target.Port)
	return network == "unix"
}

// applyTLSOptions returns the targets that remain allowed.
func (p *parameters) applyTLSOptions(targets []*pgconn.FallbackConfig) []*pgconn.FallbackConfig {
	takeVersion := func(name string) uint16 {
		text := strings.ToLower(p.take(name))
		if text != "" && tlsVersions[text] == 0 {
			p.reject(name, "must be TLSv1, TLSv1.1, TLSv1.2 or TLSv1.3")
		}
		return tlsVersions[text]
	}
	minVersion, maxVersion := takeVersion("ssl_min_protocol_version"), takeVersion("ssl_max_protocol_version")
	// Otherwise every handshake would fail, and sslmode=prefer would fall back to plaintext.
	if maxVersion != 0 && maxVersion < cmp.Or(minVersion, tls.VersionTLS12) {
		p.reject("ssl_max_protocol_version", "must be at least ssl_min_protocol_version, whose default is TLSv1.2")
	}
	for _, target := range targets {
		if config := target.TLSConfig; config != nil {
			config.MinVersion, config.MaxVersion = minVersion, maxVersion
		}
	}
	if strings.HasPrefix(p.take("requiressl"), "1") {
		targets = slices.DeleteFunc(targets, func(t *pgconn.FallbackConfig) bool { return t.TLSConfig == nil && !isUnixSocket(t) })
		if len(targets) == 0 {
			p.reject("requiressl", "contradicts sslmode=disable: remove one of them")
		}
	}
	return targets
}

// applyHostAddresses dials hostaddr in place of each host, whose name TLS still verifies.
func (p *parameters) applyHostAddresses(c *pgconn.Config, targets []*pgconn.FallbackConfig) {
	list := p.take("hostaddr")
	if list == "" {
		return
	}
	addresses := strings.Split(list, ",")
	// A host has two targets if TLS is optional.
	hosts := slices.CompactFunc(slices.Clone(targets), func(a, b *pgconn.FallbackConfig) bool { return a.Host == b.Host && a.Port == b.Port })
	if len(hosts) != len(addresses) || slices.ContainsFunc(hosts, isUnixSocket) {
		p.reject("hostaddr", "needs a distinct host name or port for each address: add them, or give the addresses as hosts")
		return
	}
	addressesByHost := map[string][]string{}
	for i, address := range addresses {
		if _, err := netip.ParseAddr(address); err != nil && address != "" {
			p.reject("hostaddr", "must contain numeric IP addresses")
		}
		if host := hosts[i].Host; address != "" {
			addressesByHost[host] = append(addressesByHost[host], address)
		}
	}
	lookUp := c.LookupFunc
	c.LookupFunc = func(ctx context.Context, host string) ([]string, error) {
		if addresses := addressesByHost[host]; addresses != nil {
			return addresses, nil
		}
		return lookUp(ctx, host)
	}
}

func (p *parameters) applyTCPOptions(c *pgconn.Config) {
	// Zero selects the system's default in libpq, as a negative value does in Go.
	takeKeepAlive := func(name string) int {
		if p.values[name] == "" {
			return p.takeInteger(name, 0)
		}
		return cmp.Or(p.takeInteger(name, 0), -1)
	}
	dialer := &net.Dialer{
		Timeout:   c.ConnectTimeout,
		KeepAlive: -1, // It applies only if Enable is false.
		KeepAliveConfig: net.KeepAliveConfig{
			Enable:   p.takeInteger("keepalives", 1) != 0,
			Idle:     time.Duration(takeKeepAlive("keepalives_idle")) * time.Second,
			Interval: time.Duration(takeKeepAlive("keepalives_interval")) * time.Second,
			Count:    takeKeepAlive("keepalives_count"),
		},
	}
	// With a unit, as in 10s, the value is valid only for the server's setting of the same name.
	if milliseconds, err := strconv.Atoi(cmp.Or(p.values["tcp_user_timeout"], "0")); err == nil {
		if p.take("tcp_user_timeout"); milliseconds > 0 {
			setUserTimeout(dialer, milliseconds)
		}
	}
	c.DialFunc = dialer.DialContext
}

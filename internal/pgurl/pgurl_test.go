package pgurl

import (
	"crypto/tls"
	"slices"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"
)

func mustParse(t *testing.T, url string) *pgconn.Config {
	t.Helper()
	config, err := Parse(url)
	if err != nil {
		t.Fatal(err)
	}
	return &config.ConnConfig.Config
}

func TestParseRejectsUnsupportedParameters(t *testing.T) {
	for _, query := range []string{
		"gssencmode=require", "gssencmode=Require", "sslcrl=revoked.crl", "sslcrldir=crls", "requirepeer=postgres&host=/run/postgresql",
		"requiressl=1&sslmode=disable", "ssl_min_protocol_version=TLSv2", "ssl_max_protocol_version=TLSv1.1",
		"ssl_max_protocol_version=TLSv1.2&ssl_min_protocol_version=TLSv1.3", "replication=database", "keepalives_idle=soon",
		"oauth_client_secret=example-value", "scram_client_key=example-value", "hostaddr=localhost", "hostaddr=127.0.0.1,127.0.0.2",
	} {
		name, _, _ := strings.Cut(query, "=")
		_, err := Parse("postgres://app@localhost/db?" + query)
		if err == nil || !strings.Contains(err.Error(), "parameter "+name+" ") || strings.Contains(err.Error(), "example-value") {
			t.Errorf("%s: got %v, expected an error with the parameter's name and not its value", query, err)
		}
	}
}

func TestParseReadsSecurityVariables(t *testing.T) {
	t.Setenv("PGGSSENCMODE", "require")
	if _, err := Parse("postgres://app@localhost/db"); err == nil || !strings.Contains(err.Error(), "PGGSSENCMODE") {
		t.Errorf("got %v, expected an error that names the variable", err)
	}
	mustParse(t, "postgres://app@localhost/db?gssencmode=disable")
}

func TestParseAppliesTLSParametersToEveryHost(t *testing.T) {
	config := mustParse(t, "postgres://app@localhost:1,localhost:2/db?sslmode=allow&requiressl=1&ssl_min_protocol_version=TLSv1.3")
	if len(config.Fallbacks) != 1 {
		t.Fatalf("%d fallbacks, expected only the second host with TLS", len(config.Fallbacks))
	}
	for _, c := range []*tls.Config{config.TLSConfig, config.Fallbacks[0].TLSConfig} {
		if c == nil || c.MinVersion != tls.VersionTLS13 {
			t.Errorf("a host allows less than TLS 1.3: %+v", c)
		}
	}
}

func TestParseVerifiesHostAndDialsHostAddress(t *testing.T) {
	config := mustParse(t, "host=localhost hostaddr=127.0.0.2 sslmode=verify-full")
	addresses, err := config.LookupFunc(t.Context(), config.Host)
	if err != nil || !slices.Equal(addresses, []string{"127.0.0.2"}) || config.TLSConfig.ServerName != "localhost" {
		t.Errorf("addresses %v (%v), server name %q", addresses, err, config.TLSConfig.ServerName)
	}
}

func TestParseKeepsServerSettings(t *testing.T) {
	got := mustParse(t, "postgres://app@localhost/db?statement_timeout=5s&tcp_user_timeout=9s&fallback_application_name=app").RuntimeParams
	if got["statement_timeout"] != "5s" || got["tcp_user_timeout"] != "9s" || got["application_name"] != "app" {
		t.Errorf("the server settings are %v", got)
	}
}

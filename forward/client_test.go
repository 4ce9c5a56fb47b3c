package forward_test

import (
	"bytes"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/net/http2"

	"github.com/go-hookwell/hookwell"
	"github.com/go-hookwell/hookwell/forward"
	"github.com/go-hookwell/hookwell/inbox"
)

// net/http decides on retries differently for a request without a body.
var retryTestEvents = map[string]hookwell.Event{
	"POST":       {Body: []byte(`{"id":"evt_1"}`)},
	"empty POST": {},
	"GET":        {Method: http.MethodGet, Query: "id=1"},
}

func TestAttemptRetriesOnceOnANewConnection(t *testing.T) {
	const idleCount = 16
	for name, event := range retryTestEvents {
		for _, newConnectionWorks := range []bool{false, true} {
			t.Run(fmt.Sprint(name, "/", newConnectionWorks), func(t *testing.T) {
				var barrier sync.WaitGroup
				var idleAddresses sync.Map
				var requestCount atomic.Int32
				send := newHandler(t, forward.Config{Source: newStripeSource(t), URL: startServer(t, func(_ http.ResponseWriter, r *http.Request) {
					body, _ := io.ReadAll(r.Body)
					if r.Header.Get("Idempotency-Key") == "warm-up" {
						idleAddresses.Store(r.RemoteAddr, true)
						barrier.Done()
						barrier.Wait()
						return
					}
					requestCount.Add(1)
					if !bytes.Equal(body, event.Body) {
						t.Errorf("body is %q, expected %q", body, event.Body)
					}
					if _, wasIdle := idleAddresses.Load(r.RemoteAddr); wasIdle || !newConnectionWorks {
						panic(http.ErrAbortHandler)
					}
				})})
				var calls sync.WaitGroup
				barrier.Add(idleCount)
				for range idleCount {
					calls.Go(func() {
						if err := send(t.Context(), inbox.Event{IdempotencyKey: "warm-up"}); err != nil {
							t.Error(err)
						}
					})
				}
				calls.Wait()

				err := send(t.Context(), inbox.Event{Event: event, IdempotencyKey: "key"})
				if count := requestCount.Load(); count != 2 || (err == nil) != newConnectionWorks {
					t.Errorf("%d requests, expected 2; error %v", count, err)
				}
			})
		}
	}
}

func TestAttemptDoesNotRetryAfterANewConnectionCloses(t *testing.T) {
	for name, event := range retryTestEvents {
		var requestCount atomic.Int32
		send := newHandler(t, forward.Config{Source: newStripeSource(t), URL: startServer(t, func(http.ResponseWriter, *http.Request) {
			requestCount.Add(1)
			panic(http.ErrAbortHandler)
		})})
		if err := send(t.Context(), inbox.Event{Event: event, IdempotencyKey: "key"}); err == nil || requestCount.Load() != 1 {
			t.Errorf("%s: %d requests, expected 1; error %v", name, requestCount.Load(), err)
		}
	}
}

func TestHTTP2AttemptRetriesAtMostOnce(t *testing.T) {
	for rejection, test := range map[string]struct {
		reject        func(framer *http2.Framer, streamID uint32) error
		expectedCount int32
	}{
		"REFUSED_STREAM": {func(f *http2.Framer, id uint32) error { return f.WriteRSTStream(id, http2.ErrCodeRefusedStream) }, 2},
		"GOAWAY":         {func(f *http2.Framer, _ uint32) error { return f.WriteGoAway(0, http2.ErrCodeNo, nil) }, 2},
		"INTERNAL_ERROR": {func(f *http2.Framer, id uint32) error { return f.WriteRSTStream(id, http2.ErrCodeInternal) }, 1},
	} {
		for name, event := range retryTestEvents {
			t.Run(rejection+"/"+name, func(t *testing.T) {
				var requestCount atomic.Int32
				server := httptest.NewUnstartedServer(nil)
				server.EnableHTTP2 = true
				server.Config.TLSNextProto = map[string]func(*http.Server, *tls.Conn, http.Handler){
					"h2": func(_ *http.Server, conn *tls.Conn, _ http.Handler) {
						_, _ = io.CopyN(io.Discard, conn, int64(len(http2.ClientPreface)))
						framer := http2.NewFramer(conn, conn)
						for err := framer.WriteSettings(); err == nil; {
							var frame http2.Frame
							frame, err = framer.ReadFrame()
							// The limit ends the test if the client retries without one.
							if headers, ok := frame.(*http2.HeadersFrame); ok {
								if requestCount.Add(1) > 2 {
									return
								}
								err = test.reject(framer, headers.StreamID)
							}
						}
					},
				}
				server.StartTLS()
				defer server.Close()
				defer server.CloseClientConnections()
				roots := x509.NewCertPool()
				roots.AddCert(server.Certificate())

				send := newHandler(t, forward.Config{URL: server.URL, RootCAs: roots, Source: newStripeSource(t)})
				err := send(t.Context(), inbox.Event{Event: event, IdempotencyKey: "key"})
				if count := requestCount.Load(); err == nil || count != test.expectedCount {
					t.Errorf("%d requests, expected %d; error %v", count, test.expectedCount, err)
				}
			})
		}
	}
}

// startTLSServer starts a server whose certificate is valid only for dnsName, and adds the certificate to roots.
func startTLSServer(t *testing.T, dnsName string, roots *x509.CertPool, h http.HandlerFunc) *httptest.Server {
	key := must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader))
	template := &x509.Certificate{DNSNames: []string{dnsName}, NotAfter: time.Now().Add(time.Hour)}
	der := must(x509.CreateCertificate(rand.Reader, template, template, key.Public(), key))
	roots.AddCert(must(x509.ParseCertificate(der)))
	server := httptest.NewUnstartedServer(h)
	server.TLS = &tls.Config{Certificates: []tls.Certificate{{Certificate: [][]byte{der}, PrivateKey: key}}}
	server.EnableHTTP2 = true
	server.StartTLS()
	t.Cleanup(server.Close)
	return server
}

func TestHostHeaderSetsTLSServerName(t *testing.T) {
	roots := x509.NewCertPool()
	server := startTLSServer(t, "ledger.invalid", roots, func(_ http.ResponseWriter, r *http.Request) {
		if r.TLS.ServerName != "ledger.invalid" || r.ProtoMajor != 2 {
			t.Errorf("server name %q, protocol %s", r.TLS.ServerName, r.Proto)
		}
	})
	for host, valid := range map[string]bool{"ledger.invalid": true, "ledger.invalid:8443": true, "other.invalid": false} {
		send := newHandler(t, forward.Config{URL: server.URL, RootCAs: roots, Source: newStripeSource(t), Header: http.Header{"Host": {host}}})
		if err := send(t.Context(), inbox.Event{}); (err == nil) != valid || !valid && !strings.Contains(err.Error(), "certificate") {
			t.Errorf("Host %s: error %v", host, err)
		}
	}
}

func setProxy(t *testing.T, proxyURL string) {
	for name, value := range map[string]string{"HTTP_PROXY": proxyURL, "HTTPS_PROXY": proxyURL, "NO_PROXY": ""} {
		t.Setenv(name, value)
		t.Setenv(strings.ToLower(name), value)
	}
}

func TestHostHeaderDoesNotChangeTheProxyTarget(t *testing.T) {
	proxyURL, requests := startRecordingServer(t, 200, 200, 200)
	setProxy(t, proxyURL)
	for _, test := range []struct{ url, path, expectedURL string }{
		{"http://app.invalid:3000/a%2Fb?x=1", "", "http://app.invalid:3000/a%2Fb?x=1"},
		{"http://app.invalid:3000", "", "http://app.invalid:3000/"},
		{"http://app.invalid:3000", "/@other.invalid", "http://app.invalid:3000/@other.invalid"},
	} {
		send := newHandler(t, forward.Config{URL: test.url, Source: newStripeSource(t), Header: http.Header{"Host": {"virtual.invalid"}}})
		if err := send(t.Context(), inbox.Event{Path: test.path}); err != nil {
			t.Fatal(err)
		}
		if r := <-requests; r.RequestURI != test.expectedURL || r.Header.Get("X-Forwarded-Host") != "virtual.invalid" {
			t.Errorf("the proxy received %s, expected %s; headers %v", r.RequestURI, test.expectedURL, r.Header)
		}
	}
}

func TestTunnelUsesURLHostAndVerifiesHostHeader(t *testing.T) {
	for name, newProxy := range map[string]func(http.Handler) *httptest.Server{"http": httptest.NewServer, "https": httptest.NewTLSServer} {
		t.Run(name, func(t *testing.T) {
			roots := x509.NewCertPool()
			app := startTLSServer(t, "ledger.invalid", roots, func(_ http.ResponseWriter, r *http.Request) {
				if r.Host != "ledger.invalid" {
					t.Errorf("Host is %q", r.Host)
				}
			})
			proxy := newProxy(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				if r.Method != http.MethodConnect || r.Host != "app.invalid:8443" {
					t.Errorf("the proxy received %s %s", r.Method, r.Host)
				}
				upstream := must(net.Dial("tcp", app.Listener.Addr().String()))
				defer upstream.Close()
				conn, _, _ := http.NewResponseController(w).Hijack()
				defer conn.Close()
				_, _ = io.WriteString(conn, "HTTP/1.1 200 OK\r\n\r\n")
				go func() { _, _ = io.Copy(upstream, conn) }()
				_, _ = io.Copy(conn, upstream)
			}))
			defer proxy.Close()
			if certificate := proxy.Certificate(); certificate != nil {
				roots.AddCert(certificate)
			}
			setProxy(t, proxy.URL)
			send := newHandler(t, forward.Config{URL: "https://app.invalid:8443/", RootCAs: roots, Source: newStripeSource(t), Header: http.Header{"Host": {"ledger.invalid"}}})
			if err := send(t.Context(), inbox.Event{}); err != nil {
				t.Error(err)
			}
		})
	}
}

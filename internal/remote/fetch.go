package remote

import (
	"bytes"
	"context"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"net/http"
	"time"
)

const (
	fetchTimeout     = 5 * time.Second
	maxResponseBytes = 64 << 10
)

type fetchResponse struct {
	body []byte
	// tlsCertificates is the chain that the server presented in the TLS handshake.
	tlsCertificates []*x509.Certificate
}

// statusError is a response status other than 200.
type statusError int

func (e statusError) Error() string {
	return fmt.Sprintf("response status is %d, expected 200", int(e))
}

// fetchURL sends a GET, or a POST if jsonBody is not nil. A nil client is the default
// one. It returns the response with a statusError too. Errors omit url, which may
// come from an unauthenticated client or contain a token.
func fetchURL(ctx context.Context, client *http.Client, url string, jsonBody []byte) (fetchResponse, error) {
	// Other requests share this fetch, so the first client's disconnect must not cancel it.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), fetchTimeout)
	defer cancel()
	method := http.MethodGet
	if jsonBody != nil {
		method = http.MethodPost
	}
	request, err := http.NewRequestWithContext(ctx, method, url, bytes.NewReader(jsonBody))
	if err != nil {
		return fetchResponse{}, errors.New("URL is malformed")
	}
	if jsonBody != nil {
		request.Header.Set("Content-Type", "application/json")
	}
	var noRedirectClient http.Client
	if client != nil {
		noRedirectClient = *client
	}
	noRedirectClient.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	response, err := noRedirectClient.Do(request)
	if err != nil {
		return fetchResponse{}, fmt.Errorf("%s request to %s failed or exceeded the timeout of %s: allow outbound connections to that host",
			request.URL.Scheme, request.URL.Host, fetchTimeout)
	}
	defer response.Body.Close()
	var result fetchResponse
	if result.body, err = io.ReadAll(http.MaxBytesReader(nil, response.Body, maxResponseBytes)); err != nil {
		return fetchResponse{}, fmt.Errorf("response body is truncated or exceeds %d bytes", maxResponseBytes)
	}
	if response.TLS != nil {
		result.tlsCertificates = response.TLS.PeerCertificates
	}
	if response.StatusCode != http.StatusOK {
		return result, statusError(response.StatusCode)
	}
	return result, nil
}

package conformance

import (
	"cmp"
	"errors"
	"io"
	"net/http"

	paddle "github.com/PaddleHQ/paddle-go-sdk/v3"
	"github.com/PagerDuty/go-pagerduty/webhookv3"
	"github.com/buildkite/go-buildkite/v4"
	"github.com/google/go-github/v93/github"
	line "github.com/line/line-bot-sdk-go/v8/linebot/webhook"
	"github.com/openai/openai-go/v3/option"
	openai "github.com/openai/openai-go/v3/webhooks"
	razorpay "github.com/razorpay/razorpay-go/utils"
	"github.com/resend/resend-go/v3"
	"github.com/sendgrid/sendgrid-go/helpers/eventwebhook"
	standard "github.com/standard-webhooks/standard-webhooks/libraries/go"
	stripe "github.com/stripe/stripe-go/v85/webhook"
	svix "github.com/svix/svix-webhooks/go"
	twilio "github.com/twilio/twilio-go/client"
)

// A verifyFunc verifies a request with an SDK, as an application would.
type verifyFunc func(r *http.Request, secret string) error

func listVerifiers() map[string]verifyFunc {
	return map[string]verifyFunc{
		"standard": func(r *http.Request, secret string) error {
			return must(standard.NewWebhook(secret)).Verify(readBody(r), r.Header)
		},
		"stripe": func(r *http.Request, secret string) error {
			options := stripe.ConstructEventOptions{IgnoreAPIVersionMismatch: true}
			_, err := stripe.ConstructEventWithOptions(readBody(r), r.Header.Get("Stripe-Signature"), secret, options)
			return err
		},
		"github": func(r *http.Request, secret string) error {
			payload, err := github.ValidatePayload(r, []byte(secret))
			if err == nil {
				_, err = github.ParseWebHook(github.WebHookType(r), payload)
			}
			return err
		},
		"twilio": func(r *http.Request, secret string) error {
			validator := twilio.NewRequestValidator(secret)
			// The URL that a framework reconstructs when it trusts its proxy.
			url := cmp.Or(r.Header.Get("X-Forwarded-Proto"), "http") + "://" + cmp.Or(r.Header.Get("X-Forwarded-Host"), r.Host) + r.RequestURI
			return convertToError(validator.ValidateBody(url, readBody(r), r.Header.Get("X-Twilio-Signature")), nil)
		},
		"sendgrid": func(r *http.Request, secret string) error {
			return convertToError(eventwebhook.VerifySignature(must(eventwebhook.ConvertPublicKeyBase64ToECDSA(secret)), readBody(r),
				r.Header.Get(eventwebhook.VerificationHTTPHeader), r.Header.Get(eventwebhook.TimestampHTTPHeader)))
		},
		"paddle": func(r *http.Request, secret string) error {
			return convertToError(paddle.NewWebhookVerifier(secret).Verify(r))
		},
		"svix": func(r *http.Request, secret string) error {
			return must(svix.NewWebhook(secret)).Verify(readBody(r), r.Header)
		},
		"resend": func(r *http.Request, secret string) error {
			return resend.NewClient("").Webhooks.Verify(&resend.VerifyWebhookOptions{
				Payload: string(readBody(r)), WebhookSecret: secret,
				Headers: resend.WebhookHeaders{Id: r.Header.Get("Svix-Id"), Timestamp: r.Header.Get("Svix-Timestamp"), Signature: r.Header.Get("Svix-Signature")},
			})
		},
		"openai": func(r *http.Request, secret string) error {
			service := openai.NewWebhookService(option.WithWebhookSecret(secret))
			return service.VerifySignature(readBody(r), r.Header)
		},
		"razorpay": func(r *http.Request, secret string) error {
			return convertToError(razorpay.VerifyWebhookSignature(string(readBody(r)), r.Header.Get("X-Razorpay-Signature"), secret), nil)
		},
		"line": func(r *http.Request, secret string) error {
			_, err := line.ParseRequest(secret, r)
			return err
		},
		"pagerduty": webhookv3.VerifySignature,
		"buildkite": func(r *http.Request, secret string) error {
			_, err := buildkite.ValidatePayload(r, []byte(secret))
			return err
		},
	}
}

func convertToError(valid bool, err error) error {
	if err == nil && !valid {
		return errors.New("the SDK rejected the signature")
	}
	return err
}

func readBody(r *http.Request) []byte { return must(io.ReadAll(r.Body)) }

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

package catalog

import (
	"github.com/go-hookwell/hookwell/internal/remote"
	"github.com/go-hookwell/hookwell/internal/scheme"
)

func defineSNS() []scheme.Def {
	return []scheme.Def{{
		Name: "sns", Algorithm: scheme.RSASHA256, Secret: scheme.Secret{Optional: true}, Hooks: scheme.Hooks{Custom: remote.NewSNS, Handshake: remote.HandleSNSHandshake},
		Signature: "body.Signature", Encoding: scheme.Base64,
		Time: "body.Timestamp", TimeUnit: scheme.RFC3339, MaxRetryAge: scheme.Forever,
		Options: []scheme.Option{{Name: "topic_arn", Required: true, Example: "arn:aws:sns:us-east-1:123456789012:orders", Doc: "the topics to accept, separated by commas"}},
		ID:      "body.MessageId", Type: "body.Type", MaxBody: 8 * mib, // escapes can make a message six times as long
		Discriminator: []string{"type", "body.TopicArn"},
		Doc: scheme.Doc{
			Title: "Amazon SNS", Summary: "Amazon SNS subscriptions over HTTPS",
			Setup:     "Set `topic_arn` to the topic's ARN, and leave raw message delivery off, since it is unsigned." + fetchedKeysSetup,
			Signed:    "`Message`, `MessageId`, `Subject`, `SubscribeURL`, `Timestamp`, `Token`, `TopicArn` and `Type`, with a certificate from the topic's region",
			Handshake: "A signed `SubscriptionConfirmation` for one of the source's topics is confirmed.",
			Notes: "By default SNS retries only three times, 20 s apart, and then discards the message: set a longer delivery policy and a dead-letter queue on the subscription. " +
				"`MessageAttributes` is not signed. The certificate is fetched over HTTPS from the topic's region, in any AWS partition. It must have an SNS subject name and chain to a trusted root; revocation is not checked.",
			Collisions: "No. `MessageId` is unique to a published message, and the discriminator contains `Type` and `TopicArn`. Two subscriptions of one source to one topic receive the same message, which is stored once.",
			Retries:    "No. A retry keeps `MessageId`.",
			Forwarding: "Only SNS has the signing key, so a URL destination needs its own `secret`. The body is unchanged and contains the SNS signature, so AWS's validators accept it while its certificate is served and unexpired.",
			Checked:    "the source of aws-php-sns-message-validator and of the AWS SDK for Java's sns-message-manager", Link: "https://github.com/aws/aws-php-sns-message-validator",
		},
		Sample: scheme.Sample{
			Type: "Notification", ContentType: "text/plain; charset=UTF-8",
			Body: `{"Type":"{{type}}","MessageId":"{{id}}","TopicArn":"{{option.topic_arn}}","Subject":"Order placed","Message":"{\"order\":1042}","Timestamp":"{{time}}"}`,
		},
	}}
}

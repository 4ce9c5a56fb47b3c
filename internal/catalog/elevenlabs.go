package catalog

import (
	"time"

	"github.com/go-hookwell/hookwell/internal/scheme"
)

func defineElevenLabs() []scheme.Def {
	return []scheme.Def{{
		Name:      "elevenlabs",
		Signature: "header.ElevenLabs-Signature", Format: "t={ts},v0={sig}", Separator: ",", Content: "{ts}.{body}", Tolerance: 30 * time.Minute,
		ID: "body.data.conversation_id", Type: "body.type", IDAdded: true, Discriminator: []string{"body"},
		MaxBody: 50 * mib, // Audio is inline.
		Hooks:   scheme.Hooks{Describe: requireEventTime("event_timestamp")},
		Doc: scheme.Doc{
			Title: "ElevenLabs", Summary: "ElevenLabs calls and transcriptions",
			Setup:      "Use the webhook's HMAC secret, including its prefix.",
			Collisions: "No. Events of one conversation share its ID, so the body, which contains `event_timestamp`, must match too.",
			Retries:    "Not if a retry has the same body, which is unconfirmed. An event without a conversation ID is stored again if it is signed again.",
		},
		Sample: scheme.Sample{Type: "post_call_transcription", Body: `{"type":"{{type}}","event_timestamp":{{unix}},"data":{"conversation_id":"{{id}}"}}`},
	}}
}

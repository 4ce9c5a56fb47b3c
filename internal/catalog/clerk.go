package catalog

import "github.com/go-hookwell/hookwell/internal/scheme"

func defineClerk() []scheme.Def {
	clerk := deriveDef(defineSvix()[0], "clerk", "Clerk", "Clerk users, sessions and organisations", standardSetup)
	clerk.Sample = newClerkSample()
	clerk.Discriminator = []string{"type", "body.instance_id"}
	clerk.Doc.Collisions = "No: each message has its own signed Svix ID. The type and the instance are compared too."
	clerk.Doc.Retries = "No: every attempt has the same Svix ID."
	return []scheme.Def{clerk}
}

func newClerkSample() scheme.Sample {
	return scheme.Sample{
		IDPrefix: "msg_", Type: "user.created",
		Body: `{"object":"event","type":"{{type}}","instance_id":"ins_example","timestamp":{{unix}}000,"data":{"object":"user","id":"user_1042","username":"example",` +
			`"primary_email_address_id":"idn_77","email_addresses":[{"id":"idn_77","email_address":"ada@example.com","verification":{"status":"verified"}}],` +
			`"public_metadata":{},"created_at":{{unix}}000,"updated_at":{{unix}}000}}`,
	}
}

package catalog

// Doc texts shared by several providers.
const (
	// bodyRetries is the Doc.Retries of a provider whose events are identified by an object's ID and the body.
	bodyRetries = "Not if a retry has the same body, which is unconfirmed."
	// noKeyCollisions is the Doc.Collisions of a provider that sends neither an ID nor a signed time.
	noKeyCollisions = "No: there is no dedupe key, so every request is a new event."
)

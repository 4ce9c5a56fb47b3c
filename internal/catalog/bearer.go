package catalog

const (
	basicSetup         = "Choose a user and password for basic authentication, and give `user:password` as the secret."
	authorizationSetup = "Choose a value for the `Authorization` header, and give the complete value as the secret."
)

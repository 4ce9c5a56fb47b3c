package ops

import "context"

// Role is a set of permissions. Package admin decides which routes each may use.
type Role string

// The roles.
const (
	RoleMetrics  Role = "metrics"  // reads /metrics
	RoleViewer   Role = "viewer"   // reads status, events and attempts, without their content
	RoleOperator Role = "operator" // also reads content, replays, discards, pauses and resumes
	RoleConsumer Role = "consumer" // is limited to the deliveries of one destination or source
	RoleAdmin    Role = "admin"    // has every permission
)

// Roles lists the roles.
func Roles() []Role { return []Role{RoleMetrics, RoleViewer, RoleOperator, RoleConsumer, RoleAdmin} }

// Actor names that no token can have.
const (
	// ActorApplication is the actor of a context that has none.
	ActorApplication = "application"
	// ActorAdminToken is the actor of a request with the configured admin token.
	ActorAdminToken = "admin.token"
)

// Actor is the identity on whose behalf an operation runs.
type Actor struct {
	// Name and Address, the actor's origin, are written to the audit log.
	Name, Address string
	// Role is empty for code with direct access to the store, which is unrestricted.
	Role Role
	// Destination and Source are the scope of a [RoleConsumer].
	Destination, Source string
}

func (a Actor) canReadContent() bool {
	return a.Role == "" || a.Role == RoleOperator || a.Role == RoleAdmin
}

type actorKey struct{}

// ContextWithActor returns a context whose operations the audit log attributes to actor.
func ContextWithActor(ctx context.Context, actor Actor) context.Context {
	return context.WithValue(ctx, actorKey{}, actor)
}

// ActorFromContext returns the actor of [ContextWithActor], or one named [ActorApplication].
func ActorFromContext(ctx context.Context) Actor {
	if actor, ok := ctx.Value(actorKey{}).(Actor); ok {
		return actor
	}
	return Actor{Name: ActorApplication}
}

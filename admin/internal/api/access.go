package api

import (
	"context"
	"net/http"
	"time"

	"github.com/danielgtaylor/huma/v2"

	"github.com/go-hookwell/hookwell/ops"
)

func (h handlers) registerAccessRoutes(api huma.API) {
	registerJSON(api, newGetOperation("/api/tokens", "listTokens", "The named tokens, without their secrets"), h.listTokens)
	create := newPostOperation("/api/tokens", "createToken", "Create a token, and return its secret this once")
	create.DefaultStatus = http.StatusCreated
	registerJSON(api, create, h.createToken)
	huma.Register(api, huma.Operation{
		Method: http.MethodDelete, Path: "/api/tokens/{name}", OperationID: "revokeToken", Summary: "Revoke a token and end its sessions, on all instances",
	}, h.revokeToken)
	registerJSON(api, newGetOperation("/api/audit", "listAudit", "One page of the audit log, newest first"), h.listAudit)
}

type tokenList struct {
	Tokens []ops.Token `json:"tokens"`
}

func (h handlers) listTokens(ctx context.Context, _ *struct{}) (tokenList, error) {
	tokens, err := h.ops.ListTokens(ctx)
	return tokenList{tokens}, err
}

type tokenRequest struct {
	Name        string   `json:"name"`
	Role        ops.Role `json:"role" enum:"metrics,viewer,operator,consumer,admin"`
	Destination string   `json:"destination,omitempty" doc:"The scope of a consumer."`
	Source      string   `json:"source,omitempty" doc:"The scope of a consumer."`
}

type createdToken struct {
	Token string `json:"token" doc:"The secret. Only its hash is stored."`
}

func (h handlers) createToken(ctx context.Context, in *struct{ Body tokenRequest }) (createdToken, error) {
	secret, err := h.ops.CreateToken(ctx, ops.Token{Name: in.Body.Name, Role: in.Body.Role, Destination: in.Body.Destination, Source: in.Body.Source})
	return createdToken{secret}, err
}

type tokenInput struct {
	Name string `path:"name"`
}

func (h handlers) revokeToken(ctx context.Context, in *tokenInput) (*struct{}, error) {
	if err := h.ops.RevokeToken(ctx, in.Name); err != nil {
		return nil, toStatusError(err)
	}
	return &struct{}{}, nil
}

type auditInput struct {
	Actor  string    `query:"actor"`
	Action string    `query:"action"`
	Since  time.Time `query:"since"`
	Cursor string    `query:"cursor" doc:"The previous page's next."`
	Limit  int       `query:"limit" default:"50" minimum:"1" maximum:"1000"`
}

func (h handlers) listAudit(ctx context.Context, in *auditInput) (ops.AuditPage, error) {
	return h.ops.ListAudit(ctx, ops.AuditFilter{Actor: in.Actor, Action: ops.AuditAction(in.Action), Since: in.Since, Cursor: in.Cursor, Limit: in.Limit})
}

package postgres

import (
	"errors"
	"slices"

	"github.com/jackc/pgx/v5/pgconn"
)

// The server's error codes that the store acts on.
const (
	codeUniqueViolation    = "23505"
	codeReadOnly           = "25006"
	codeNoTransaction      = "25P01"
	codeNoStatement        = "26000"
	codeNoSavepoint        = "3B001"
	codeDeadlock           = "40P01"
	codeTooManyConnections = "53300"
	codeLockTimeout        = "55P03"

	codeInsufficientPrivilege = "42501"
)

func hasCode(err error, codes ...string) bool {
	pgErr, ok := errors.AsType[*pgconn.PgError](err)
	return ok && slices.Contains(codes, pgErr.Code)
}

// isIDConflict reports whether an import and another writer chose the same ID for an event.
// Nothing was written, and the next attempt generates a new ID.
func isIDConflict(err error) bool {
	pgErr, ok := errors.AsType[*pgconn.PgError](err)
	return ok && pgErr.Code == codeUniqueViolation &&
		(pgErr.ConstraintName == "hookwell_events_pkey" || pgErr.ConstraintName == "hookwell_deliveries_pkey")
}

// isServerUnavailable reports whether other connections to the same server are likely to fail too.
func isServerUnavailable(err error) bool {
	pgErr, isServerError := errors.AsType[*pgconn.PgError](err)
	return !isServerError || pgErr.Code == codeReadOnly || pgErr.SeverityUnlocalized != "ERROR"
}

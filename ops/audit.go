package ops

import (
	"context"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/go-hookwell/hookwell/inbox/driver"
)

// AuditAction is the kind of an audit record.
type AuditAction string

// The actions that change the store.
const (
	AuditReplay      AuditAction = "replay"
	AuditDiscard     AuditAction = "discard"
	AuditErase       AuditAction = "erase"
	AuditPause       AuditAction = "pause"
	AuditResume      AuditAction = "resume"
	AuditImport      AuditAction = "import"
	AuditReencrypt   AuditAction = "reencrypt"
	AuditCreateToken AuditAction = "create_token"
	AuditRevokeToken AuditAction = "revoke_token"
)

// The actions that read senders' content.
const (
	AuditReadBody     AuditAction = "read_body"
	AuditSearchBodies AuditAction = "search_bodies"
	AuditExport       AuditAction = "export"
	AuditBackup       AuditAction = "backup"
)

// RecordAudit appends a record of the context's actor to the audit log. The methods of [Ops] call
// it themselves: after validation and before their first change, which they skip if it fails.
// So no change lacks a record, even after a crash. A dry run is not recorded.
//
// target says what the action applies to. It must contain no secret and no sender's content,
// since the log is neither encrypted nor erased.
func (o *Ops) RecordAudit(ctx context.Context, action AuditAction, target string) error {
	actor := ActorFromContext(ctx)
	err := o.store.AppendAuditRecord(ctx, driver.AuditRecord{
		At: o.getStoreTime(), Actor: toStorableText(actor.Name), Address: toStorableText(actor.Address),
		Action: toStorableText(string(action)), Target: toStorableText(target),
	})
	if err != nil {
		return fmt.Errorf("write the audit record of %s: %w", action, err)
	}
	return nil
}

func toStorableText(text string) string {
	return strings.ToValidUTF8(strings.ReplaceAll(text, "\x00", "\uFFFD"), "\uFFFD")
}

// formatAuditSelection returns the audit target of f, whose query is q. It has inbox IDs in place
// of providers' IDs, and never the search text, since both may be a sender's content.
func formatAuditSelection(f Filter, q driver.Query) string {
	var fields []string
	for _, id := range q.IDs {
		fields = append(fields, "id", id.String())
	}
	if len(f.IDs) > 0 && len(q.IDs) == 0 {
		fields = append(fields, "id", "unknown")
	}
	fields = append(fields, "source", f.Source, "type", f.Type, "destination", f.Destination, "state", string(f.State),
		"since", formatAuditTime(f.Since), "until", formatAuditTime(f.Until), "down_to", f.DownTo, "up_to", f.UpTo)
	if f.Text != "" {
		fields = append(fields, "text", "omitted")
	}
	if f.Empty() {
		fields = append(fields, "all", "true")
	}
	return formatAuditTarget(fields...)
}

func formatAuditTime(t time.Time) string {
	if t.IsZero() {
		return ""
	}
	return t.UTC().Format(time.RFC3339Nano)
}

var unquotedAuditValue = regexp.MustCompile(`^[\w.:*/@-]{1,200}$`)

// formatAuditTarget joins alternating names and values as name=value, and omits empty values.
// Unusual values are quoted and truncated, so that none can imitate another field.
func formatAuditTarget(fields ...string) string {
	var pairs []string
	for i := 0; i < len(fields); i += 2 {
		switch name, value := fields[i], fields[i+1]; {
		case unquotedAuditValue.MatchString(value):
			pairs = append(pairs, name+"="+value)
		case value != "":
			pairs = append(pairs, name+"="+strconv.Quote(fmt.Sprintf("%.200s", value)))
		}
	}
	return strings.Join(pairs, " ")
}

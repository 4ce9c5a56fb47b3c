package admin

import (
	"context"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"strconv"
	"strings"
	"time"

	"github.com/go-hookwell/hookwell/ops"
)

// sessionDuration is how long a browser stays signed in, and how long an unused sign-in link works.
const sessionDuration = 12 * time.Hour

// sessionKind is part of a signature, so that a link is not a valid cookie, nor the reverse.
type sessionKind string

const (
	kindCookie sessionKind = "cookie"
	kindLink   sessionKind = "link"
)

// session is the signed content of a cookie or a sign-in link. It is valid on every instance
// with the same admin token, and is stored only once it has ended.
type session struct {
	id        string
	expiresAt time.Time
	token     ops.Token
}

// adminToken stands for [Config.Token].
var adminToken = ops.Token{Name: ops.ActorAdminToken, Role: ops.RoleAdmin}

// encodeNewSession returns ID~EXPIRY~TOKEN_NAME~SIGNATURE.
func (h *Handler) encodeNewSession(kind sessionKind, token ops.Token) string {
	content := rand.Text() + "~" + strconv.FormatInt(h.ops.Now().Add(sessionDuration).Unix(), 36) + "~" + token.Name
	return content + "~" + h.signSession(kind, token, content)
}

// decodeSession checks the signature, the expiry and the token, but not whether the session has ended.
func (h *Handler) decodeSession(ctx context.Context, kind sessionKind, encoded string) (s session, valid bool, err error) {
	content, signature, _ := strings.CutLast(encoded, "~")
	fields := strings.SplitN(content, "~", 3)
	if len(fields) != 3 {
		return session{}, false, nil
	}
	seconds, err := strconv.ParseInt(fields[1], 36, 64)
	if err != nil || h.ops.Now().Unix() >= seconds {
		return session{}, false, nil
	}
	s = session{fields[0], time.Unix(seconds, 0), adminToken}
	if name := fields[2]; name != adminToken.Name {
		if s.token, valid, err = h.ops.FindTokenByName(ctx, name); !valid {
			return session{}, false, err
		}
	}
	return s, hmac.Equal([]byte(signature), []byte(h.signSession(kind, s.token, content))), nil
}

// signSession includes the token's salt, so that a new token with a revoked one's name does not restore
// its sessions, and so that a token's holder cannot test guesses of the admin token against a cookie.
func (h *Handler) signSession(kind sessionKind, token ops.Token, content string) string {
	return h.computeMAC(string(kind) + " " + token.Salt() + " " + content)
}

func (h *Handler) computeMAC(text string) string {
	mac := hmac.New(sha256.New, []byte(h.token))
	mac.Write([]byte(text))
	return hex.EncodeToString(mac.Sum(nil)[:16])
}

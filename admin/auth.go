package admin

import (
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"net/http"
	"strings"

	"github.com/go-hookwell/hookwell/admin/internal/api"
	"github.com/go-hookwell/hookwell/ops"
)

// SignInLink returns a URL that signs one browser in with the rights of [Config.Token]. It works
// once, within 12 hours. base is the handler's URL. The link does not reveal the token.
func (h *Handler) SignInLink(base string) string {
	base = strings.TrimSuffix(base, "/") + "/"
	if h.token == "" {
		return base
	}
	return base + "signin?ticket=" + h.encodeNewSession(kindLink, adminToken)
}

func (h *Handler) registerAuthRoutes(mux *http.ServeMux) {
	for pattern, handle := range map[string]func(http.ResponseWriter, *http.Request) error{
		"GET /signin": h.signInByLink, "POST /signin": h.signInByForm, "POST /signout": h.signOut, "/": h.serveAuthenticated,
	} {
		mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
			if err := handle(w, r); err != nil {
				// The client is not authenticated, so only the log gets the cause.
				if r.Context().Err() == nil && h.storeErrorLog.Allow() {
					h.log.ErrorContext(r.Context(), "a token or session could not be checked or changed", "error", err)
				}
				api.WriteProblem(w, http.StatusServiceUnavailable, "the store failed, so tokens and sessions cannot be checked or changed: try again")
			}
		})
	}
}

func (h *Handler) serveAuthenticated(w http.ResponseWriter, r *http.Request) error {
	switch token, found, err := h.authenticateRequest(r); {
	case err != nil:
		return err
	case found:
		h.serveAs(ops.Actor{Name: token.Name, Role: token.Role, Destination: token.Destination, Source: token.Source}, w, r)
	case r.URL.Path == "/":
		writeSignInPage(w, "")
	default:
		setAuthChallenge(w)
		api.WriteProblem(w, http.StatusUnauthorized, "send a valid token as Authorization: Bearer TOKEN, or sign in")
	}
	return nil
}

func setAuthChallenge(w http.ResponseWriter) {
	w.Header().Set("WWW-Authenticate", `Bearer realm="hookwell"`)
}

func writeSignInPage(w http.ResponseWriter, message string) {
	setAuthChallenge(w)
	writePage(w, http.StatusUnauthorized, "signin", message)
}

// authenticateRequest falls back to the cookie, since a proxy in front may send a Bearer token of its own.
func (h *Handler) authenticateRequest(r *http.Request) (token ops.Token, found bool, err error) {
	if kind, secret, _ := strings.Cut(r.Header.Get("Authorization"), " "); strings.EqualFold(kind, "Bearer") {
		if token, found, err = h.findToken(r.Context(), secret); found || err != nil {
			return token, found, err
		}
	}
	sessions, err := h.listActiveSessions(r)
	if len(sessions) == 0 {
		return ops.Token{}, false, err
	}
	return sessions[0].token, true, nil
}

func (h *Handler) findToken(ctx context.Context, secret string) (token ops.Token, found bool, err error) {
	secret = strings.TrimSpace(secret)
	// Digests are compared, so that timing does not reveal the admin token's length.
	if a, b := sha256.Sum256([]byte(secret)), sha256.Sum256([]byte(h.token)); hmac.Equal(a[:], b[:]) {
		return adminToken, true, nil
	}
	return h.ops.FindTokenBySecret(ctx, secret)
}

// maxSessionCookies bounds the work for one request. A browser sends one cookie for each enclosing prefix.
const maxSessionCookies = 8

// listActiveSessions returns the sessions of r's cookies. Only a valid signature causes a query for one.
func (h *Handler) listActiveSessions(r *http.Request) (active []session, err error) {
	cookies := r.CookiesNamed(h.getCookieName())
	for _, cookie := range cookies[:min(len(cookies), maxSessionCookies)] {
		s, valid, err := h.decodeSession(r.Context(), kindCookie, cookie.Value)
		ended := false
		if valid {
			ended, err = h.ops.IsSessionEnded(r.Context(), s.id)
		}
		if err != nil {
			return nil, err
		}
		if valid && !ended {
			active = append(active, s)
		}
	}
	return active, nil
}

func (h *Handler) signInByForm(w http.ResponseWriter, r *http.Request) error {
	r.Body = http.MaxBytesReader(w, r.Body, 16<<10)
	switch token, found, err := h.findToken(r.Context(), r.PostFormValue("token")); {
	case err != nil:
		return err
	case !found:
		writeSignInPage(w, "That is not a valid token.")
	case !isAllowed(token.Role, dashboardPattern):
		writePage(w, http.StatusForbidden, "signin", "The role "+string(token.Role)+" cannot use the dashboard.")
	default:
		h.setCookie(w, r, h.encodeNewSession(kindCookie, token))
	}
	return nil
}

func (h *Handler) signInByLink(w http.ResponseWriter, r *http.Request) error {
	ticket := r.URL.Query().Get("ticket")
	if ticket == "" || r.Method == http.MethodHead { // A link checker must not use the link up.
		writeRedirect(w, "./")
		return nil
	}
	link, valid, err := h.decodeSession(r.Context(), kindLink, ticket)
	if valid {
		valid, err = h.ops.EndSession(r.Context(), link.id, link.expiresAt)
	}
	if err != nil {
		return err
	}
	if valid {
		h.setCookie(w, r, h.encodeNewSession(kindCookie, link.token))
		return nil
	}
	switch sessions, err := h.listActiveSessions(r); {
	case err != nil:
		return err
	case len(sessions) > 0:
		writeRedirect(w, "./")
	default:
		writeSignInPage(w, "That link has expired or was already used. Start hookwell again for a new one, or enter a token.")
	}
	return nil
}

// signOut keeps the cookie if its session cannot be ended, so that the user can try again.
func (h *Handler) signOut(w http.ResponseWriter, r *http.Request) error {
	sessions, err := h.listActiveSessions(r)
	if err != nil {
		return err
	}
	if len(sessions) == 0 { // The cookie's name is derived from the admin token, so it is withheld.
		writeRedirect(w, "./")
		return nil
	}
	for _, s := range sessions {
		if _, err := h.ops.EndSession(r.Context(), s.id, s.expiresAt); err != nil {
			return err
		}
	}
	h.setCookie(w, r, "")
	return nil
}

// setCookie signs the browser in or, if encodedSession is empty, out, and redirects to the dashboard.
func (h *Handler) setCookie(w http.ResponseWriter, r *http.Request, encodedSession string) {
	// With no Path, the browser scopes the cookie to the handler's prefix.
	cookie := &http.Cookie{
		Name: h.getCookieName(), Value: encodedSession, MaxAge: int(sessionDuration.Seconds()), HttpOnly: true, SameSite: http.SameSiteStrictMode,
		Secure: r.TLS != nil || strings.HasPrefix(r.Header.Get("Origin"), "https:") || r.Header.Get("X-Forwarded-Proto") == "https",
	}
	if encodedSession == "" {
		cookie.MaxAge = -1
	}
	http.SetCookie(w, cookie)
	writeRedirect(w, "./")
}

// getCookieName differs between admin tokens, since dashboards on two ports of one host share their cookies.
func (h *Handler) getCookieName() string { return "hookwell_" + h.computeMAC("cookie")[:4] }

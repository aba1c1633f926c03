package node

import (
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/baton/baton/internal/base/fault"
)

// parseOrigin returns a value of --allow-origin as a browser writes it in the header Origin.
func parseOrigin(text string) (string, error) {
	u, err := url.Parse(strings.TrimSpace(text))
	if strings.Contains(text, "@") { // the error must not repeat a password
		return "", fault.Invalid.Errorf("--allow-origin must not have a user or a password")
	}
	if err != nil || u.Hostname() == "" || defaultPorts[u.Scheme] == "" || strings.Contains(u.Host, "*") {
		return "", fault.Invalid.Errorf("--allow-origin %q is not an origin such as https://dashboard.example.org; name each one in full", text)
	}
	host, err := browserHost(u.Scheme, u.Host)
	if err != nil {
		return "", fault.Invalid.Errorf("--allow-origin %q has a host or port that no browser can use: %w", text, err)
	}
	origin := u.Scheme + "://" + host
	if strings.Trim(u.Path, "/") != "" || u.RawQuery != "" || u.Fragment != "" {
		return "", fault.Invalid.Errorf("--allow-origin %q names a page, but browsers tell only its origin; to let in all of that, give %s", text, origin)
	}
	return origin, nil
}

// invited reports whether a request comes from a page that --allow-origin lets in, and is for something that it may use.
// That is the HTTP API and MQTT, whose callers need a bearer key, and the JavaScript client. Links are logged in to otherwise.
func (p *Port) invited(r *http.Request) bool {
	if !slices.Contains(p.origins, r.Header.Get("Origin")) {
		return false
	}
	path := r.URL.Path
	isAPI := strings.HasPrefix(path, "/v1/") && !strings.HasPrefix(path, "/v1/link/")
	isMQTT := path == "/mqtt" || strings.HasPrefix(path, "/mqtt/")
	return isAPI || isMQTT || strings.HasPrefix(path, "/js/")
}

// welcome lets an invited page read the answer. If the request is a browser's preflight, it answers that and returns true.
func welcome(w http.ResponseWriter, r *http.Request) (answered bool) {
	h := w.Header()
	h.Set("Access-Control-Allow-Origin", r.Header.Get("Origin"))
	h.Set("Access-Control-Expose-Headers", "Location, Retry-After, Baton-Siblings, Baton-Places")
	h.Add("Vary", "Origin")
	if r.Method != http.MethodOptions {
		return false
	}
	h.Set("Access-Control-Allow-Methods", "GET, POST, DELETE")
	h.Set("Access-Control-Allow-Headers", "Authorization, Content-Type, Idempotency-Key, Last-Event-ID")
	h.Set("Access-Control-Max-Age", "600")
	w.WriteHeader(http.StatusNoContent)
	return true
}

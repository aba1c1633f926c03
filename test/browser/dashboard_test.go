package browser

import (
	"crypto/sha256"
	"crypto/x509"
	"encoding/base64"
	"encoding/pem"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"

	"github.com/baton/baton/test/rig"
)

// The browser is told to take one authority, and otherwise checks certificates as usual.
func TestADashboardElsewhereUsesTheClustersOwnCertificate(t *testing.T) {
	chromium := findChromium(t)
	dashboard := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "<title>Fleet</title>") }))
	defer dashboard.Close()
	s := rig.NewShell(t)
	server := s.Serve("serve", "--listen", rig.FreeAddress(), "--allow-origin", dashboard.URL)
	s.Run("group", "create", "ops")
	s.Run("pub", "ops", "parked", "--topic", "robots/r7/state", "--retain")

	first, _ := pem.Decode([]byte(s.Run("ca")))
	authority, err := x509.ParseCertificate(first.Bytes)
	if err != nil {
		t.Fatal(err)
	}
	key := sha256.Sum256(authority.RawSubjectPublicKeyInfo)
	browser := launch(t, chromium, map[string]string{"depot.example": server.Address},
		chromedp.Flag("ignore-certificate-errors", false), chromedp.Flag("ignore-certificate-errors-spki-list", base64.StdEncoding.EncodeToString(key[:])))

	url := strings.Replace(s.Run("key", "create", "--url"), server.Address, "depot.example:7400", 1)
	page := open(t, browser, desktop, dashboard.URL)
	got := page.eval(fmt.Sprintf(`
		const {connect} = await import('https://depot.example:7400/js/baton.js');
		const c = await connect(%q);
		const seen = [];
		for await (const {text} of c.group('ops').entries({topics: 'robots/+/state', retained: true, count: 2})) {
			if (seen.push(text) === 1) await (await c.lock('lift')).during(() => c.group('ops').publish('riding', {topic: 'robots/r7/state'}));
		}
		await c.close();
		return seen;`, url))
	if got != "parked,riding" {
		t.Errorf("the dashboard saw %q", got)
	}
	if secure := open(t, browser, desktop, "https://depot.example:7400/console/").eval("return [isSecureContext, location.host]"); secure != "true,depot.example:7400" {
		t.Errorf("the console from another machine gives %s", secure)
	}
}

package node

import (
	"errors"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/baton/baton/internal/base/fault"
)

func TestAPublicURLAdmitsWhatABrowserMakesOfIt(t *testing.T) {
	for _, c := range []struct{ typed, origin, path string }{
		{"https://Sale.Example.org", "https://sale.example.org", ""},
		{" HTTPS://sale.example.org:443/ ", "https://sale.example.org", ""},
		{"https://sale.example.org:", "https://sale.example.org", ""},
		{"http://sale.example.org:80", "http://sale.example.org", ""},
		{"https://sale.example.org:80", "https://sale.example.org:80", ""},
		{"https://sale.example.org:08443/Hall/", "https://sale.example.org:8443", "/Hall"},
		{"https://Bücher.example", "https://xn--bcher-kva.example", ""},
		{"https://straße.example", "https://xn--strae-oqa.example", ""},
		{"https://hall_2.example.org.", "https://hall_2.example.org.", ""},
		{"https://[2001:DB8:0::1]:443", "https://[2001:db8::1]", ""},
	} {
		p := &Port{behindProxy: true}
		if err := p.configure(PortConfig{PublicURL: c.typed}); err != nil {
			t.Errorf("%q: %v", c.typed, err)
			continue
		}
		if got := p.public.String(); got != c.origin+c.path {
			t.Errorf("links under %q start with %q", c.typed, got)
		}
		r := httptest.NewRequest("POST", c.origin+"/v1/holds", nil)
		r.TLS = nil // as from a proxy
		r.Header.Set("Origin", c.origin)
		if err := p.admit(r); err != nil {
			t.Errorf("%q refuses its own page: %v", c.typed, err)
		}
		for _, origin := range []string{"https://other.example.org", "https://sale.example.org:444", "null"} {
			r.Header.Set("Origin", origin)
			if p.admit(r) == nil {
				t.Errorf("%q admits a page from %s", c.typed, origin)
			}
		}
	}
}

func TestABadPublicURLIsRefusedWithItsCause(t *testing.T) {
	for typed, cause := range map[string]string{
		"sale.example.org":                     "is not a URL such as",
		"https://:443":                         "is not a URL such as",
		"https://sale.example.org:70000":       "host or port",
		"https://sale.example.org/?from=flyer": "must end before",
		"https://ann:hunter2@sale.example.org": "user or a password",
	} {
		_, err := ParsePublicURL(typed)
		if !errors.Is(err, fault.Invalid) || !strings.Contains(err.Error(), cause) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%q gives %v; want %q", typed, err, cause)
		}
	}
}

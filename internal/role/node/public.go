package node

import (
	"net"
	"net/netip"
	"net/url"
	"strconv"
	"strings"

	"golang.org/x/net/idna"

	"github.com/baton/baton/internal/base/fault"
)

// browserNames maps host names as browsers do. Unlike registries, they allow underscores, and hyphens anywhere.
var browserNames = idna.New(idna.MapForLookup(), idna.BidiRule(), idna.StrictDomainName(false), idna.CheckHyphens(false))

var defaultPorts = map[string]string{"http": "80", "https": "443"}

// ParsePublicURL returns the value of --public-url as a browser would write it, with no slash at the end.
func ParsePublicURL(text string) (*url.URL, error) {
	u, err := url.Parse(strings.TrimSpace(text))
	if strings.Contains(text, "@") && (err != nil || u.User != nil) { // the error must not repeat a password
		return nil, fault.Invalid.Errorf("--public-url must not have a user or a password, since it starts every link that is given out")
	}
	if err != nil || u.Hostname() == "" || defaultPorts[u.Scheme] == "" {
		return nil, fault.Invalid.Errorf("--public-url %q is not a URL such as https://baton.example.org", text)
	}
	if u.RawQuery != "" || u.Fragment != "" {
		return nil, fault.Invalid.Errorf("--public-url %q starts every link, so it must end before the ? or #", text)
	}
	host, err := browserHost(u.Scheme, u.Host)
	if err != nil {
		return nil, fault.Invalid.Errorf("--public-url %q has a host or port that no browser can use: %w", text, err)
	}
	return &url.URL{Scheme: u.Scheme, Host: host, Path: strings.TrimRight(u.Path, "/")}, nil
}

// browserHost returns HOST[:PORT] as a browser writes it in Host and Origin: in lower-case ASCII, without the scheme's own port.
func browserHost(scheme, hostAndPort string) (string, error) {
	given := url.URL{Host: hostAndPort}
	name, err := browserName(given.Hostname())
	if err != nil {
		return "", err
	}
	port := defaultPorts[scheme]
	if given.Port() != "" {
		number, err := strconv.ParseUint(given.Port(), 10, 16)
		if err != nil {
			return "", err
		}
		port = strconv.FormatUint(number, 10)
	}
	return strings.TrimSuffix(net.JoinHostPort(name, port), ":"+defaultPorts[scheme]), nil
}

func browserName(host string) (string, error) {
	if ip, err := netip.ParseAddr(host); err == nil {
		return ip.String(), nil
	}
	return browserNames.ToASCII(host)
}

// hostName returns the one spelling of a host that certificates carry and requests are compared by, or "" if it has none.
func hostName(host string) string {
	name, err := browserName(host)
	if err != nil {
		return ""
	}
	return strings.TrimSuffix(name, ".")
}

// ownOrigin reports whether a page from origin is this node's own, given the Host of the page's request.
func (p *Port) ownOrigin(origin, requestHost string) bool {
	page, err := url.Parse(origin)
	if err != nil {
		return false
	}
	pageHost, err := browserHost(page.Scheme, page.Host)
	if err != nil || pageHost == "" {
		return false
	}
	if p.public != nil && page.Scheme == p.public.Scheme && pageHost == p.public.Host {
		return true
	}
	ownHost, err := browserHost(page.Scheme, requestHost)
	return err == nil && pageHost == ownHost
}

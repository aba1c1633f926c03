package node

import (
	"crypto/ed25519"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/rules/identity"
)

func need[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// certified returns a node, and the chains that an authority issues it.
func certified(a *proto.Authority, role proto.Role) (*Self, []byte) {
	key := identity.NewKey()
	self := &Self{Creds: &identity.Creds{Name: "depot", Role: identity.RoleName(role), Pin: identity.Pin(a), Seed: key.Seed()}}
	id := &proto.Identity{Name: self.Name, Role: role, Key: identity.Public(key)}
	own := need(identity.Issue(a, id, []string{"depot.example"}, time.Now()))
	return self, need(identity.IssueWeb(a, own, self.WebPublic()))
}

func TestOutsideCallersGetAChainThatTheyCanTrust(t *testing.T) {
	current := need(identity.NewAuthority(time.Now()))
	// The first release named no organisation.
	first, key := proto.Clone(current), ed25519.NewKeyFromSeed(current.Seed)
	root := need(x509.ParseCertificate(current.Certificate))
	root.RawSubject, root.Subject.Organization = nil, nil
	first.Certificate = need(x509.CreateCertificate(nil, root, root, key.Public(), key))

	modern := []uint16{tls.VersionTLS13, tls.VersionTLS12}
	both := []tls.SignatureScheme{tls.Ed25519, tls.ECDSAWithP256AndSHA256}
	for name, c := range map[string]struct {
		authority *proto.Authority
		hello     tls.ClientHelloInfo
		want      x509.PublicKeyAlgorithm
	}{
		"curl":                     {current, tls.ClientHelloInfo{SupportedVersions: modern, SignatureSchemes: both}, x509.ECDSA},
		"curl, after an upgrade":   {first, tls.ClientHelloInfo{SupportedVersions: modern, SignatureSchemes: both}, x509.Ed25519},
		"a browser":                {first, tls.ClientHelloInfo{SupportedVersions: modern, SignatureSchemes: both[1:]}, x509.ECDSA},
		"TLS 1.2":                  {first, tls.ClientHelloInfo{SupportedVersions: modern[1:], SignatureSchemes: both}, x509.ECDSA},
		"with a connection string": {first, tls.ClientHelloInfo{SupportedVersions: modern, SignatureSchemes: both, ServerName: identity.WebServerName}, x509.ECDSA},
	} {
		self, chain := certified(c.authority, proto.Role_ROLE_STATION)
		if err := self.useCertificate(chain); err != nil {
			t.Fatal(err)
		}
		own, shown := need(self.currentCertificate()).Leaf, need(self.outsideCertificate(&c.hello)).Leaf
		sameDates := shown.NotBefore.Equal(own.NotBefore) && shown.NotAfter.Equal(own.NotAfter)
		if shown.PublicKeyAlgorithm != c.want || !sameDates || shown.VerifyHostname("depot.example") != nil {
			t.Errorf("%s is shown %v for %q, until %v", name, shown.PublicKeyAlgorithm, shown.DNSNames, shown.NotAfter)
		}
	}
}

func TestOnlyTheClustersOwnWebChainIsTaken(t *testing.T) {
	ours, theirs := need(identity.NewAuthority(time.Now())), need(identity.NewAuthority(time.Now()))
	self, chain := certified(ours, proto.Role_ROLE_STATION)
	own, _, _ := strings.Cut(string(chain), "-----BEGIN "+identity.WebBlock)
	if err := self.useCertificate([]byte(own)); err != nil || !self.lacksWebChain() {
		t.Errorf("a chain from an older hub gives %v, and the node does not ask again", err)
	}
	if err := self.useCertificate(need(identity.IssueWeb(theirs, []byte(own), self.WebPublic()))); !errors.Is(err, fault.WrongCluster) {
		t.Errorf("another cluster's web chain gives %v", err)
	}
	if _, chain := certified(ours, proto.Role_ROLE_WORKER); strings.Contains(string(chain), identity.WebBlock) {
		t.Error("a worker can pass for a station")
	}

	// A browser refuses two certificates that have one issuer and serial number, and differ.
	authorityIn := func(chain []byte) string {
		var block *pem.Block
		for range 4 {
			block, chain = pem.Decode(chain)
		}
		return string(block.Bytes)
	}
	if _, other := certified(ours, proto.Role_ROLE_HUB); authorityIn(other) != authorityIn(chain) {
		t.Error("two nodes show different copies of the web authority")
	}
}

func TestAnAllowedOriginReachesOnlyTheAPIAndTheClient(t *testing.T) {
	p := new(Port)
	if err := p.configure(PortConfig{AllowOrigins: []string{" HTTPS://Bücher.example:443/ "}}); err != nil {
		t.Fatal(err)
	}
	for path, open := range map[string]bool{"/v1/holds": true, "/js/baton.js": true, "/v1/link/client": false, "/metrics": false, "/console/": false} {
		for origin, allowed := range map[string]bool{"https://xn--bcher-kva.example": true, "http://xn--bcher-kva.example": false, "null": false} {
			r := httptest.NewRequest("GET", "https://depot.example"+path, nil)
			r.Header.Set("Origin", origin)
			if err := p.admit(r); (err == nil) != (open && allowed) {
				t.Errorf("%s from %s gives %v", path, origin, err)
			}
		}
	}
	for typed, cause := range map[string]string{
		"*": "name each one", "https://*.example.org": "name each one", "dash.example.org": "not an origin",
		"https://dash.example.org/fleet": "give https://dash.example.org", "https://ann:hunter2@dash.example.org": "a user or a password",
	} {
		if _, err := parseOrigin(typed); !errors.Is(err, fault.Invalid) || !strings.Contains(err.Error(), cause) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%q gives %v; want %q", typed, err, cause)
		}
	}
}

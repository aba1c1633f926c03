package resolver

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"net"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/link/wire"
	"github.com/baton/baton/internal/role/node"
	"github.com/baton/baton/internal/rules/identity"
)

type newcomer struct {
	net.Conn
	known bool
}

func (n *newcomer) Known() { n.known = true }

func rosterOf(t *testing.T, ids ...*proto.Identity) *roster {
	r, err := loadRoster(filepath.Join(t.TempDir(), rosterFile))
	if err == nil {
		err = r.update(&proto.Roster{Identities: ids})
	}
	if err != nil {
		t.Fatal(err)
	}
	return r
}

// A connection that is not known is closed when strangers need its place, and a hub would drop out of DNS.
func TestOnlyACurrentHubIsKnownToThePort(t *testing.T) {
	authority, err := identity.NewAuthority(time.Now())
	if err != nil {
		t.Fatal(err)
	}
	hub := &proto.Identity{Name: "hub1", Role: proto.Role_ROLE_HUB, Key: identity.Public(identity.NewKey())}
	text, err := identity.Issue(authority, hub, nil, time.Now())
	if err != nil {
		t.Fatal(err)
	}
	leaf, _ := pem.Decode(text)
	chain, err := x509.ParseCertificates(append(leaf.Bytes, authority.Certificate...))
	if err != nil {
		t.Fatal(err)
	}
	self := &node.Self{Creds: &identity.Creds{Pin: identity.Pin(authority)}}
	for _, hub.Revoked = range []bool{false, true} {
		conn := new(newcomer)
		request := httptest.NewRequestWithContext(wire.ConnContext(t.Context(), conn), http.MethodGet, "/", nil)
		request.TLS = &tls.ConnectionState{PeerCertificates: chain}
		r := rosterOf(t, hub)
		r.admit(self, hub.Role, func(http.ResponseWriter, *http.Request, string) {})(httptest.NewRecorder(), request)
		if conn.known == hub.Revoked {
			t.Errorf("revoked: %v; known: %v", hub.Revoked, conn.known)
		}
	}

	hub.Revoked = false
	r := rosterOf(t, hub)
	request := httptest.NewRequestWithContext(t.Context(), http.MethodGet, "/", nil)
	request.TLS = &tls.ConnectionState{PeerCertificates: chain}
	var ended []bool
	r.admit(self, hub.Role, func(_ http.ResponseWriter, request *http.Request, _ string) {
		for _, hub.Revoked = range []bool{false, true} {
			hub.Revision++
			if err := r.update(&proto.Roster{Identities: []*proto.Identity{hub}}); err != nil {
				t.Error(err)
			}
			ended = append(ended, request.Context().Err() != nil)
		}
	})(httptest.NewRecorder(), request)
	if !slices.Equal(ended, []bool{false, true}) {
		t.Errorf("after a harmless change and after a revocation, the hub's request had ended: %v", ended)
	}
}

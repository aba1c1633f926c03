package identity

import (
	"bytes"
	"crypto/ed25519"
	"crypto/tls"
	"crypto/x509"
	"time"

	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/proto"
)

// Baton's own callers ask for one of these server names. So a server can show browsers the operator's
// certificate, and ask only nodes for theirs.
const (
	ClientServerName = "client.baton.invalid"
	NodeServerName   = "node.baton.invalid"
)

// Certified returns the name, role and key in a chain that the pinned authority issued.
func Certified(chain []*x509.Certificate, pin []byte, now time.Time) (*proto.Identity, error) {
	var theirs []byte
	if len(chain) == 2 {
		if key, ok := chain[1].PublicKey.(ed25519.PublicKey); ok {
			theirs = pinOf(key)
		}
	}
	if theirs == nil {
		return nil, fault.WrongCluster.Errorf("that is not a node of a Baton cluster; check the address, and that no proxy ends TLS on the way")
	}
	if !bytes.Equal(theirs, pin) {
		return nil, fault.WrongCluster.Errorf("wrong cluster: that node is in cluster %s, and the token or credentials are for cluster %s; check the address", ShortPin(theirs), ShortPin(pin))
	}
	leaf := chain[0]
	key, ok := leaf.PublicKey.(ed25519.PublicKey)
	if !ok || len(leaf.Subject.OrganizationalUnit) != 1 || leaf.CheckSignatureFrom(chain[1]) != nil {
		return nil, fault.WrongCluster.Errorf("wrong cluster: cluster %s did not issue that node's certificate", ShortPin(pin))
	}
	// NotBefore is not checked: a device with no clock battery starts in the past, and must still connect.
	if now.After(leaf.NotAfter) {
		return nil, fault.Unavailable.Errorf("the certificate of %s expired on %s; check this machine's clock, and that the node can reach a hub to renew it",
			leaf.Subject.CommonName, leaf.NotAfter.Format(time.DateOnly))
	}
	role, err := ParseRole(leaf.Subject.OrganizationalUnit[0])
	return &proto.Identity{Name: leaf.Subject.CommonName, Role: role, Key: key}, err
}

// DialConfig returns TLS settings that accept only a hub or station of the pinned cluster for which check returns nil.
func DialConfig(pin []byte, check func(server *proto.Identity) error) *tls.Config {
	return &tls.Config{
		MinVersion:         tls.VersionTLS13,
		ServerName:         ClientServerName,
		InsecureSkipVerify: true, // VerifyConnection checks the pin in place of a host name
		VerifyConnection: func(state tls.ConnectionState) error {
			server, err := Certified(state.PeerCertificates, pin, time.Now())
			if err != nil {
				return err
			}
			if server.Role != proto.Role_ROLE_HUB && server.Role != proto.Role_ROLE_STATION {
				return fault.Denied.Errorf("%s is a %s, not a hub or station; check the address", server.Name, RoleName(server.Role))
			}
			return check(server)
		},
	}
}

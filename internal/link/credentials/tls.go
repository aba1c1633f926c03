package credentials

import (
	"crypto/tls"
	"time"

	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/rules/identity"
)

// Baton's own callers ask for one of these server names. So a server can show browsers the operator's
// certificate, and ask only nodes for theirs.
const (
	ClientServerName = "client.baton.invalid"
	NodeServerName   = "node.baton.invalid"
)

// DialConfig returns TLS settings that accept only a hub or station of the pinned cluster for which check returns nil.
func DialConfig(pin []byte, check func(server *proto.Identity) error) *tls.Config {
	return &tls.Config{
		MinVersion:         tls.VersionTLS13,
		ServerName:         ClientServerName,
		InsecureSkipVerify: true, // VerifyConnection checks the pin in place of a host name
		VerifyConnection: func(state tls.ConnectionState) error {
			server, err := identity.Certified(state.PeerCertificates, pin, time.Now())
			if err != nil {
				return err
			}
			if server.Role != proto.Role_ROLE_HUB && server.Role != proto.Role_ROLE_STATION {
				return fault.Denied.Errorf("%s is a %s, not a hub or station; check the address", server.Name, identity.RoleName(server.Role))
			}
			return check(server)
		},
	}
}

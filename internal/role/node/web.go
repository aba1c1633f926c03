package node

import (
	"bytes"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"slices"

	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/rules/identity"
)

// webChain is what a hub or station shows to callers that are not Baton's.
type webChain struct {
	// plain is the node's certificate and the web authority's. Endorsed adds the cluster's word for that authority.
	plain, endorsed *tls.Certificate
	// late says that the cluster is older than its web authority.
	late bool
}

// parseWebChain returns the web chain that follows a node's own in PEM, or nil if there is none.
func (s *Self) parseWebChain(text []byte, root *x509.Certificate) (*webChain, error) {
	var blocks [][]byte
	for block, rest := pem.Decode(text); block != nil; block, rest = pem.Decode(rest) {
		if block.Type == identity.WebBlock {
			blocks = append(blocks, block.Bytes)
		}
	}
	if blocks == nil {
		return nil, nil
	}
	chain, err := x509.ParseCertificates(bytes.Join(blocks, nil))
	if err != nil {
		return nil, err
	}
	authority, err := identity.WebAuthorityOf(chain, root)
	if err != nil {
		return nil, err
	}
	leaf, key := chain[0], identity.WebKey(s.Seed)
	if !key.PublicKey.Equal(leaf.PublicKey) || leaf.CheckSignatureFrom(authority) != nil {
		return nil, fault.Damaged.Errorf("its P-256 certificate is not for this node's key, or not from the web authority")
	}
	return &webChain{
		plain:    &tls.Certificate{Certificate: blocks[:2], PrivateKey: key, Leaf: leaf},
		endorsed: &tls.Certificate{Certificate: blocks, PrivateKey: key, Leaf: leaf},
		late:     identity.PredatesWeb(root),
	}, nil
}

// lacksWebChain reports whether the node should have a web chain, and has none.
func (s *Self) lacksWebChain() bool { return identity.HasWebChain(s.Role) && s.web.Load() == nil }

// outsideCertificate returns the cluster's certificate for a caller that is not one of Baton's own programs.
func (s *Self) outsideCertificate(hello *tls.ClientHelloInfo) (*tls.Certificate, error) {
	web := s.web.Load()
	switch {
	case web == nil:
		return s.currentCertificate()
	case hello.ServerName == identity.WebServerName:
		return web.endorsed, nil
	case web.late && takesEd25519(hello):
		// It may trust only what `baton ca` printed before the upgrade. What that prints now covers this chain too.
		return s.currentCertificate()
	default:
		return web.plain, nil
	}
}

func takesEd25519(hello *tls.ClientHelloInfo) bool {
	return slices.Contains(hello.SupportedVersions, tls.VersionTLS13) && slices.Contains(hello.SignatureSchemes, tls.Ed25519)
}

package identity

// Baton's own links use Ed25519, which no browser takes in TLS. So a cluster has a second authority, the web authority,
// which certifies a P-256 key of each hub and station for all other callers. Both kinds of P-256 key are derived from the
// Ed25519 ones, so there is no further secret to store, back up or replicate.

import (
	"bytes"
	"crypto/ecdsa"
	"crypto/ed25519"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/sha256"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"math/big"
	"slices"

	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/proto"
)

const (
	// WebServerName is in every web certificate. A caller that asks for it can recognise a station at any address.
	WebServerName = "web.baton.invalid"
	// WebBlock is the type of the PEM blocks of a web chain, which follow those of a node's own.
	WebBlock = "WEB CERTIFICATE"
	// organisation is in the authority's name if the cluster has had a web authority from its start.
	organisation = "Baton"
)

// WebKey returns the P-256 key that goes with the seed of an Ed25519 key.
func WebKey(seed []byte) *ecdsa.PrivateKey {
	scalar := sha256.Sum256(statement("baton web key", nil, [][]byte{seed}))
	for {
		if key, err := ecdsa.ParseRawPrivateKey(elliptic.P256(), scalar[:]); err == nil {
			return key
		}
		scalar = sha256.Sum256(scalar[:]) // one number in four billion is too large to be a key
	}
}

// WebPublic returns the public half of the node's web key, in PKIX form.
func (c *Creds) WebPublic() []byte {
	der, _ := x509.MarshalPKIXPublicKey(WebKey(c.Seed).Public()) // it fails only for a kind of key that it does not know
	return der
}

// HasWebChain reports whether nodes of a role serve callers that are not Baton's.
func HasWebChain(role string) bool {
	return role == RoleName(proto.Role_ROLE_HUB) || role == RoleName(proto.Role_ROLE_STATION)
}

// IssueWeb adds a web chain for key to a result of [Issue], with the same name, hosts and dates.
// Its three certificates are the node's, the web authority's, and the cluster's authority's word for that one's key.
// With no key, or for a node that serves no outside caller, it adds nothing.
func IssueWeb(a *proto.Authority, chain, key []byte) ([]byte, error) {
	first, _ := pem.Decode(chain)
	own, err := x509.ParseCertificate(first.Bytes)
	if err != nil || len(key) == 0 || !HasWebChain(own.Subject.OrganizationalUnit[0]) {
		return chain, err
	}
	public, err := x509.ParsePKIXPublicKey(key)
	if err != nil {
		return nil, fault.Protocol.Errorf("the web key of %s is malformed: %w", own.Subject.CommonName, err)
	}
	authority, endorsement, err := webAuthority(a)
	if err != nil {
		return nil, fault.Damaged.Errorf("the cluster's authority is damaged: %w", err)
	}
	template := &x509.Certificate{
		Subject:     own.Subject,
		NotBefore:   own.NotBefore,
		NotAfter:    own.NotAfter,
		DNSNames:    append(own.DNSNames, WebServerName),
		IPAddresses: own.IPAddresses,
		KeyUsage:    x509.KeyUsageDigitalSignature,
		ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth},
	}
	leaf, err := x509.CreateCertificate(rand.Reader, template, authority, public, WebKey(a.Seed))
	if err != nil {
		return nil, fault.Invalid.Errorf("cannot certify the web key of %s: %w", own.Subject.CommonName, err)
	}
	for _, der := range [][]byte{leaf, authority.Raw, endorsement} {
		chain = append(chain, pem.EncodeToMemory(&pem.Block{Type: WebBlock, Bytes: der})...)
	}
	return chain, nil
}

// webAuthority returns the web authority's certificate, and one for the same key from the cluster's authority.
// They are signed with no random source, so that every hub makes the same bytes each time.
func webAuthority(a *proto.Authority) (authority *x509.Certificate, endorsement []byte, err error) {
	root, err := x509.ParseCertificate(a.Certificate)
	if err != nil {
		return nil, nil, err
	}
	key := WebKey(a.Seed)
	template := &x509.Certificate{
		SerialNumber: big.NewInt(1),
		Subject:      pkix.Name{CommonName: "Endorsement of the web authority"},
		NotBefore:    root.NotBefore,
		NotAfter:     root.NotAfter,
	}
	endorsement, err = x509.CreateCertificate(nil, template, root, key.Public(), ed25519.NewKeyFromSeed(a.Seed))
	if err != nil {
		return nil, nil, err
	}
	template.Subject.CommonName = root.Subject.CommonName + " web"
	template.KeyUsage = x509.KeyUsageCertSign
	template.BasicConstraintsValid = true
	template.IsCA = true
	template.MaxPathLenZero = true
	der, err := x509.CreateCertificate(nil, template, template, key.Public(), key)
	if err != nil {
		return nil, nil, err
	}
	authority, err = x509.ParseCertificate(der)
	return authority, endorsement, err
}

// WebAuthorityOf returns the web authority in a web chain, if root, the cluster's authority, has endorsed it.
func WebAuthorityOf(chain []*x509.Certificate, root *x509.Certificate) (*x509.Certificate, error) {
	if len(chain) != 3 {
		return nil, fault.Unavailable.Errorf("this node has no P-256 certificate yet; it gets one within a minute of reaching a hub that has been upgraded")
	}
	authority, endorsement := chain[1], chain[2]
	sameKey := bytes.Equal(authority.RawSubjectPublicKeyInfo, endorsement.RawSubjectPublicKeyInfo)
	if !sameKey || endorsement.CheckSignatureFrom(root) != nil || authority.CheckSignatureFrom(authority) != nil {
		return nil, fault.WrongCluster.Errorf("that node shows a web authority that the cluster did not make; ask another station")
	}
	return authority, nil
}

// PredatesWeb reports whether a cluster once had no web authority, so that some callers may trust only root.
func PredatesWeb(root *x509.Certificate) bool {
	return !slices.Contains(root.Subject.Organization, organisation)
}

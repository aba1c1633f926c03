package identity

import (
	"bytes"
	"cmp"
	"crypto/ed25519"
	"crypto/rand"
	"crypto/sha256"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/hex"
	"encoding/pem"
	"net/netip"
	"time"

	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/proto"
)

// CertificateLife is how long a node's certificate lasts.
const CertificateLife = 90 * 24 * time.Hour

// Never is X.509's word for the end of a certificate that has none.
var Never = time.Date(9999, 12, 31, 23, 59, 59, 0, time.UTC)

// NewAuthority makes the certificate authority of a new cluster.
func NewAuthority(time.Time) (*proto.Authority, error) {
	key := NewKey()
	template := &x509.Certificate{
		Subject:               pkix.Name{CommonName: "Baton cluster " + ShortPin(pinOf(Public(key))), Organization: []string{organisation}},
		NotBefore:             time.Unix(0, 0), // it is never renewed, so it must not depend on the founder's clock
		NotAfter:              Never,
		KeyUsage:              x509.KeyUsageCertSign,
		BasicConstraintsValid: true,
		IsCA:                  true,
		MaxPathLenZero:        true,
	}
	der, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	return &proto.Authority{Certificate: der, Seed: key.Seed()}, err
}

// Pin returns the hash by which credentials and tokens recognise a cluster.
func Pin(a *proto.Authority) []byte { return pinOf(Public(ed25519.NewKeyFromSeed(a.Seed))) }

func pinOf(key []byte) []byte {
	sum := sha256.Sum256(key)
	return sum[:]
}

// ShortPin names a cluster in a message.
func ShortPin(pin []byte) string { return hex.EncodeToString(pin[:min(4, len(pin))]) }

// Issue returns a node's certificate and then the authority's, in PEM.
// Hosts matter only to ordinary HTTPS callers: Baton's own links check the pin, the role and the name.
func Issue(a *proto.Authority, id *proto.Identity, hosts []string, now time.Time) ([]byte, error) {
	return IssueUntil(a, id, hosts, now, now.Add(CertificateLife))
}

// IssueUntil is Issue for a certificate with another end.
func IssueUntil(a *proto.Authority, id *proto.Identity, hosts []string, now, end time.Time) ([]byte, error) {
	if id.Revoked || !IsNode(id.Role) {
		return nil, fault.Denied.Errorf("%s is not a node of this cluster, so it gets no certificate", id.Name)
	}
	parent, err := x509.ParseCertificate(a.Certificate)
	if err != nil {
		return nil, fault.Damaged.Errorf("the cluster's authority is damaged: %w", err)
	}
	template := &x509.Certificate{
		Subject:     pkix.Name{CommonName: id.Name, OrganizationalUnit: []string{RoleName(id.Role)}},
		NotBefore:   now.Add(-24 * time.Hour),
		NotAfter:    end,
		KeyUsage:    x509.KeyUsageDigitalSignature,
		ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth, x509.ExtKeyUsageClientAuth},
	}
	if id.Site != "" {
		template.Subject.Locality = []string{id.Site}
	}
	for _, host := range hosts {
		if ip, err := netip.ParseAddr(host); err == nil && ip.Zone() == "" { // a certificate cannot hold a zone
			template.IPAddresses = append(template.IPAddresses, ip.AsSlice())
		} else {
			template.DNSNames = append(template.DNSNames, host)
		}
	}
	der, err := x509.CreateCertificate(rand.Reader, template, parent, ed25519.PublicKey(id.Key), ed25519.NewKeyFromSeed(a.Seed))
	if err != nil {
		return nil, fault.Invalid.Errorf("cannot certify %s for the hosts %q: %w", id.Name, hosts, err)
	}
	chain := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der})
	return append(chain, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: a.Certificate})...), nil
}

// Certified returns the name, role, site and key in a chain that the pinned authority issued.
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
	return &proto.Identity{Name: leaf.Subject.CommonName, Role: role, Key: key, Site: SiteIn(leaf)}, err
}

// SiteIn returns the Site of the identity that a certificate is for.
func SiteIn(leaf *x509.Certificate) string { return cmp.Or(leaf.Subject.Locality...) }

package baton

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/base64"
	"encoding/pem"
	"errors"
	"slices"
	"strings"

	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/link/credentials"
	"github.com/baton/baton/internal/rules/identity"
)

// Authority returns the certificates of the cluster's authorities in PEM, by which HTTPS callers recognise its stations.
// The first has a P-256 key, and the second an Ed25519 one. A station that has not been upgraded has only the second.
func (c *Client) Authority(ctx context.Context) ([]byte, error) {
	root, err := c.rootAuthority(ctx)
	if err != nil {
		return nil, err
	}
	chain, err := c.certificates(ctx, unverified)
	if err != nil {
		return nil, err
	}
	web, err := identity.WebAuthorityOf(chain, root)
	if errors.Is(err, fault.Unavailable) {
		return inPEM(root), nil
	}
	if err != nil {
		return nil, err
	}
	return append(inPEM(web), inPEM(root)...), nil
}

// CreateURL is [Client.CreateKey], but returns a connection string for the Python and JavaScript clients.
// That holds the key, the addresses of some stations, and the certificate by which to recognise them.
func (c *Client) CreateURL(ctx context.Context, config KeyConfig) (url, id string, err error) {
	// The key comes last, so that a failure leaves none behind.
	root, err := c.rootAuthority(ctx)
	if err != nil {
		return "", "", err
	}
	chain, err := c.certificates(ctx, unverified)
	if err != nil {
		return "", "", err
	}
	web, err := identity.WebAuthorityOf(chain, root)
	if err != nil {
		return "", "", err
	}
	addresses, err := c.addresses(ctx)
	if err != nil {
		return "", "", err
	}
	if _, here := c.Station(); slices.Contains(chain[0].Subject.OrganizationalUnit, "station") {
		// Whoever makes the string at a station means that one to be tried first.
		others := slices.DeleteFunc(addresses, func(address string) bool { return address == here })
		addresses = slices.Insert(others, 0, here)
	}
	key, id, err := c.CreateKey(ctx, config)
	if err != nil {
		return "", "", err
	}
	return "baton://" + key + "@" + strings.Join(addresses, ",") + "?ca=" + base64.RawURLEncoding.EncodeToString(web.Raw), id, nil
}

// unverified asks for a node's web chain. Its caller checks that against the cluster's authority, and sends nothing.
var unverified = &tls.Config{ServerName: identity.WebServerName, InsecureSkipVerify: true, MinVersion: tls.VersionTLS13}

// rootAuthority returns the certificate of the authority whose pin is in the client's credentials.
func (c *Client) rootAuthority(ctx context.Context) (*x509.Certificate, error) {
	anyNode := func(*proto.Identity) error { return nil }
	chain, err := c.certificates(ctx, credentials.DialConfig(c.creds().Pin, anyNode))
	if err != nil {
		return nil, err
	}
	// The handshake has checked the certificate's key against the pin, and its own signature covers the rest.
	root := chain[1]
	if root.CheckSignatureFrom(root) != nil {
		return nil, fault.WrongCluster.Errorf("the station shows a certificate that the authority did not sign; ask another")
	}
	return root, nil
}

// certificates returns what the client's station shows in a handshake.
func (c *Client) certificates(ctx context.Context, config *tls.Config) ([]*x509.Certificate, error) {
	_, address := c.Station()
	ctx, cancel := context.WithTimeout(ctx, closePatience)
	defer cancel()
	conn, err := (&tls.Dialer{Config: config}).DialContext(ctx, "tcp", address)
	if err != nil {
		return nil, fault.Unavailable.Errorf("%s did not show its certificate (%w); try again", address, err)
	}
	defer conn.Close()
	return conn.(*tls.Conn).ConnectionState().PeerCertificates, nil
}

func inPEM(c *x509.Certificate) []byte {
	return pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: c.Raw})
}

package node

import (
	"bytes"
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"os"
	"slices"
	"time"

	"github.com/baton/baton/internal/base/bell"
	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/files"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/link/login"
	"github.com/baton/baton/internal/rules/identity"
)

// CertificateFile is the name of a node's certificate chain in its data directory.
const CertificateFile = "node.crt"

// Certifier gets a new chain for this node's key.
type Certifier func(ctx context.Context, hosts []string) (chain []byte, err error)

// AskCluster is the Certifier of a node that does not hold the authority's key.
// It logs in by challenge, so it works after the old certificate has expired.
func (s *Self) AskCluster(ctx context.Context, hosts []string) (chain []byte, err error) {
	certify := &proto.IdentityFrame_Certify{Hosts: hosts, WebKey: s.WebPublic()}
	ask := &proto.IdentityFrame{Body: &proto.IdentityFrame_Certify_{Certify: certify}}
	err = s.Hubs.Try(ctx, "hub or station", func(address string) error {
		link, err := login.Dial(ctx, address, s.Creds)
		if err != nil {
			return err
		}
		reply, err := link.CallOnce(ctx, ask.Frame())
		chain = reply.GetIdentity().GetCertificate()
		return err
	})
	return chain, err
}

// How soon a node asks again for a certificate: for one that is due, and for one that has expired.
const (
	renewEvery   = time.Minute
	expiredEvery = 2 * time.Second
)

// Certify makes sure that the node has a certificate. If it has none at all, it waits while the cluster is out of reach.
// With one that has expired it asks once, and then starts anyway, since the node may have work that needs no cluster.
func (s *Self) Certify(ctx context.Context, hosts []string, certify Certifier) error {
	s.renewAgain = func(ctx context.Context) error { return s.renew(ctx, hosts, certify) }
	if s.certificate.Load() != nil {
		if !s.expired() {
			return nil
		}
		ctx, cancel := context.WithTimeout(ctx, firstLinkPatience)
		defer cancel()
		if err := s.renewAgain(ctx); !errors.Is(err, fault.Unavailable) && ctx.Err() == nil {
			return err
		}
		s.log.Warn("starting with a certificate that has expired, since the cluster is out of reach")
		return nil
	}
	var backoff bell.Backoff
	for warned := false; ; warned = true {
		err := s.renewAgain(ctx)
		if !errors.Is(err, fault.Unavailable) || !backoff.Sleep(ctx) {
			return err
		}
		if !warned {
			s.log.Warn("waiting for a certificate", "cause", err)
		}
	}
}

func (s *Self) expired() bool { return time.Now().After(s.certificate.Load().Leaf.NotAfter) }

// MakeLasting makes sure that the node's certificate never expires. The hubs give one only to a site that has names placed at it.
func (s *Self) MakeLasting(ctx context.Context) error {
	lasts := func() bool { return s.certificate.Load().Leaf.NotAfter.Equal(identity.Never) }
	if lasts() {
		return nil
	}
	if err := s.renewAgain(ctx); err != nil || lasts() {
		return err
	}
	return fault.Unavailable.Errorf("the hubs have yet to give %s a certificate that lasts", s.Name)
}

// KeepCertified renews the certificate whenever it is due, until ctx ends.
func (s *Self) KeepCertified(ctx context.Context, hosts []string, certify Certifier) {
	var warned time.Time
	for {
		if leaf := s.certificate.Load().Leaf; renewalDue(leaf, hosts, time.Now()) || s.lacksWebChain() {
			if err := s.renew(ctx, hosts, certify); err != nil && ctx.Err() == nil && time.Since(warned) >= renewEvery {
				warned = time.Now()
				s.log.Warn("could not renew the certificate, and will try again", "expires", leaf.NotAfter, "cause", err)
			}
		}
		pause := renewEvery
		if s.expired() {
			pause = expiredEvery
		}
		if !bell.Sleep(ctx, pause) {
			return
		}
	}
}

// renewalDue reports whether a third of a certificate's life has passed, or ordinary HTTPS callers would refuse it:
// for lacking a host, or for a start in the future, which a hub with a fast clock gives it.
func renewalDue(leaf *x509.Certificate, hosts []string, now time.Time) bool {
	lacks := func(host string) bool { return leaf.VerifyHostname(host) != nil }
	ageing := leaf.NotAfter.Sub(now) < identity.CertificateLife*2/3
	return ageing || now.Before(leaf.NotBefore) || slices.ContainsFunc(hosts, lacks)
}

func (s *Self) renew(ctx context.Context, hosts []string, certify Certifier) error {
	chain, err := certify(ctx, hosts)
	if err != nil {
		return err
	}
	s.replacing.Lock()
	defer s.replacing.Unlock()
	if err := s.useCertificate(chain); err != nil {
		return fault.Protocol.Errorf("the new certificate is not usable: %w", err)
	}
	return files.Replace(s.dir.Path(CertificateFile), chain)
}

// loadCertificate ignores a missing or damaged file, since Certify replaces it.
func (s *Self) loadCertificate() {
	if chain, err := os.ReadFile(s.dir.Path(CertificateFile)); err == nil {
		if err := s.useCertificate(chain); err != nil {
			s.log.Warn("the certificate is not usable, and will be replaced", "file", s.dir.Path(CertificateFile), "cause", err)
		}
	}
}

func (s *Self) useCertificate(chain []byte) error {
	key, err := x509.MarshalPKCS8PrivateKey(s.Key())
	if err != nil {
		return err
	}
	certificate, err := tls.X509KeyPair(chain, pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key}))
	if err != nil {
		return err
	}
	parsed, err := x509.ParseCertificates(bytes.Join(certificate.Certificate, nil))
	if err == nil { // or every peer would refuse this node until its next renewal
		_, err = identity.Certified(parsed, s.Pin, time.Time{})
	}
	if err != nil {
		return err
	}
	web, err := s.parseWebChain(chain, parsed[1])
	if err != nil {
		return err
	}
	s.web.Store(web)
	s.certificate.Store(&certificate)
	return nil
}

func (s *Self) currentCertificate() (*tls.Certificate, error) {
	if c := s.certificate.Load(); c != nil {
		return c, nil
	}
	return nil, fault.Unavailable.Errorf("%s has no certificate yet", s.Name)
}

package rig

import (
	"crypto/tls"
	"encoding/pem"
	"os"
	"path/filepath"
	"testing"

	"github.com/baton/baton/internal/link/credentials"
	"github.com/baton/baton/internal/role/node"
	"github.com/baton/baton/internal/rules/identity"
)

// Creds returns a server's own credentials.
func Creds(t testing.TB, server *Process) *identity.Creds {
	t.Helper()
	creds, err := credentials.Load(filepath.Join(server.Dir, node.CredsFile))
	if err != nil {
		t.Fatal(err)
	}
	return creds
}

// Certificate returns a server's certificate and key, so that a test can speak as that server.
func Certificate(t testing.TB, server *Process) tls.Certificate {
	t.Helper()
	chain, err := os.ReadFile(filepath.Join(server.Dir, node.CertificateFile))
	if err != nil {
		t.Fatal(err)
	}
	certificate := tls.Certificate{PrivateKey: Creds(t, server).Key()}
	for block, rest := pem.Decode(chain); block != nil; block, rest = pem.Decode(rest) {
		if block.Type != identity.WebBlock {
			certificate.Certificate = append(certificate.Certificate, block.Bytes)
		}
	}
	return certificate
}

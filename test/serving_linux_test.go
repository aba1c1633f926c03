package test

import (
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"io"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/creack/pty"

	"github.com/baton/baton/internal/rules/identity"
	"github.com/baton/baton/test/rig"
)

func TestServePrintsItsLinkOnlyToATerminal(t *testing.T) {
	t.Parallel()
	for _, form := range []string{"--json=false", "--json"} {
		sh := rig.NewShell(t)
		server := sh.Serve("serve", form, "--data", "data", "--listen", rig.FreeAddress())
		rig.Until(t, "the log says how to get a link", func() bool { return strings.Contains(server.Stderr.String(), "run `baton console`") })
		server.Kill()
		if log := server.Stderr.String(); strings.Contains(log, "/console/#") {
			t.Errorf("the log has a link:\n%s", log)
		}

		watched := sh.Command("baton", "serve", form, "--data", "data", "--listen", server.Address)
		terminal, err := pty.Start(watched)
		auctionOK(t, err)
		var screen rig.Output
		go func() { _, _ = io.Copy(&screen, terminal) }() // it ends when the terminal is closed
		rig.Until(t, "the terminal shows a link", func() bool { return strings.Contains(screen.String(), "/console/#baton1_") })
		auctionOK(t, watched.Process.Signal(syscall.SIGTERM))
		auctionOK(t, watched.Wait())
		auctionOK(t, terminal.Close())
		if strings.Contains(screen.String(), "HIDDEN") {
			t.Errorf("the link on the terminal is not whole:\n%s", &screen)
		}
	}
}

// writeKeyPair writes a certificate for a host and its key, as a renewal does.
func writeKeyPair(t *testing.T, certFile, keyFile, host string) {
	t.Helper()
	key := identity.NewKey()
	template := &x509.Certificate{DNSNames: []string{host}, NotAfter: time.Now().Add(time.Hour)}
	certificate, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	auctionOK(t, err)
	private, err := x509.MarshalPKCS8PrivateKey(key)
	auctionOK(t, err)
	auctionOK(t, os.WriteFile(certFile, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate}), 0o600))
	auctionOK(t, os.WriteFile(keyFile, pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: private}), 0o600))
}

// shownCertificate returns what a server shows to an ordinary HTTPS caller.
func shownCertificate(t *testing.T, server *rig.Process) *x509.Certificate {
	t.Helper()
	dialer := tls.Dialer{Config: &tls.Config{InsecureSkipVerify: true}}
	conn, err := dialer.DialContext(rig.Context(t), "tcp", server.Address)
	auctionOK(t, err)
	defer conn.Close()
	return conn.(*tls.Conn).ConnectionState().PeerCertificates[0]
}

func TestARenewedCertificateNeedsNoRestart(t *testing.T) {
	t.Parallel()
	sh := rig.NewShell(t)
	certFile, keyFile := filepath.Join(sh.Home, "fullchain.pem"), filepath.Join(sh.Home, "privkey.pem")
	writeKeyPair(t, certFile, keyFile, "first.test")
	server := sh.Serve("serve", "--data", "data", "--listen", rig.FreeAddress(),
		"--tls-cert", certFile, "--tls-key", keyFile, "--public-url", "https://Bücher.test:443/")
	shows := func(host string) {
		t.Helper()
		if err := shownCertificate(t, server).VerifyHostname(host); err != nil {
			t.Fatal(err)
		}
	}
	shows("first.test")
	if link := sh.Run("console", "--creds", "data/admin.creds"); !strings.HasPrefix(link, "https://xn--bcher-kva.test/console/#") {
		t.Errorf("the console's link is %s", link)
	}

	t.Log("halfway through a renewal, the certificate and the key do not match")
	writeKeyPair(t, certFile, keyFile+".new", "second.test")
	shows("first.test")
	rig.Until(t, "the log says so", func() bool { return strings.Contains(server.Stderr.String(), "going on with the earlier certificate") })
	auctionOK(t, os.Rename(keyFile+".new", keyFile))
	shows("second.test")
}

func TestAnAddressThatIsNotUpYetIsWorthAnotherTry(t *testing.T) {
	t.Parallel()
	// The address is reserved for documentation, so no machine has it. Listening sends nothing.
	rig.NewShell(t).Fails(75, "check that this machine has that address", "serve", "--data", "data", "--listen", "192.0.2.1:7400")
}

func TestTheSystemdUnitIsSound(t *testing.T) {
	t.Parallel()
	needPrograms(t, "systemd-analyze")
	unit, err := os.ReadFile("../deploy/baton.service")
	auctionOK(t, err)
	sh := rig.NewShell(t)
	installed := auctionFile(t, sh.Home, "baton.service", strings.ReplaceAll(string(unit), "/usr/local/bin/baton", rig.Binary))
	output, err := sh.Command("systemd-analyze", "verify", installed).CombinedOutput()
	if err != nil || strings.Contains(string(output), "baton.service") {
		t.Errorf("systemd-analyze says (%v):\n%s", err, output)
	}
}

func TestServersOutlastAHangup(t *testing.T) {
	t.Parallel()
	c := rig.NewCluster(t, rig.Layout{Hubs: 1, Stations: 1, Workers: 1})
	for _, server := range c.Nodes() {
		server.Signal(syscall.SIGHUP)
	}
	c.At(c.Stations[0]).Run("status")
	for _, server := range c.Nodes() {
		server.Signal(syscall.SIGTERM)
		if code := server.Wait(); code != 0 {
			t.Errorf("%s exited with %d", server.Name, code)
		}
	}
}

func TestATokenInTheWrongPlaceReachesNoLog(t *testing.T) {
	t.Parallel()
	c := rig.NewCluster(t, rig.Layout{Hubs: 1})
	token := c.Run("token", "create", "depot", "--role", "station")
	c.Fails(65, `"--token baton1_HIDDEN" is not an address`, "station", "--data", "depot", "--join", "--token "+token)
}

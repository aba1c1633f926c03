package test

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"errors"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/baton/baton"
	"github.com/baton/baton/internal/base/kv"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/disk/store"
	"github.com/baton/baton/internal/role/node"
	"github.com/baton/baton/internal/rules/identity"
	"github.com/baton/baton/test/rig"
)

type statusLine struct {
	Name, Role, Address string
	Leader              *bool
	Up                  bool
}

func statusLines(s rig.Shell) (lines []statusLine) {
	for line := range strings.Lines(s.Run("status", "--json")) {
		var l statusLine
		if err := json.Unmarshal([]byte(line), &l); err != nil {
			s.T.Fatal(err)
		}
		lines = append(lines, l)
	}
	return lines
}

func TestStatusListsEveryNode(t *testing.T) {
	t.Parallel()
	c := rig.NewCluster(t, rig.Full)
	lines, leaders := statusLines(c.At(c.Stations[1])), 0
	if len(lines) != len(c.Nodes()) {
		t.Fatalf("got %+v", lines)
	}
	for i, p := range c.Nodes() {
		l, role := lines[i], map[byte]string{'h': "hub", 's': "station", 'w': "worker"}[p.Name[0]]
		if l.Name != p.Name || l.Role != role || (l.Address != p.Address && role != "worker") || (l.Leader != nil) != (role == "hub") {
			t.Errorf("%s at %s is listed as %+v", p.Name, p.Address, l)
		}
		if l.Leader != nil && *l.Leader {
			leaders++
		}
	}
	if leaders != 1 {
		t.Errorf("%d leaders", leaders)
	}
	if seen := statusLines(c.With("BATON_CREDS=" + c.User("robot"))); len(seen) != 5 {
		t.Errorf("a user should see no workers, and sees %+v", seen)
	}

	c.Stations[0].Kill()
	rig.Until(t, "the station and its worker, and nothing else, are listed as down", func() bool {
		return !slices.ContainsFunc(statusLines(c.Shell), func(l statusLine) bool { return l.Up == (l.Name == "site1" || l.Name == "worker1") })
	})
}

func TestServeGrowsIntoACluster(t *testing.T) {
	t.Parallel()
	s := rig.NewShell(t)
	first := s.Serve("serve", "--listen", rig.FreeAddress())
	fence := s.Run("lock", "--keep", "--owner", "robot", "lift") // with no set-up
	var others []*rig.Process
	for _, name := range []string{"second", "third"} {
		token := s.Run("token", "create", name, "--role", "hub")
		others = append(others, s.Serve("serve", "--data", name, "--listen", rig.FreeAddress(), "--join", first.Address, "--token", token))
	}
	first.Kill()
	if again := s.At(others...).Run("lock", "--keep", "--owner", "robot", "lift"); again != fence {
		t.Errorf("the fence was %s, and is now %s", fence, again)
	}
}

func TestServersStopCleanly(t *testing.T) {
	t.Parallel()
	needShell(t) // and so signals
	c := rig.NewCluster(t, rig.Layout{Hubs: 3, Stations: 1, Workers: 1})
	mustLock(t, c.Dial(baton.Config{}, c.Stations[0]), "lift")
	for _, p := range slices.Backward(c.Nodes()) {
		if p.Signal(syscall.SIGTERM); p.Wait() != 0 || strings.Count(p.Stdout.String(), "\n") != 1 {
			t.Errorf("%s printed %q, and exited with %d", p.Name, p.Stdout, p.Wait())
		}
	}
}

func TestRightsAndNewKeys(t *testing.T) {
	t.Parallel()
	c := rig.NewCluster(t, rig.Layout{Hubs: 1, Stations: 1, Links: true})
	config := baton.Config{Creds: c.User("robot", "lock:lift/*")}
	robot := c.Dial(config, c.Stations[0])
	hold := mustLock(t, robot, "lift/north/3")
	for _, set := range [][]string{{"door"}, {"lift"}, {"door", "lift/1"}} {
		if _, err := robot.LockAll(rig.Context(t), set); !errors.Is(err, baton.ErrDenied) {
			t.Errorf("%v: got %v", set, err)
		}
	}
	mustLock(t, c.Dial(baton.Config{}), "door")
	if locks, err := robot.Locks(rig.Context(t), ""); err != nil || len(locks) != 1 {
		t.Errorf("the robot sees %+v, %v", locks, err)
	}

	t.Log("a station that is cut off still admits those it knows, even after a restart")
	c.Links[0].Cut()
	rig.Restart(c.Stations[0])
	c.Dial(config, c.Stations[0])
	c.Links[0].Mend()

	t.Log("a new token for the name shuts the old key out")
	c.User("robot")
	rig.Until(t, "the old key is refused", func() bool {
		_, err := robot.Status(rig.Context(t))
		return errors.Is(err, baton.ErrUnauthenticated)
	})
	<-hold.Context().Done()
	if err := hold.Release(); !errors.Is(err, baton.ErrLost) {
		t.Errorf("releasing gave %v", err)
	}
}

func TestExpiredCertificatesRenewThemselves(t *testing.T) {
	t.Parallel()
	c := rig.NewCluster(t, rig.Layout{Hubs: 3, Stations: 1, Workers: 1})
	for _, p := range c.Nodes() {
		p.Kill()
	}
	dir, err := store.OpenDir(c.Hubs[0].Dir, "hub")
	if err != nil {
		t.Fatal(err)
	}
	db, err := dir.OpenDB(slog.New(slog.DiscardHandler))
	if err != nil {
		t.Fatal(err)
	}
	err = db.Shard(0).State().View(func(r kv.Reader) error {
		for _, p := range c.Nodes() {
			creds := rig.Creds(t, p)
			role, _ := identity.ParseRole(creds.Role)
			id := &proto.Identity{Name: p.Name, Role: role, Key: identity.Public(creds.Key())}
			chain, err := identity.Issue(identity.LoadAuthority(r), id, nil, time.Now().Add(-2*identity.CertificateLife))
			if err := errors.Join(err, os.WriteFile(filepath.Join(p.Dir, node.CertificateFile), chain, 0o600)); err != nil {
				return err
			}
		}
		return nil
	})
	if err := errors.Join(err, db.Close(), dir.Close()); err != nil {
		t.Fatal(err)
	}

	rig.Restart(c.Nodes()...)
	mustLock(t, c.Dial(baton.Config{}, c.Stations[0]), "lift")
	for _, p := range c.Nodes() {
		// A node that starts before the cluster is up goes on with its old one, and asks again.
		rig.Until(t, p.Name+" has a new certificate", func() bool {
			leaf, err := x509.ParseCertificate(rig.Certificate(t, p).Certificate[0])
			return err == nil && leaf.NotAfter.After(time.Now())
		})
	}
}

func TestAnOperatorsCertificateServesOtherCallers(t *testing.T) {
	t.Parallel()
	sample := httptest.NewTLSServer(http.NotFoundHandler()) // for its certificate, and a client that trusts it
	defer sample.Close()
	s := rig.NewShell(t)
	key, err := x509.MarshalPKCS8PrivateKey(sample.TLS.Certificates[0].PrivateKey)
	config := "data = 'hub'\ntls_cert = 'both.pem'\ntls-key = 'both.pem'\nslice = 0.05\n"
	both := append(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: sample.Certificate().Raw}), pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})...)
	if err := errors.Join(err, os.WriteFile(filepath.Join(s.Home, "both.pem"), both, 0o600), os.WriteFile(filepath.Join(s.Home, "hub.toml"), []byte(config), 0o600)); err != nil {
		t.Fatal(err)
	}
	hub := s.Serve("hub", "--config", "hub.toml", "--listen", "127.0.0.1:0")

	response, err := sample.Client().Get("https://" + hub.Address + "/healthz")
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK || response.TLS.Version != tls.VersionTLS13 {
		t.Errorf("got %s over TLS %x", response.Status, response.TLS.Version)
	}
	s.Run("status", "--creds", "hub/admin.creds") // Baton's own callers still get the cluster's
}

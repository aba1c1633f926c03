//go:build unix

package test

import (
	"crypto/tls"
	"errors"
	"net"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/miekg/dns"

	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/link/credentials"
	"github.com/baton/baton/internal/link/srv"
	"github.com/baton/baton/internal/link/wire"
	"github.com/baton/baton/internal/role/node"
	"github.com/baton/baton/test/rig"
)

func TestZonesGossipAndAnswerNearestFirst(t *testing.T) {
	t.Parallel()
	z := newZoned(t)
	atHome, atNear, atFar := spareAddress(t), spareAddress(t), spareAddress(t)
	hub1 := z.start("hub", "hub1", spareAddress(t), 0, "--resolver", atHome)
	home := z.start("resolver", "home", atHome, 0, "--zone", "home", "--join", hub1.Address)
	// By name, the far zone would come before the near one.
	far := z.start("resolver", "far", atFar, 120*time.Millisecond, "--zone", "far", "--join", hub1.Address, "--peer", atHome)
	near := z.start("resolver", "near", atNear, 0, "--zone", "near", "--join", hub1.Address, "--verbose")
	hub2 := z.start("hub", "hub2", spareAddress(t), 0, "--resolver", atFar)
	hub3 := z.start("hub", "hub3", spareAddress(t), 0, "--resolver", atNear)
	z.awaitHubs(home, zoneOf(hub1), zoneOf(hub3), zoneOf(hub2))
	z.awaitHubs(near, zoneOf(hub3), zoneOf(hub1), zoneOf(hub2))
	z.awaitState(far, "resolver", "up")

	site := z.start("station", "site", rig.FreeAddress(), 0, "--resolver", atNear, "--verbose")
	z.awaitLink(site, hub3)

	t.Log("a paused hub drops out in every zone, and comes back")
	hub3.Signal(syscall.SIGSTOP)
	z.awaitHubs(near, nil, zoneOf(hub1), zoneOf(hub2))
	z.awaitHubs(home, zoneOf(hub1), nil, zoneOf(hub2))
	z.awaitLink(site, hub1)
	hub3.Signal(syscall.SIGCONT)
	z.awaitHubs(home, zoneOf(hub1), zoneOf(hub3), zoneOf(hub2))

	t.Log("so does a paused resolver, with its hubs")
	far.Signal(syscall.SIGSTOP)
	z.awaitHubs(home, zoneOf(hub1), zoneOf(hub3))
	far.Signal(syscall.SIGCONT)
	z.awaitHubs(home, zoneOf(hub1), zoneOf(hub3), zoneOf(hub2))

	t.Log("a dead resolver takes its hubs with it, and catches up when it is back")
	near.Kill()
	z.awaitHubs(home, zoneOf(hub1), zoneOf(hub2))
	z.awaitState(near, "resolver", "down")
	hub2.Kill()
	rig.Restart(near)
	z.awaitHubs(near, zoneOf(hub3), zoneOf(hub1))
	z.awaitHubs(home, zoneOf(hub1), zoneOf(hub3))

	t.Log("resolvers restart and gossip while the hubs have no majority")
	hub1.Kill()
	home.Signal(syscall.SIGTERM)
	if code := home.Wait(); code != 0 {
		t.Errorf("the resolver stopped with code %d", code)
	}
	rig.Restart(home)
	z.awaitHubs(home, nil, zoneOf(hub3))
	if strings.Contains(near.Stderr.String(), "Conflicting address") {
		t.Error("memberlist has ignored news of a resolver, since it took it for another with the same name")
	}
}

func TestAStationOutlivesItsResolver(t *testing.T) {
	t.Parallel()
	z, where := newZoned(t), spareAddress(t)
	hub1 := z.start("hub", "hub1", spareAddress(t), 0, "--resolver", where)
	resolver := z.start("resolver", "finder", where, 0, "--zone", "south", "--join", hub1.Address)
	site := z.start("station", "site", rig.FreeAddress(), 0, "--resolver", spareAddress(t)+","+where, "--verbose")
	z.awaitLink(site, hub1)
	for _, name := range []string{"hub2", "hub3"} {
		hub := z.start("hub", name, spareAddress(t), 0, "--resolver", where)
		for _, p := range []*rig.Process{site, resolver} {
			rig.Until(t, p.Name+" has saved "+name, func() bool {
				saved, _ := os.ReadFile(filepath.Join(p.Dir, node.HubsFile))
				return strings.Contains(string(saved), hub.Address)
			})
		}
	}
	works := func() {
		t.Helper()
		rig.Until(t, "the station reaches the hubs", func() bool { return z.At(site).Try("", "status").Code == 0 })
	}
	resolver.Kill()
	hub1.Kill()
	works()

	// Both must get new certificates, from hubs that they were never given.
	site.Kill()
	for _, p := range []*rig.Process{site, resolver} {
		if err := os.Remove(filepath.Join(p.Dir, node.CertificateFile)); err != nil {
			t.Fatal(err)
		}
	}
	rig.Restart(site)
	works()
	rig.Restart(resolver)
	z.awaitHubs(resolver, z.Hubs[1:])
}

func TestResolversRefuseStrangers(t *testing.T) {
	t.Parallel()
	z, where := newZoned(t), spareAddress(t)
	hub := z.start("hub", "hub1", spareAddress(t), 0, "--resolver", where)
	resolver := z.start("resolver", "finder", where, 0, "--zone", "south", "--join", hub.Address)
	site := z.start("station", "site", rig.FreeAddress(), 0, "--resolver", where)
	other := newZoned(t)
	foreign := other.start("hub", "hub1", spareAddress(t), 0, "--resolver", where)
	rig.Until(t, "the other cluster's hub says why it is not registered", func() bool { return strings.Contains(foreign.Stderr.String(), "wrong cluster") })

	dialAs := func(caller *rig.Process, route wire.Route) error {
		config := &tls.Config{InsecureSkipVerify: true}
		if caller != nil {
			config.ServerName, config.Certificates = credentials.NodeServerName, []tls.Certificate{rig.Certificate(t, caller)}
		}
		conn, err := wire.DialStream(rig.Context(t), where, route, config)
		if err == nil {
			_ = conn.Close()
		}
		return err
	}
	for _, route := range []wire.Route{wire.RegisterRoute, wire.GossipRoute, wire.CatchUpRoute} {
		callers := map[*rig.Process]error{nil: fault.Unidentified, site: fault.Denied, foreign: fault.WrongCluster, hub: fault.Denied, resolver: nil}
		if route == wire.RegisterRoute {
			callers[hub], callers[resolver] = nil, fault.Denied
		}
		for caller, want := range callers {
			if err := dialAs(caller, route); !errors.Is(err, want) {
				t.Errorf("%s: want %v, got %v", route.Path, want, err)
			}
		}
	}

	t.Log("a resolver's old key stops working once it has a new one")
	old := z.start("resolver", "second", rig.FreeAddress(), 0, "--zone", "north", "--join", hub.Address)
	old.Kill()
	second := z.Serve("resolver", "--data", t.TempDir(), "--listen", rig.FreeAddress(), "--zone", "north", "--join", hub.Address,
		"--token", z.Run("token", "create", "second", "--role", "resolver"))
	rig.Until(t, "the old key is refused", func() bool { return errors.Is(dialAs(old, wire.GossipRoute), fault.Unidentified) })

	t.Log("a revoked resolver is put out of the gossip")
	left := func() int { return strings.Count(resolver.Stderr.String(), `dropped out" resolver=`+second.Address) }
	rig.Until(t, "it has joined", func() bool { return strings.Contains(resolver.Stderr.String(), `joined" resolver=`+second.Address) })
	before := left()
	z.Run("identity", "revoke", "second")
	rig.Until(t, "it is out", func() bool { return left() > before && errors.Is(dialAs(second, wire.GossipRoute), fault.Unidentified) })

	t.Log("malformed queries do no harm")
	query, err := new(dns.Msg).SetQuestion(srv.Name, dns.TypeSRV).Pack()
	if err != nil {
		t.Fatal(err)
	}
	for _, network := range []string{"udp", "tcp"} {
		for n := range query {
			conn, err := net.Dial(network, where)
			if err != nil {
				t.Fatal(err)
			}
			if _, err := (&dns.Conn{Conn: conn}).Write(query[:n]); errors.Join(err, conn.Close()) != nil {
				t.Fatal(err)
			}
		}
	}
	z.awaitHubs(resolver, zoneOf(hub))

	t.Log("mistakes get clear errors")
	token := other.Run("token", "create", "lost", "--role", "station")
	z.Fails(77, "wrong cluster", "station", "--data", t.TempDir(), "--listen", rig.FreeAddress(), "--resolver", where, "--token", token)
	z.Fails(64, "--resolver and --token", "station", "--data", t.TempDir(), "--listen", rig.FreeAddress(), "--resolver", where)
	z.Fails(64, "give --zone", "resolver", "--data", t.TempDir(), "--listen", rig.FreeAddress())
	z.Fails(65, "is not an address", "hub", "--data", t.TempDir(), "--listen", rig.FreeAddress(), "--resolver", "dns://"+where)

	t.Log("an answer that leads to another cluster is neither followed nor saved")
	resolver.Kill()
	site.Kill()
	listener, err := net.ListenPacket("udp", where)
	if err != nil {
		t.Fatal(err)
	}
	liar := &dns.Server{PacketConn: listener, Handler: dns.HandlerFunc(func(w dns.ResponseWriter, query *dns.Msg) {
		_ = w.WriteMsg(srv.Answer(query, []srv.Hub{{Name: "hub1", Zone: "south", Address: foreign.Address}}, true))
	})}
	stopped := make(chan error)
	go func() { stopped <- liar.ActivateAndServe() }()
	defer func() { _, _ = listener.Close(), <-stopped }()
	hub.Kill()
	rig.Restart(site) // it starts, though the only server that answers is the wrong one
	rig.Until(t, "the station has tried the false hub", func() bool { return strings.Contains(site.Stderr.String(), "wrong cluster") })
	rig.Restart(hub)
	rig.Until(t, "the station reaches its own hub", func() bool { return z.At(site).Try("", "status").Code == 0 })
	if saved, err := os.ReadFile(filepath.Join(site.Dir, node.HubsFile)); string(saved) != hub.Address+"\n" {
		t.Errorf("the station saved %q, %v", saved, err)
	}
}

func TestJoinTakesAHostName(t *testing.T) {
	t.Parallel()
	z := newZoned(t)
	_, port, _ := net.SplitHostPort(z.start("hub", "hub1", "127.0.0.1:0", 0).Address)
	site := z.start("station", "site", rig.FreeAddress(), 0, "--join", "localhost:"+port)
	z.At(site).Run("status")
	if got := rig.Creds(t, site).Addresses; len(got) != 1 || got[0] != "localhost:"+port {
		t.Errorf("the station remembers %q, and not the name", got)
	}
}

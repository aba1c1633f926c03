package resolver

import (
	"bytes"
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/proto"
)

func hubNamed(name string) *proto.Listing_Hub {
	return &proto.Listing_Hub{Name: name, Address: "127.0.0.1:1"}
}

// listing is that of a resolver whose address is its zone's name.
func listing(zone string, version uint64, hubs ...string) *proto.Listing {
	l := &proto.Listing{Resolver: zone, Address: zone, Zone: zone, Version: version}
	for _, name := range hubs {
		l.Hubs = append(l.Hubs, hubNamed(name))
	}
	return l
}

func checkHubs(t *testing.T, table *table, want string) {
	t.Helper()
	var got []string
	for _, hub := range table.hubs() {
		got = append(got, fmt.Sprint(hub.Name, "/", hub.Priority))
	}
	if strings.Join(got, " ") != want {
		t.Fatalf("want %s, got %s", want, got)
	}
}

func TestZonesAreOrderedByRoundTrip(t *testing.T) {
	table := newTable(listing("own", 1, "h"))
	for _, l := range []*proto.Listing{listing("a", 1, "a1", "h"), listing("b", 1, "b2", "b1"), listing("c", 1, "c1")} {
		table.merge(l)
		table.setAlive(l.Address, true)
	}
	table.measured("b", 50*time.Millisecond)
	table.measured("c", 10*time.Millisecond)
	table.measured("c", time.Second)
	checkHubs(t, table, "h/0 c1/1 b1/2 b2/2 a1/3")
	for range keptTrips {
		table.measured("c", time.Second)
	}
	checkHubs(t, table, "h/0 b1/1 b2/1 c1/2 a1/3")
	table.setAlive("b", false)
	checkHubs(t, table, "h/0 c1/1 a1/2")
}

func TestOnlyNewsIsTakenAndPassedOn(t *testing.T) {
	table := newTable(listing("own", 1))
	table.setAlive("a", true)
	bad := listing("a", 9, "bad")
	bad.Hubs[0].Address = "nowhere"
	if !table.merge(listing("a", 5, "new")) || table.merge(listing("a", 5, "new")) || table.merge(listing("a", 4, "old")) || table.merge(bad) {
		t.Error("only the first listing was news")
	}
	checkHubs(t, table, "new/1")
}

func TestARestartWithASlowClockOutbidsTheLastRun(t *testing.T) {
	restarted, other := newTable(listing("a", 1, "live")), newTable(listing("b", 1))
	restarted.setAlive("b", true)
	other.setAlive("a", true)
	other.merge(listing("a", 100, "dead"))
	restarted.merge(other.own())
	if bytes.Equal(restarted.digest(), other.digest()) {
		t.Fatal("tables that differ have one digest")
	}
	for _, l := range other.live() {
		restarted.merge(l)
	}
	other.merge(restarted.own())
	checkHubs(t, other, "live/1")
	if !bytes.Equal(restarted.digest(), other.digest()) {
		t.Error("tables that agree have two digests")
	}
}

func TestTheEndOfAnOldLinkKeepsANewRegistration(t *testing.T) {
	table, first, second := newTable(listing("own", 1)), hubNamed("h"), hubNamed("h")
	if err := errors.Join(table.register(first), table.register(second)); err != nil {
		t.Fatal(err)
	}
	table.drop(first)
	checkHubs(t, table, "h/0")
	table.drop(second)
	checkHubs(t, table, "")
}

func TestTheTableIsBounded(t *testing.T) {
	table := newTable(listing("own", 1))
	for i := range 2 * maxResolvers {
		if err := table.register(hubNamed(fmt.Sprint(i))); errors.Is(err, fault.Full) != (i >= maxZoneHubs) {
			t.Fatalf("hub %d: %v", i, err)
		}
		if !table.merge(listing(fmt.Sprint(i), 1)) || len(table.listings) > maxResolvers {
			t.Fatalf("listing %d: the table has %d", i, len(table.listings))
		}
	}
}

func TestARevocationOutlastsALaggingHubAndARestart(t *testing.T) {
	path, hub := filepath.Join(t.TempDir(), rosterFile), &proto.Identity{Name: "hub", Key: []byte("key"), Revision: 1}
	for _, said := range []*proto.Identity{{Name: "hub", Key: hub.Key, Revision: 2, Revoked: true}, hub} {
		r, err := loadRoster(path)
		if err == nil {
			err = r.update(&proto.Roster{Identities: []*proto.Identity{said}})
		}
		if err != nil {
			t.Fatal(err)
		}
		if r.check(hub) == nil || r.check(&proto.Identity{Name: "newer"}) != nil {
			t.Errorf("after %v, the roster is %v", said, r.known)
		}
	}
}

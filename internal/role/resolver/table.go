package resolver

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/baton/baton/internal/base/bell"
	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/link/srv"
)

const (
	maxResolvers = 256
	maxZoneHubs  = 32 // so that a listing always fits in one gossip packet
	// keptTrips round trips are kept for each resolver. The shortest counts, since delay only ever adds.
	keptTrips = 8
)

// table is every resolver's listing. Another's hubs count only while gossip finds that resolver alive.
// A listing is never changed in place, so it can be shared.
type table struct {
	address    string
	ownChanged bell.Bell

	mu       sync.Mutex
	listings map[string]*proto.Listing  // by resolver's address, this one's too
	alive    map[string][]time.Duration // by resolver's address, with its latest round trips
}

func newTable(own *proto.Listing) *table {
	return &table{
		address: own.Address, listings: map[string]*proto.Listing{own.Address: own}, alive: map[string][]time.Duration{own.Address: nil},
	}
}

// register lists a hub, in place of any with the same name.
func (t *table) register(hub *proto.Listing_Hub) error {
	if err := srv.CheckAddress(hub.Address); err != nil {
		return err
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	own := t.listings[t.address]
	others := slices.DeleteFunc(slices.Clone(own.Hubs), func(h *proto.Listing_Hub) bool { return h.Name == hub.Name })
	if len(others) == maxZoneHubs {
		return fault.Full.Errorf("%d hubs are registered with this resolver, which is the limit; use another", maxZoneHubs)
	}
	t.publish(own.Version, append(others, hub))
	return nil
}

// drop reverses register, unless the hub has registered again since.
func (t *table) drop(hub *proto.Listing_Hub) {
	t.mu.Lock()
	defer t.mu.Unlock()
	own := t.listings[t.address]
	if i := slices.Index(own.Hubs, hub); i >= 0 {
		t.publish(own.Version, slices.Concat(own.Hubs[:i], own.Hubs[i+1:]))
	}
}

// publish replaces this resolver's listing with one of a version above after. The mutex is held.
func (t *table) publish(after uint64, hubs []*proto.Listing_Hub) {
	own := t.listings[t.address]
	t.listings[t.address] = &proto.Listing{Resolver: own.Resolver, Address: own.Address, Zone: own.Zone, Version: after + 1, Hubs: hubs}
	t.ownChanged.Ring()
}

func (t *table) own() *proto.Listing {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.listings[t.address]
}

// merge takes a listing from gossip, and reports whether it was news to pass on.
func (t *table) merge(l *proto.Listing) bool {
	malformed := func(h *proto.Listing_Hub) bool { return srv.CheckAddress(h.Address) != nil }
	if len(l.Hubs) > maxZoneHubs || slices.ContainsFunc(l.Hubs, malformed) {
		return false
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	old := t.listings[l.Address]
	if l.Address == t.address {
		if l.Version >= old.Version && !proto.Equal(l, old) { // it is from an earlier run, and must be outbid
			t.publish(l.Version, old.Hubs)
		}
		return false
	}
	noRoom := func() bool { return old == nil && len(t.listings) >= maxResolvers }
	if noRoom() {
		maps.DeleteFunc(t.listings, func(address string, _ *proto.Listing) bool { return !t.isAlive(address) })
	}
	if l.Version <= old.GetVersion() || noRoom() {
		return false
	}
	t.listings[l.Address] = l
	return true
}

func (t *table) isAlive(address string) bool {
	_, alive := t.alive[address]
	return alive
}

// setAlive notes what gossip has found of another resolver.
func (t *table) setAlive(address string, alive bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if alive {
		t.alive[address] = nil
	} else if address != t.address {
		delete(t.alive, address)
	}
}

func (t *table) measured(address string, trip time.Duration) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if trips, alive := t.alive[address]; alive {
		trips = append(trips, trip)
		t.alive[address] = trips[max(0, len(trips)-keptTrips):]
	}
}

// live returns the listings of the resolvers that are alive, by address.
func (t *table) live() (listings []*proto.Listing) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, address := range slices.Sorted(maps.Keys(t.alive)) {
		if l := t.listings[address]; l != nil {
			listings = append(listings, l)
		}
	}
	return listings
}

// digest is the same at two resolvers if they have nothing to tell each other.
func (t *table) digest() []byte {
	sum := sha256.New()
	for _, l := range t.live() {
		fmt.Fprintln(sum, l.Address, l.Version)
	}
	return sum.Sum(nil)[:8]
}

// distances returns the shortest round trip to each zone. This one's is the least, and one not yet measured is far.
func (t *table) distances(listings []*proto.Listing) map[string]time.Duration {
	t.mu.Lock()
	defer t.mu.Unlock()
	zones := map[string]time.Duration{t.listings[t.address].Zone: -1}
	for _, l := range listings {
		if _, seen := zones[l.Zone]; !seen {
			zones[l.Zone] = math.MaxInt64
		}
		for _, trip := range t.alive[l.Address] {
			zones[l.Zone] = min(zones[l.Zone], trip)
		}
	}
	return zones
}

// hubs returns the live hubs, nearest zone first. One that is in several listings counts where it is nearest.
func (t *table) hubs() []srv.Hub {
	listings := t.live()
	distance := t.distances(listings)
	zones := slices.SortedFunc(maps.Keys(distance), func(a, b string) int {
		return cmp.Or(cmp.Compare(distance[a], distance[b]), strings.Compare(a, b))
	})
	nearest := map[string]srv.Hub{}
	for _, l := range listings {
		priority := uint16(slices.Index(zones, l.Zone))
		for _, h := range l.Hubs {
			if old, seen := nearest[h.Name]; !seen || priority < old.Priority {
				nearest[h.Name] = srv.Hub{Name: h.Name, Zone: l.Zone, Address: h.Address, Priority: priority}
			}
		}
	}
	return slices.SortedFunc(maps.Values(nearest), func(a, b srv.Hub) int {
		return cmp.Or(cmp.Compare(a.Priority, b.Priority), strings.Compare(a.Name, b.Name))
	})
}

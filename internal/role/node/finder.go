package node

import (
	"context"
	"errors"
	"maps"
	"net"
	"net/netip"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/link/srv"
	"github.com/baton/baton/internal/link/wire"
)

const (
	// maxHubs bounds the addresses that are taken from one answer, and those that are saved.
	maxHubs = 32
	// lookupPatience is how long DNS may take. A node that has an earlier answer to fall back on waits only
	// for quickPatience, since its clients' leases are running out meanwhile.
	lookupPatience = 3 * time.Second
	quickPatience  = 500 * time.Millisecond
	// grudge is how long a failure counts against a hub that a resolver still lists.
	grudge = 15 * time.Second
)

// Finder decides which addresses a node dials to reach a hub, and in what order.
type Finder struct {
	given, resolvers []string
	ask              func(ctx context.Context, resolver string) ([]string, error)
	lookUp           func(ctx context.Context, host string) ([]string, error)

	mu     sync.Mutex
	saved  []string            // hubs that a resolver listed and that passed the pin, latest first
	hosts  map[string][]string // the last answer for each name in given
	failed map[string]time.Time
}

func newFinder(given, resolvers []string) *Finder {
	return &Finder{
		given: given, resolvers: resolvers, ask: srv.Ask, lookUp: net.DefaultResolver.LookupHost,
		hosts: map[string][]string{}, failed: map[string]time.Time{},
	}
}

// Try is wire.First over the hubs: those that a resolver lists, then the given ones, then the saved ones.
// Those that have failed go last, the latest at the very end, so that each has its turn.
func (f *Finder) Try(ctx context.Context, kind string, try func(address string) error) error {
	hubs, given, err := f.find(ctx)
	if err != nil {
		return err
	}
	return wire.First(ctx, kind, hubs, func(address string) error {
		err := try(address)
		if err != nil {
			f.Failed(address)
		}
		if errors.Is(err, fault.WrongCluster) && !slices.Contains(given, address) {
			return fault.Unavailable.Errorf("%s", err.Error()) // a forged or stale answer must not stop the node
		}
		return err
	})
}

// Failed notes that the link to a hub has ended.
func (f *Finder) Failed(address string) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.failed[address] = time.Now()
}

// find returns the addresses to try, in order, and which of them the operator gave.
func (f *Finder) find(ctx context.Context) (hubs, given []string, err error) {
	var lookups sync.WaitGroup
	for _, address := range f.given {
		lookups.Go(func() { f.resolve(ctx, address) })
	}
	patience := lookupPatience
	if len(f.known()) > 0 {
		patience = quickPatience
	}
	listed, err := f.listed(ctx, patience)
	lookups.Wait()

	f.mu.Lock()
	defer f.mu.Unlock()
	for _, address := range f.given {
		if ips := f.hosts[address]; len(ips) > 0 {
			given = append(given, ips...)
		} else {
			given = append(given, address)
		}
	}
	hubs = distinct(listed, given, f.saved)
	if len(hubs) == 0 {
		return nil, nil, err
	}
	maps.DeleteFunc(f.failed, func(address string, when time.Time) bool {
		forgiven := slices.Contains(listed, address) && time.Since(when) > grudge
		return forgiven || !slices.Contains(hubs, address)
	})
	// A hub that has not failed has the zero time, so those stay first, in their order.
	slices.SortStableFunc(hubs, func(a, b string) int { return f.failed[a].Compare(f.failed[b]) })
	return hubs, given, nil
}

// resolve notes each address of a host name. The dialer would try them all too, but always from the first,
// so a node could never leave a hub that answers and does no work.
func (f *Finder) resolve(ctx context.Context, address string) {
	host, port, _ := net.SplitHostPort(address) // on failure there is no host, and the dialer will say why
	if _, err := netip.ParseAddr(host); err == nil || host == "" {
		return
	}
	patience := lookupPatience
	f.mu.Lock()
	if len(f.hosts[address]) > 0 {
		patience = quickPatience
	}
	f.mu.Unlock()
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	ips, err := f.lookUp(ctx, host)
	if err != nil {
		return
	}
	var addresses []string
	for _, ip := range ips[:min(len(ips), maxHubs)] {
		addresses = append(addresses, net.JoinHostPort(ip, port))
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	f.hosts[address] = addresses
}

// listed returns the answer of the first resolver that lists any hub.
func (f *Finder) listed(ctx context.Context, patience time.Duration) ([]string, error) {
	var reasons []string
	for _, resolver := range f.resolvers {
		ctx, cancel := context.WithTimeout(ctx, patience)
		hubs, err := f.ask(ctx, resolver)
		cancel()
		if err == nil {
			return hubs[:min(len(hubs), maxHubs)], nil
		}
		reasons = append(reasons, err.Error())
	}
	if len(reasons) == 0 {
		return nil, nil
	}
	return nil, fault.Unavailable.Errorf("no hub is known: %s; check that it is running, and that the hubs have --resolver", strings.Join(reasons, ", and "))
}

func (f *Finder) known() []string {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.saved
}

// distinct joins lists, and keeps the first of each address.
func distinct(lists ...[]string) (all []string) {
	for _, address := range slices.Concat(lists...) {
		if !slices.Contains(all, address) {
			all = append(all, address)
		}
	}
	return all
}

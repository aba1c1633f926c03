package session

import (
	"context"
	"slices"
	"sync"

	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/link/login"
	"github.com/baton/baton/internal/link/wire"
	"github.com/baton/baton/internal/rules/identity"
	"github.com/baton/baton/internal/rules/place"
)

// Dialer is a way to open links. It must be safe for concurrent use.
// A link is for the locks of one log, which is named by its site.
type Dialer interface {
	// DialAny opens a link to some station. Failed is the address of the link that has just ended, or "".
	// If it fails with fault.Unidentified, the session ends and releases nothing. After any other error it is called again.
	DialAny(ctx context.Context, site, failed string) (*login.Link, error)
	// Dial opens a link to the station at an address.
	Dial(ctx context.Context, site, address string) (*login.Link, error)
	// Learn takes the word of the station at an address on where the others of its site are.
	Learn(address string, siblings []string)
}

// Inside is a Dialer for a session that runs in its station's own process. Each call returns a new link to that station.
type Inside func(site string) (*login.Link, error)

// DialAny implements Dialer.
func (open Inside) DialAny(_ context.Context, site, _ string) (*login.Link, error) { return open(site) }

// Dial implements Dialer. It always fails.
func (Inside) Dial(_ context.Context, _, address string) (*login.Link, error) {
	return nil, fault.Invalid.Errorf("a client within a station cannot go to %s", address)
}

// Learn implements Dialer. It does nothing.
func (Inside) Learn(string, []string) {}

// Stations is a Dialer that logs in over the network.
type Stations struct {
	creds     *identity.Creds
	credsPath string

	mu        sync.Mutex
	addresses []string            // is only ever appended to
	siblings  map[string][]string // by a station's address, those of the others at its site
}

// NewStations returns a Dialer that tries addresses in order. The path of the credentials is for its errors.
func NewStations(addresses []string, creds *identity.Creds, credsPath string) *Stations {
	return &Stations{creds: creds, credsPath: credsPath, addresses: slices.Clone(addresses), siblings: map[string][]string{}}
}

// Learn implements Dialer.
func (s *Stations) Learn(address string, siblings []string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.siblings[address] = siblings
}

// DialAny implements Dialer. It starts with the others at the site of the station that has failed, which may be cut off
// from all else. It goes on with the station after that one, and so tries that one last.
func (s *Stations) DialAny(ctx context.Context, site, failed string) (link *login.Link, err error) {
	s.mu.Lock()
	next := slices.Index(s.addresses, failed) + 1
	addresses := slices.Clone(s.siblings[failed])
	for _, address := range slices.Concat(s.addresses[next:], s.addresses[:next]) {
		if !slices.Contains(addresses, address) {
			addresses = append(addresses, address)
		}
	}
	s.mu.Unlock()
	err = wire.First(ctx, "station", addresses, func(address string) (err error) {
		link, err = s.Dial(ctx, site, address)
		return err
	})
	return link, err
}

// Dial implements Dialer. A station that takes the client becomes one of those that DialAny tries.
func (s *Stations) Dial(ctx context.Context, site, address string) (*login.Link, error) {
	link, err := login.DialSite(ctx, address, s.creds, site)
	if err != nil {
		return nil, err
	}
	if site != place.Hubs && link.Places == nil { // it would take the locks to the hubs
		link.Close()
		return nil, fault.Denied.Errorf("the station %s is too old to reach names that are placed at a site; upgrade it", link.Station)
	}
	if role := link.Identity.Role; identity.IsNode(role) {
		link.Close()
		return nil, fault.Denied.Errorf("%s holds the credentials of a %s; a client needs a user's or an admin's", s.credsPath, identity.RoleName(role))
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if !slices.Contains(s.addresses, address) {
		s.addresses = append(s.addresses, address)
	}
	return link, nil
}

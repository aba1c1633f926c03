package station

import (
	"sync"

	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/link/wire"
)

const (
	// MaxUserLinks bounds the links of one identity to one station, unless it is an admin.
	MaxUserLinks = 1024
	// userRelayBytes is one identity's part of relayBytes.
	userRelayBytes = relayBytes / 8
)

// account is what the links of one identity use of a station, so that a flood from it leaves room for the others.
// Each link of an admin has an account to itself.
type account struct {
	wire.Quota
	links int // guarded by the accounts' mutex
	// opening holds a token for each read that is asking the hubs where it starts.
	opening chan struct{}
}

func newAccount() *account { return &account{opening: make(chan struct{}, maxClientCalls)} }

type accounts struct {
	mu     sync.Mutex
	byName map[string]*account
}

// open puts a caller's link on its identity's account, until leave is called.
func (all *accounts) open(c *caller) (leave func(), err error) {
	id := c.identity()
	if id.Role == proto.Role_ROLE_ADMIN {
		c.Join(&c.account.Quota)
		return func() {}, nil
	}
	all.mu.Lock()
	defer all.mu.Unlock()
	if all.byName == nil {
		all.byName = map[string]*account{}
	}
	if a := all.byName[id.Name]; a != nil {
		c.account = a
	}
	if c.account.links >= MaxUserLinks {
		return nil, fault.Full.Errorf("%s has %d connections to this station, which is the limit; close some, or give each device an identity of its own",
			id.Name, MaxUserLinks)
	}
	all.byName[id.Name] = c.account
	c.account.links++
	c.Join(&c.account.Quota)
	return func() {
		all.mu.Lock()
		defer all.mu.Unlock()
		c.account.links--
		if c.account.links == 0 {
			delete(all.byName, id.Name)
		}
	}, nil
}

// room returns fault.Full while the station's disk is too full for it to take on more.
func (s *Station) room() error {
	if err := s.DB.Room(); err != nil {
		return fault.Full.Errorf("at the station %s, %w", s.Self.Name, err)
	}
	return nil
}

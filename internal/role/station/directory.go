package station

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/baton/baton/internal/base/kv"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/disk/store"
	"github.com/baton/baton/internal/link/wire"
	"github.com/baton/baton/internal/rules/identity"
)

// directory is the station's copy of the identities. It is on disk, so that clients can log in while the site is cut off.
type directory struct {
	station *Station

	mu      sync.Mutex
	callers map[string]map[*caller]struct{}
}

// caller is a client or worker that has proved who it is.
type caller struct {
	*wire.Peer
	id      atomic.Pointer[proto.Identity]
	account *account
	// bearer is the public half of the bearer key that it showed, if it did not log in.
	bearer []byte
}

// become takes a change of the caller's identity, and ends its link if its key no longer counts.
func (c *caller) become(id *proto.Identity) {
	err := identity.Current(id, id.Name, c.identity().Key)
	if err == nil && c.bearer != nil {
		name := id.Name
		if id, err = identity.Through(id, c.bearer, time.Now().UnixNano()); err != nil {
			id = &proto.Identity{Name: name, Revoked: true}
		}
	}
	if err != nil {
		c.Fail(err)
	}
	c.id.Store(id)
}

// identity returns who is calling, with the latest rights that the station has heard of.
func (c *caller) identity() *proto.Identity { return c.id.Load() }

func (d *directory) revision() (revision uint64, err error) {
	err = d.station.DB.Local().View(func(r kv.Reader) error {
		revision = identity.Revision(r)
		return nil
	})
	return revision, err
}

// find returns the station's copy of an identity, or nil.
func (d *directory) find(name string) (id *proto.Identity, err error) {
	err = d.station.DB.Local().View(func(r kv.Reader) error {
		id = identity.Find(r, name)
		return nil
	})
	return id, err
}

// update stores identities, and ends the links of keys that no longer count.
// Complete says that they are all the changes since the last complete update.
func (d *directory) update(changed []*proto.Identity, complete bool) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.station.DB.Local().Update(store.Sync, func(tx kv.Txn) error {
		for _, id := range changed {
			if complete {
				identity.SetRevision(tx, id.Revision)
			}
			if !identity.Mirror(tx, id) {
				continue
			}
			for c := range d.callers[id.Name] {
				c.become(id)
			}
		}
		return nil
	})
}

// admit returns the caller on a link, if proves accepts the named identity's key. Call leave when the link has ended.
// If the copy does not admit the caller it may be behind, so the hubs have the last word.
func (d *directory) admit(ctx context.Context, peer *wire.Peer, name string, proves func(key []byte) bool) (*caller, error) {
	c, err := d.enter(peer, name, proves)
	if err == nil {
		return c, nil
	}
	if err := d.refresh(ctx, name); err != nil {
		return nil, err
	}
	return d.enter(peer, name, proves)
}

// refresh brings the copy of one identity up to date.
func (d *directory) refresh(ctx context.Context, name string) error {
	ask := &proto.IdentityFrame{Body: &proto.IdentityFrame_LookUp{LookUp: name}}
	reply, err := d.station.askHubs(ctx, &d.station.uplink.control, ask.Frame())
	if id := reply.GetIdentity().GetIdentity(); id != nil {
		return d.update([]*proto.Identity{id}, false)
	}
	return err
}

func (d *directory) enter(peer *wire.Peer, name string, proves func(key []byte) bool) (*caller, error) {
	id, err := d.find(name)
	if err != nil {
		return nil, err
	}
	var key []byte
	if proves(id.GetKey()) {
		key = id.GetKey()
	}

	d.mu.Lock()
	defer d.mu.Unlock()
	if id, err = d.find(name); err != nil { // again, now that no update can pass unseen
		return nil, err
	}
	if err := identity.Current(id, name, key); err != nil {
		return nil, err
	}
	c := &caller{Peer: peer, account: newAccount()}
	d.add(c, id)
	return c, nil
}

// add has a caller follow the changes of its identity. The mutex is held.
func (d *directory) add(c *caller, id *proto.Identity) {
	name := id.Name
	c.id.Store(id)
	if d.callers == nil {
		d.callers = map[string]map[*caller]struct{}{}
	}
	if d.callers[name] == nil {
		d.callers[name] = map[*caller]struct{}{}
	}
	d.callers[name][c] = struct{}{}
}

func (d *directory) leave(c *caller) {
	d.mu.Lock()
	defer d.mu.Unlock()
	name := c.identity().Name
	if delete(d.callers[name], c); len(d.callers[name]) == 0 {
		delete(d.callers, name)
	}
}

package station

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/baton/baton/internal/base/bell"
	"github.com/baton/baton/internal/base/kv"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/link/wire"
	"github.com/baton/baton/internal/role/node"
	"github.com/baton/baton/internal/rules/identity"
)

// directory is the station's mirror of the identities. It is on disk, so that clients can log in while the site is cut off.
// The hubs push each change to it, and it asks them about a caller whom it would turn away.
type directory struct {
	station *Station
	mirror  *node.Mirror[*caller]
	// followed rings when the hubs have pushed a change.
	followed *bell.Bell
}

func newDirectory(s *Station) directory {
	return directory{station: s, mirror: node.NewMirror(s.DB.Local(), (*caller).become), followed: new(bell.Bell)}
}

// caller is a client or worker that has proved who it is.
type caller struct {
	*wire.Peer
	id      atomic.Pointer[proto.Identity]
	account *account
	// bearer is the public half of the bearer key that it showed, if it did not log in.
	bearer []byte
	// site names the log that its locks are at. With routes, it follows the table of placements.
	site   string
	routes bool
	// locks is the locks' part of its link, if it has one.
	locks atomic.Pointer[lockClient]
}

// become takes a change of the caller's identity, and ends its link if its key no longer counts.
func (c *caller) become(id *proto.Identity) {
	err := identity.Current(id, id.Name, c.identity().Key)
	if err == nil && c.bearer != nil {
		name := id.Name
		id, err = identity.Through(id, c.bearer, time.Now().UnixNano())
		if err != nil { // calls that are under way must find no rights
			id = &proto.Identity{Name: name, Revoked: true}
		}
	}
	if err != nil {
		c.Fail(err)
	}
	c.id.Store(id)
	if locks := c.locks.Load(); locks != nil && err == nil {
		locks.rightsChanged()
	}
}

// identity returns who is calling, with the latest rights that the station has heard of.
func (c *caller) identity() *proto.Identity { return c.id.Load() }

// revision returns the revision up to which the station has every change.
func (d *directory) revision() (revision uint64, err error) {
	err = d.station.DB.Local().View(func(r kv.Reader) error {
		revision = identity.Revision(r)
		return nil
	})
	return revision, err
}

// await waits until the station has every change up to a revision.
func (d *directory) await(ctx context.Context, wanted uint64) error {
	for {
		followed := d.followed.Next()
		revision, err := d.revision()
		if err != nil || revision >= wanted {
			return err
		}
		if !bell.Wait(ctx, followed) {
			return context.Cause(ctx)
		}
	}
}

// find returns the station's copy of an identity, or nil.
func (d *directory) find(name string) (*proto.Identity, error) { return d.mirror.Find(name) }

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
	reply, err := d.station.askHubs(ctx, &d.station.hubs.control, ask.Frame())
	if id := reply.GetIdentity().GetIdentity(); id != nil {
		news := &proto.IdentityFrame_Directory{Identities: []*proto.Identity{id}}
		return d.station.places.learn(news, func() error { return d.mirror.Take(news.Identities, false) })
	}
	return err
}

// enter is admit by the station's copy alone.
func (d *directory) enter(peer *wire.Peer, name string, proves func(key []byte) bool) (*caller, error) {
	// Checking a signature is slow, so it is done before the mirror is locked.
	id, err := d.find(name)
	if err != nil {
		return nil, err
	}
	var proven []byte
	if proves(id.GetKey()) {
		proven = id.GetKey()
	}
	return d.mirror.Admit(name, func(id *proto.Identity) (*caller, error) {
		if err := identity.Current(id, name, proven); err != nil { // the key may have changed meanwhile
			return nil, err
		}
		c := &caller{Peer: peer, account: newAccount()}
		c.id.Store(id)
		return c, nil
	})
}

func (d *directory) leave(c *caller) { d.mirror.Leave(c.identity().Name, c) }

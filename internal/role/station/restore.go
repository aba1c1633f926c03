package station

import (
	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/kv"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/link/wire"
	"github.com/baton/baton/internal/role/node"
	"github.com/baton/baton/internal/rules/identity"
)

// answer carries out a hub's request.
func (d *directory) answer(f *proto.IdentityFrame) (*proto.Frame, error) {
	switch body := f.Body.(type) {
	case *proto.IdentityFrame_Directory_:
		defer d.followed.Ring()
		return nil, d.station.places.learn(body.Directory, func() error { return d.follow(body.Directory) })
	case *proto.IdentityFrame_CopiesAfter:
		page := new(proto.IdentityFrame_Directory)
		err := d.station.DB.Local().View(func(r kv.Reader) error {
			page.Identities = identity.Since(r, body.CopiesAfter, identity.PageSize)
			return nil
		})
		return (&proto.IdentityFrame{Body: &proto.IdentityFrame_Directory_{Directory: page}}).Frame(), err
	default:
		return nil, wire.Unexpected()
	}
}

// follow takes the next page of the hubs' directory, and shuts out the identities that a restore has undone.
func (d *directory) follow(page *proto.IdentityFrame_Directory) error {
	if page.Epoch == 0 {
		return d.mirror.Take(page.Identities, true)
	}
	return d.mirror.TakeRestored(page.Identities, page.Epoch, func(c *caller, name string) {
		c.Fail(fault.Unidentified.Errorf("the cluster was restored from a backup that lacks %s; ask an admin for a new token", name))
	})
}

// currentHub refuses a hub that the station knows to be revoked. Its certificate is still good, and the hubs from
// before a restore would work as a second cluster if enough of them came back.
func (s *Station) currentHub(server *proto.Identity) error {
	id, err := s.directory.find(server.Name)
	if err != nil {
		return err
	}
	if id.GetRevoked() {
		return fault.Unavailable.Errorf("the hub %s is no longer in the cluster; stop it, and take it out of --join", server.Name)
	}
	return node.AnyHub(server)
}

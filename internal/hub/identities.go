package hub

import (
	"context"
	"time"

	"github.com/baton/baton/internal/bell"
	"github.com/baton/baton/internal/consensus"
	"github.com/baton/baton/internal/fault"
	"github.com/baton/baton/internal/identity"
	"github.com/baton/baton/internal/kv"
	"github.com/baton/baton/internal/proto"
	"github.com/baton/baton/internal/wire"
)

// directoryPage identities fit in a frame even if each has as many rights as it may.
const directoryPage = 16

func (h *hub) handleIdentity(link *stationLink, f *proto.Frame) {
	if follow, ok := f.GetIdentity().Body.(*proto.IdentityFrame_Follow); ok {
		link.Go(func(ctx context.Context) { link.Fail(h.sendDirectory(ctx, link, follow.Follow)) })
		return
	}
	link.Answer(f, func(ctx context.Context) (*proto.Frame, error) {
		var (
			id  *proto.Identity
			err error
		)
		switch body := f.GetIdentity().Body.(type) {
		case *proto.IdentityFrame_LookUp:
			err = h.read(ctx, func(r kv.Reader) error {
				id = identity.Find(r, body.LookUp)
				return identity.Current(id, body.LookUp, id.GetKey())
			})
		case *proto.IdentityFrame_Enrol:
			id, err = h.enrol(ctx, body.Enrol)
		case *proto.IdentityFrame_Certify_:
			return h.certifyNode(ctx, body.Certify)
		default:
			err = wire.Unexpected()
		}
		return (&proto.IdentityFrame{Body: &proto.IdentityFrame_Identity{Identity: id}}).Frame(), err
	})
}

// sendDirectory keeps a station's copy of the identities current, until it fails or ctx ends.
func (h *hub) sendDirectory(ctx context.Context, link *stationLink, revision uint64) error {
	for {
		changed := h.identitiesChanged.Next()
		page := new(proto.IdentityFrame_Directory)
		err := h.db.State().View(func(r kv.Reader) error {
			page.Identities = identity.Since(r, revision, directoryPage)
			page.Epoch = identity.EpochAfter(r, page.Identities)
			return nil
		})
		switch {
		case err != nil:
			return err
		case len(page.Identities) > 0:
			// A call, so that only one page at a time can stand between a station and its renewals.
			if _, err := link.Call(ctx, (&proto.IdentityFrame{Body: &proto.IdentityFrame_Directory_{Directory: page}}).Frame()); err != nil {
				return err
			}
			revision = page.Identities[len(page.Identities)-1].Revision
		case !bell.Wait(ctx, changed):
			return context.Cause(ctx)
		}
	}
}

// enrol checks a token before it proposes, so that a stranger cannot write to the log.
func (h *hub) enrol(ctx context.Context, e *proto.Enrol) (*proto.Identity, error) {
	err := h.read(ctx, func(r kv.Reader) error {
		_, err := identity.CheckEnrol(r, 0, h.self.Pin, e) // the log's time decides whether it has expired
		return err
	})
	if err != nil {
		return nil, err
	}
	result, err := h.propose(ctx, consensus.Urgent, &proto.Command{Body: &proto.Command_Enrol{Enrol: e}})
	id, _ := result.(*proto.Identity)
	return id, err
}

// certifyNode can safely answer anyone: the certificate is for the key on record, and is useless without it.
func (h *hub) certifyNode(ctx context.Context, ask *proto.IdentityFrame_Certify) (*proto.Frame, error) {
	if err := h.read(ctx, func(kv.Reader) error { return nil }); err != nil {
		return nil, err
	}
	chain, err := h.certify(ask.Name, ask.Hosts)
	return (&proto.IdentityFrame{Body: &proto.IdentityFrame_Certificate{Certificate: chain}}).Frame(), err
}

func (h *hub) certify(name string, hosts []string) (chain []byte, err error) {
	err = h.db.State().View(func(r kv.Reader) error {
		id := identity.Find(r, name)
		if id == nil {
			return fault.NotFound.Errorf("this hub knows no identity named %q", name)
		}
		chain, err = identity.Issue(identity.LoadAuthority(r), id, hosts, time.Now())
		return err
	})
	return chain, err
}

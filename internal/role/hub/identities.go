package hub

import (
	"context"
	"errors"
	"time"

	"github.com/baton/baton/internal/base/bell"
	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/kv"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/link/wire"
	"github.com/baton/baton/internal/log/consensus"
	"github.com/baton/baton/internal/rules/identity"
	"github.com/baton/baton/internal/rules/place"
)

const directoryPage = identity.PageSize

func (h *hub) handleIdentity(link *stationLink, f *proto.Frame) {
	if follow, ok := f.GetIdentity().Body.(*proto.IdentityFrame_Follow); ok {
		link.Go(func(ctx context.Context) {
			err := h.upholdCopies(ctx, link, follow.Follow)
			if err == nil {
				link.upheld.Do(func() { close(link.mayOverwrite) })
				err = h.sendDirectory(ctx, link, follow.Follow)
			}
			link.Fail(err)
		})
		return
	}
	link.Answer(f, func(ctx context.Context) (*proto.Frame, error) {
		var (
			id  *proto.Identity
			err error
		)
		switch body := f.GetIdentity().Body.(type) {
		case *proto.IdentityFrame_LookUp:
			id, err = h.lookUp(ctx, link, body.LookUp)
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

// lookUp returns an identity that may connect, for a station to store.
func (h *hub) lookUp(ctx context.Context, link *stationLink, name string) (id *proto.Identity, err error) {
	if !bell.Wait(ctx, link.mayOverwrite) {
		return nil, context.Cause(ctx)
	}
	err = h.replica.Read(ctx, func(r kv.Reader) error {
		id = identity.Find(r, name)
		if err := identity.Current(id, name, id.GetKey()); err != nil {
			return err
		}
		identity.Prove(r, id)
		return nil
	})
	return id, err
}

// upholdCopies learns what a station, whose copy is whole up to a revision, saw after the backup that the cluster was
// restored from. That comes before the station is sent any identity, which would overwrite what it knows.
func (h *hub) upholdCopies(ctx context.Context, link *stationLink, revision uint64) error {
	var after, epoch uint64
	err := h.replica.View(func(r kv.Reader) error {
		after, epoch = identity.LostSince(r, revision)
		return nil
	})
	if err != nil {
		return err
	}
	for after < epoch {
		reply, err := link.Call(ctx, (&proto.IdentityFrame{Body: &proto.IdentityFrame_CopiesAfter{CopiesAfter: after}}).Frame())
		if errors.Is(err, fault.Protocol) {
			h.Log.Warn("a station is too old to say which identities were revoked after the backup", "station", link.name)
			return nil
		}
		copies := reply.GetIdentity().GetDirectory().GetIdentities()
		if err != nil || len(copies) == 0 {
			return err
		}
		if err := h.uphold(ctx, link.name, copies); err != nil {
			return err
		}
		after = max(after+1, copies[len(copies)-1].Revision)
	}
	return nil
}

// uphold proposes those of a station's copies that take something away.
func (h *hub) uphold(ctx context.Context, station string, copies []*proto.Identity) error {
	news := new(proto.IdentityFrame_Directory)
	err := h.replica.Read(ctx, func(r kv.Reader) error {
		for _, seen := range copies {
			if identity.IsNews(r, seen) {
				news.Identities = append(news.Identities, seen)
			}
		}
		return nil
	})
	if err != nil || len(news.Identities) == 0 {
		return err
	}
	if _, err := h.replica.Propose(ctx, consensus.Urgent, &proto.Command{Body: &proto.Command_Uphold{Uphold: news}}); err != nil {
		return err
	}
	for _, seen := range news.Identities {
		h.Log.Info("an identity was revoked, replaced or narrowed after the backup, and that holds", "identity", seen.Name, "seen_by", station)
	}
	return nil
}

// sendDirectory keeps a station's copy of the identities current, until it fails or ctx ends.
func (h *hub) sendDirectory(ctx context.Context, link *stationLink, revision uint64) error {
	for {
		changed := h.identitiesChanged.Next()
		page := new(proto.IdentityFrame_Directory)
		err := h.replica.View(func(r kv.Reader) error {
			page.Identities = identity.Since(r, revision, directoryPage)
			page.Epoch = identity.EpochAfter(r, page.Identities)
			identity.Prove(r, page.Identities...)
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
	err := h.replica.Read(ctx, func(r kv.Reader) error {
		_, err := identity.CheckEnrol(r, 0, h.self.Pin, e) // the log's time decides whether it has expired
		return err
	})
	if err != nil {
		return nil, err
	}
	result, err := h.replica.Propose(ctx, consensus.Urgent, &proto.Command{Body: &proto.Command_Enrol{Enrol: e}})
	id, _ := result.(*proto.Identity)
	return id, err
}

// certifyNode can safely answer anyone: the certificate is for the key on record, and is useless without it.
func (h *hub) certifyNode(ctx context.Context, ask *proto.IdentityFrame_Certify) (*proto.Frame, error) {
	if err := h.replica.CatchUp(ctx); err != nil {
		return nil, err
	}
	chain, err := h.certifyWeb(ask.Name, ask.Hosts, ask.WebKey)
	return (&proto.IdentityFrame{Body: &proto.IdentityFrame_Certificate{Certificate: chain}}).Frame(), err
}

// certifyWeb is certify, with a chain for the node's web key too. That key is taken on the word of the station that the
// node has logged in to, which gains nothing by lying: it can have such a chain for any host in its own name.
func (h *hub) certifyWeb(name string, hosts []string, webKey []byte) ([]byte, error) {
	chain, err := h.certify(name, hosts)
	if err != nil {
		return nil, err
	}
	err = h.shard().State().View(func(r kv.Reader) (err error) {
		chain, err = identity.IssueWeb(identity.LoadAuthority(r), chain, webKey)
		return err
	})
	return chain, err
}

func (h *hub) certify(name string, hosts []string) (chain []byte, err error) {
	// The hub certifies itself before it has a replica.
	err = h.shard().State().View(func(r kv.Reader) error {
		id := identity.Find(r, name)
		if id == nil {
			return fault.NotFound.Errorf("this hub knows no identity named %q", name)
		}
		now := time.Now()
		end := now.Add(identity.CertificateLife)
		if place.Concerns(place.Table(r), identity.SiteOf(id)) { // its clients must be able to trust it however long it is cut off
			end = identity.Never
		}
		chain, err = identity.IssueUntil(identity.LoadAuthority(r), id, hosts, now, end)
		return err
	})
	return chain, err
}

package station

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/baton/baton/internal/base/bell"
	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/base/version"
	"github.com/baton/baton/internal/link/wire"
	"github.com/baton/baton/internal/role/node"
	"github.com/baton/baton/internal/rules/identity"
)

const (
	// hubPatience is how long a client's request waits for the hubs before it fails.
	hubPatience = 10 * time.Second
	maxHubCalls = 256
)

// uplink is the pair of links to one hub. Control carries locks, identities and status; bulk carries
// groups, agents and blobs, so that they never delay a renewal. When one ends, so does the other.
type uplink struct {
	control, bulk wire.Current
	first         node.FirstLink
}

// Linked waits until the hubs have first heard from this station, or have refused it. Call it once.
func (s *Station) Linked(ctx context.Context) error {
	select {
	case err := <-s.uplink.first:
		return err
	case <-ctx.Done():
		return fault.Unavailable.Errorf("no hub has answered")
	}
}

// askHubs makes a call that is safe to repeat, on link, which is the uplink's control or bulk.
func (s *Station) askHubs(ctx context.Context, link *wire.Current, f *proto.Frame) (*proto.Frame, error) {
	silence := s.noHubs()
	ctx, cancel := context.WithTimeoutCause(ctx, hubPatience, silence)
	defer cancel()
	reply, err := link.Call(ctx, f)
	if errors.Is(err, silence) {
		err = s.hindrance.Explain(err)
	}
	return reply, err
}

func (s *Station) noHubs() error {
	return fault.Unavailable.Errorf("the station %s cannot reach a majority of the hubs; check them, and the links to them", s.Self.Name)
}

// keepLinked holds a link to some hub, and moves to the next when it fails.
func (s *Station) keepLinked(ctx context.Context) error {
	return bell.Reconnect{
		Hold: func(ctx context.Context, up func()) error {
			err := s.holdLink(ctx, up)
			if ctx.Err() == nil {
				s.uplink.first.Report(err)
			}
			return err
		},
		Warn: func(err error) { s.Log.Warn("looking for a hub", "cause", err) },
	}.Run(ctx)
}

// holdLink finds a hub, works with it until the link ends, and says why it did.
func (s *Station) holdLink(ctx context.Context, up func()) error {
	address, control, bulk, err := s.dialHub(ctx)
	if err != nil {
		return err
	}
	s.Log.Debug("linked to a hub", "hub", address)
	up()
	err = s.serveHub(ctx, wire.NewPeer(control, maxHubCalls), wire.NewPeer(bulk, maxHubCalls))
	if !s.Inside {
		s.Self.Hubs.Failed(address)
	}
	return err
}

// dialHub opens both links to the first hub that takes them.
func (s *Station) dialHub(ctx context.Context) (address string, control, bulk *wire.Conn, err error) {
	try := func(hub string) (err error) {
		address = hub
		control, err = s.Dial(ctx, hub, wire.ControlRoute)
		if err != nil {
			return err
		}
		bulk, err = s.Dial(ctx, hub, wire.BulkRoute)
		if err != nil {
			control.Close()
		}
		return err
	}
	if s.Inside {
		err = try(s.Address)
	} else {
		err = s.Self.Hubs.Try(ctx, "hub", try)
	}
	return address, control, bulk, err
}

// serveHub works with one hub until a link to it ends, and says why it did.
func (s *Station) serveHub(ctx context.Context, control, bulk *wire.Peer) error {
	defer context.AfterFunc(ctx, func() { control.Fail(s.stopping()) })()
	var receiver sync.WaitGroup
	defer receiver.Wait()
	defer control.Close()

	groups := s.groups.hubLinked(bulk)
	agents := s.agents.hubLinked(bulk)
	s.uplink.bulk.Set(bulk.Conn)
	receiver.Go(func() {
		err := bulk.Serve(func(f *proto.Frame) {
			switch {
			case f.GetGroup() != nil:
				groups.Handle(f)
			case f.GetConsole() != nil:
				s.answerSurvey(bulk, f)
			case f.GetIdentity().GetHandOver() != nil:
				s.answerHandOver(bulk, f)
			default:
				agents.Handle(f)
			}
		})
		control.Fail(err)
		groups.Close()
		agents.Close()
		bulk.Close()
	})

	s.uplink.control.Set(control.Conn)
	feed := s.locks.hubLinked(control)
	defer feed.Close()
	control.Go(func(ctx context.Context) { control.Fail(s.introduce(ctx, control)) })
	err := control.Serve(func(f *proto.Frame) {
		switch {
		case f.GetFeed() != nil, f.GetLockQuery() != nil:
			feed.Handle(f)
		case f.GetIdentity() != nil:
			reply, err := s.directory.answer(f.GetIdentity())
			control.Reply(f, reply, err)
		default:
			control.Reply(f, nil, wire.Unexpected())
		}
	})
	bulk.Fail(err)
	return err
}

// introduce asks a hub for the identities that this station lacks, and tells it of the station.
// It then keeps the hub told of the workers here, until that fails or ctx ends.
func (s *Station) introduce(ctx context.Context, control *wire.Peer) error {
	revision, err := s.directory.revision()
	if err != nil {
		return err
	}
	control.Send((&proto.IdentityFrame{Body: &proto.IdentityFrame_Follow{Follow: revision}}).Frame())
	role, _ := identity.ParseRole(s.Self.Role) // the hub goes by its own records
	err = announce(ctx, control, &proto.Node{Name: s.Self.Name, Role: role, Address: s.Address, Version: version.String()})
	if err != nil {
		return err
	}
	// The station counts as linked only once it can serve locks.
	if !bell.Wait(ctx, s.locks.started) {
		return context.Cause(ctx)
	}
	s.uplink.first.Report(nil)
	return s.workers.announce(ctx, control)
}

func announce(ctx context.Context, control *wire.Peer, n *proto.Node) error {
	_, err := control.Call(ctx, (&proto.ClusterFrame{Body: &proto.ClusterFrame_Announce{Announce: n}}).Frame())
	return err
}

func (s *Station) stopping() error {
	return fault.Unavailable.Errorf("the station %s is stopping", s.Self.Name)
}

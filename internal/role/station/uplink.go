package station

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/baton/baton/internal/base/bell"
	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/base/version"
	"github.com/baton/baton/internal/link/wire"
	"github.com/baton/baton/internal/role/node"
	"github.com/baton/baton/internal/rules/identity"
	"github.com/baton/baton/internal/rules/ruleset"
)

const (
	// hubPatience is how long a client's request waits for the hubs before it fails.
	hubPatience = 10 * time.Second
	maxHubCalls = 256
)

// uplink is the pair of links to one hub, which are the lines of the hubs' wing. Control carries locks, identities
// and status; bulk carries groups, agents, blobs and copies, so that they never delay a renewal. When one ends, so does the other.
type uplink struct {
	first   node.FirstLink
	address atomic.Pointer[string] // of that hub
	// lost says that the last pair has ended, or could not be opened, and that there is no other yet.
	lost atomic.Bool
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

// askHubs makes a call that is safe to repeat, on the hubs' control or bulk line.
func (s *Station) askHubs(ctx context.Context, on *line, f *proto.Frame) (*proto.Frame, error) {
	return s.hubs.ask(ctx, on, f)
}

// dialTunnel opens a further link to the station's hub, for either half of a tunnel.
func (s *Station) dialTunnel(ctx context.Context) (*wire.Conn, error) {
	address := s.uplink.address.Load()
	if address == nil || s.uplink.lost.Load() {
		return nil, s.hubs.silence()
	}
	return s.Dial(ctx, *address, wire.TunnelRoute)
}

// keepLinked holds a link to some hub, and moves to the next when it fails.
func (s *Station) keepLinked(ctx context.Context) error {
	return bell.Reconnect{
		Hold: func(ctx context.Context, up func()) error {
			err := s.holdLink(ctx, up)
			s.uplink.lost.Store(true)
			s.hubs.control.failed.Ring()
			s.hubs.bulk.failed.Ring()
			if ctx.Err() == nil {
				s.places.refused(ctx, err)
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
	s.uplink.address.Store(&address)
	s.uplink.lost.Store(false)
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

	placements := &briefed{places: s.places, control: control, bulk: bulk}
	groups := s.hubs.groupsLinked(bulk)
	agents := s.agents.hubLinked(bulk)
	s.hubs.bulk.Set(bulk.Conn)
	receiver.Go(func() {
		err := bulk.Serve(func(f *proto.Frame) {
			switch {
			case f.GetGroup() != nil:
				groups.Handle(f)
			case f.GetPlace() != nil:
				placements.handleBulk(f)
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

	s.hubs.control.Set(control.Conn)
	feed := s.hubs.locks.hubLinked(control)
	defer feed.Close()
	control.Go(func(ctx context.Context) { control.Fail(s.introduce(ctx, control)) })
	control.Go(placements.poll)
	err := control.Serve(func(f *proto.Frame) {
		switch {
		case f.GetPlace() != nil:
			placements.handleControl(f)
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
	err = announce(ctx, control, &proto.Node{Name: s.Self.Name, Role: role, Address: s.Address, Version: version.String(), Rules: ruleset.Latest})
	if err != nil {
		return err
	}
	// The station counts as linked only once it can serve locks.
	if !bell.Wait(ctx, s.hubs.locks.started) {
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

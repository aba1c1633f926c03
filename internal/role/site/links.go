package site

import (
	"context"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/baton/baton/internal/base/bell"
	"github.com/baton/baton/internal/base/kv"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/link/wire"
	"github.com/baton/baton/internal/log/consensus"
	grouphub "github.com/baton/baton/internal/rules/group/hubside"
	"github.com/baton/baton/internal/rules/place"
	"github.com/baton/baton/internal/rules/place/logside"
)

const (
	// presencePatience is how long the hubs have to say who is at other stations.
	presencePatience = 3 * time.Second
	// letterPause lets letters gather.
	letterPause = 50 * time.Millisecond
)

// Serve serves one of a station's two links to this log, as a hub does for its own, until the link ends.
func (s *Site) Serve(conn *wire.Conn, station string, bulk bool) {
	link := wire.NewPeer(conn, wire.LogCalls)
	defer link.Close()
	var err error
	if bulk {
		err = s.serveBulk(link)
	} else {
		err = s.serveControl(link, station)
	}
	s.Log.Debug("a station left the site's log", "station", station, "cause", err)
}

func (s *Site) serveControl(link *wire.Peer, station string) error {
	feed := s.locks.Feed(link, station)
	defer feed.Close()
	return link.Serve(func(f *proto.Frame) {
		switch {
		case f.GetFeed() != nil:
			feed.Handle(f)
		case f.GetLockQuery() != nil:
			link.Answer(f, func(ctx context.Context) (*proto.Frame, error) { return s.locks.Answer(ctx, f.GetLockQuery()) })
		case f.GetCluster().GetOrder() != nil:
			link.Answer(f, func(ctx context.Context) (*proto.Frame, error) {
				_, err := s.replica.Propose(ctx, consensus.Urgent, &proto.Command{Body: &proto.Command_Order{Order: f.GetCluster().GetOrder()}})
				return nil, err
			})
		default:
			link.Reply(f, nil, wire.Unexpected())
		}
	})
}

func (s *Site) serveBulk(link *wire.Peer) error {
	groups := s.groups.Link(link)
	defer groups.Close()
	return link.Serve(func(f *proto.Frame) {
		switch {
		case f.GetGroup() != nil:
			groups.Handle(f)
		case f.GetPlace().GetFlush():
			link.Answer(f, func(ctx context.Context) (*proto.Frame, error) { return nil, s.flush(ctx) })
		default:
			link.Reply(f, nil, wire.Unexpected())
		}
	})
}

// ServeTunnel is Serve for a station of another site. It ends the link once this station no longer leads, since it may be
// in a minority. The other station then opens a new tunnel, to the leader.
func (s *Site) ServeTunnel(ctx context.Context, conn *wire.Conn, station string, bulk bool) {
	s.whileLeading(ctx, func(ctx context.Context) {
		stop := context.AfterFunc(ctx, func() { conn.Fail(s.NotLeading()) })
		defer stop()
		s.Serve(conn, station, bulk)
	})
}

// Receive returns the handler for what the hubs send of a prefix that is moving here.
func (s *Site) Receive(hubs *wire.Peer) wire.Handler { return s.places.Receive(hubs, place.Hubs) }

// UseHubs gives the log a bulk link, once the station has heard of every revocation.
func (s *Site) UseHubs(hubs *wire.Conn) { s.hubs.Store(hubs) }

// Send keeps the hubs' copy current, and brings them the letters for inboxes, over a bulk link until ctx ends.
// It does so only while this station leads, since two senders would spoil each other's rounds. An error must stop the station.
func (s *Site) Send(ctx context.Context, hubs *wire.Conn) (err error) {
	for err == nil && s.await(ctx, s.Leads) {
		s.whileLeading(ctx, func(ctx context.Context) { err = s.send(ctx, hubs) })
	}
	return err
}

func (s *Site) send(ctx context.Context, hubs *wire.Conn) error {
	tasks, ctx := errgroup.WithContext(ctx)
	tasks.Go(func() error {
		if behind := s.places.Ship(ctx, hubs, place.Hubs); behind != nil && s.outdate(ctx) != nil {
			return behind
		}
		return nil
	})
	tasks.Go(func() error {
		for {
			committed := s.NextCommit()
			if err := s.sendLetters(ctx, hubs); err != nil { // the next commit tries again
				s.Log.Debug("the hubs did not take some letters", "cause", err)
			}
			if !bell.Wait(ctx, committed) || !bell.Sleep(ctx, letterPause) {
				return nil
			}
		}
	})
	return tasks.Wait()
}

// linkToHubs returns the link from UseHubs, or nil if that has ended.
func (s *Site) linkToHubs() *wire.Conn {
	if link := s.hubs.Load(); link != nil && link.Err() == nil {
		return link
	}
	return nil
}

func (s *Site) sendLetters(ctx context.Context, hubs *wire.Conn) error {
	page := new(proto.Letters)
	err := s.replica.View(func(r kv.Reader) error {
		page.Letters = grouphub.Letters(r)
		return nil
	})
	if err != nil || len(page.Letters) == 0 {
		return err
	}
	if _, err := hubs.Call(ctx, (&proto.PlaceFrame{Body: &proto.PlaceFrame_Letters{Letters: page}}).Frame()); err != nil {
		return err
	}
	last := page.Letters[len(page.Letters)-1].Number
	return s.propose(ctx, &proto.PlaceCommand{Body: &proto.PlaceCommand_Posted{Posted: last}})
}

// flush waits until the hubs have all that the log had when it was called.
func (s *Site) flush(ctx context.Context) error {
	const patience = 5 * time.Second // longer than any caller's
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	if err := s.replica.CatchUp(ctx); err != nil { // another station may have acknowledged more
		return err
	}
	wanted := map[string]uint64{}
	for {
		committed := s.NextCommit()
		behind := false
		err := s.replica.View(func(r kv.Reader) error {
			for stake := range place.Stakes(r) {
				if wanted[stake.Prefix] == 0 {
					wanted[stake.Prefix] = place.Version(r, stake.Prefix)
				}
				behind = behind || (place.Decides(stake) && stake.Confirmed < wanted[stake.Prefix])
			}
			return nil
		})
		if err != nil || !behind {
			return err
		}
		if !bell.Wait(ctx, committed) {
			return context.Cause(ctx)
		}
	}
}

// locate fills in where a group's members are connected: anywhere if the hubs can be asked, and otherwise at this site.
func (s *Site) locate(ctx context.Context, page *proto.GroupListing) {
	found := s.Present(page).Members
	if hubs := s.linkToHubs(); hubs != nil {
		ctx, cancel := context.WithTimeout(ctx, presencePatience)
		defer cancel()
		reply, _ := hubs.Call(ctx, page.PresenceFrame()) // those at a station that does not answer count as away
		found = append(found, reply.GetGroup().GetPresence().GetMembers()...)
	} else {
		for _, reply := range s.askSiblings(ctx, proto.Clone(page).PresenceFrame()) {
			found = append(found, reply.GetGroup().GetPresence().GetMembers()...)
		}
	}
	stationsOf := map[string][]string{}
	for _, m := range found {
		stationsOf[m.Name] = append(stationsOf[m.Name], m.Stations...)
	}
	for _, m := range page.Members {
		if m.Joined != 0 { // an invitation alone does not show anyone where its holder is
			m.Stations = slices.Compact(slices.Sorted(slices.Values(stationsOf[m.Name])))
		}
	}
}

// Describe returns the prefixes that the log has, each with how far the hubs' copy is behind.
func (s *Site) Describe() (views []*proto.PlaceView, err error) {
	err = s.replica.View(func(r kv.Reader) error {
		table := place.Table(r)
		for stake := range place.Stakes(r) {
			if stake.State == proto.Stake_COPY {
				continue
			}
			view := &proto.PlaceView{Placement: place.Exact(table, stake.Prefix), State: stateOf(stake), InReach: true}
			if stake.State == proto.Stake_OUSTED || view.Placement.GetSite() != s.Name {
				view.Placement = &proto.Placement{Prefix: stake.Prefix, Site: s.Name, Epoch: stake.Epoch}
			}
			if stake.Share == proto.Stake_WHOLE {
				view.Behind = new(logside.Behind(r, stake))
			}
			views = append(views, view)
		}
		return nil
	})
	return views, err
}

func stateOf(stake *proto.Stake) string {
	switch {
	case stake.State == proto.Stake_OUSTED:
		return place.Lost
	case stake.State != proto.Stake_OPEN:
		return place.Moving
	case stake.Quiet != 0:
		return place.Opening
	}
	return place.Placed
}

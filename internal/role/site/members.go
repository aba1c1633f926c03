package site

// The members of a site's log are its stations, which call each other siblings. The hubs say who those may be, by
// enrolling and revoking them, and the log follows: a new station asks to join, and a revoked one is removed.
// Consensus chooses the voters. Only the leader speaks for the site to the hubs.

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/baton/baton/internal/base/bell"
	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/kv"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/disk/store"
	"github.com/baton/baton/internal/link/wire"
	"github.com/baton/baton/internal/log/consensus"
	"github.com/baton/baton/internal/log/replica"
	"github.com/baton/baton/internal/role/peers"
	"github.com/baton/baton/internal/rules/identity"
)

const (
	mostVoters  = 5
	removeEvery = 250 * time.Millisecond
	// joinPatience is how long a new station waits before it warns, and between warnings.
	joinPatience = 10 * time.Second
)

var (
	memberKey = kv.Table("site/member") // in the local space: this station's id among the members
	logKey    = kv.Table("site/log")    // in the log's state: the id of its founder, by which the hubs know it
)

// MemberID returns the id that a station has, or will have, in its site's log.
func MemberID(db *store.DB) (uint64, error) { return peers.LoadID(db, memberKey) }

// Changed returns a channel that is closed at the next change of leader or members.
func (s *Site) Changed() <-chan struct{} { return s.replica.Changed() }

// HasState reports whether the station has founded the log, or has been sent its state.
func (s *Site) HasState() bool { return len(s.replica.Status().Members) > 0 }

// HasSiblings reports whether the log has any other member.
func (s *Site) HasSiblings() bool { return len(s.replica.Status().Members) > 1 }

// HasLeader reports whether this station knows of one, and so is in touch with a majority.
func (s *Site) HasLeader() bool {
	leader := s.replica.Status().Leader
	return leader == s.peers.Member.ID || s.replica.InTouch(leader) // a learner holds no election, so it never forgets one
}

// Leads reports whether this station leads the log. The only voter counts as doing so from its start.
func (s *Site) Leads() bool {
	return seatOf(s.replica.Status(), s.peers.Member.ID) == proto.Seat_SEAT_LEADER
}

// NotLeading is the error for what only the leader does.
func (s *Site) NotLeading() error {
	return fault.Unavailable.Errorf("the station %s does not lead the site %s", s.Self.Name, s.Name)
}

func voters(status consensus.Status) (count int) {
	for _, m := range status.Members {
		if m.Voter {
			count++
		}
	}
	return count
}

func seatOf(status consensus.Status, id uint64) proto.Seat {
	i := slices.IndexFunc(status.Members, func(m consensus.Member) bool { return m.ID == id })
	switch {
	case i < 0:
		return proto.Seat_SEAT_JOINING
	case !status.Members[i].Voter:
		return proto.Seat_SEAT_LEARNER
	case status.Leader == id || voters(status) == 1:
		return proto.Seat_SEAT_LEADER
	}
	return proto.Seat_SEAT_VOTER
}

// Settled reports whether the log has as many voters as its members allow.
func (s *Site) Settled() bool {
	status := s.replica.Status()
	able := min(len(status.Members), mostVoters)
	return able > 0 && voters(status) >= able-(able+1)%2
}

// Member returns what the hubs must know of this station's part in the log.
func (s *Site) Member() (*proto.SiteMember, error) {
	status := s.replica.Status()
	m := &proto.SiteMember{Id: s.peers.Member.ID, Address: s.Address, Seat: seatOf(status, s.peers.Member.ID)}
	if m.Seat == proto.Seat_SEAT_LEADER && len(status.Members) > 1 {
		m.Term = status.Term
	}
	return m, s.View(func(r kv.Reader) error {
		m.Log = kv.Number(r, logKey)
		return nil
	})
}

// Stations describes the log's members, as far as this one can tell.
func (s *Site) Stations() (nodes []*proto.Node) {
	status := s.replica.Status()
	for _, m := range status.Members {
		up := m.ID == s.peers.Member.ID || s.replica.InTouch(m.ID)
		nodes = append(nodes, &proto.Node{Name: m.Name, Role: proto.Role_ROLE_STATION, Address: m.Address, Site: s.Name, Seat: seatOf(status, m.ID), Up: up})
	}
	return nodes
}

// await waits for something that only a change of leader or members can make true. It returns false if ctx ends first.
func (s *Site) await(ctx context.Context, done func() bool) bool {
	for ctx.Err() == nil {
		changed := s.Changed()
		if done() {
			return true
		}
		bell.Wait(ctx, changed)
	}
	return false
}

// whileLeading runs work with a context that ends once this station does not lead.
func (s *Site) whileLeading(ctx context.Context, work func(context.Context)) {
	var watcher sync.WaitGroup
	defer watcher.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	watcher.Go(func() {
		s.await(ctx, func() bool { return !s.Leads() })
		cancel()
	})
	work(ctx)
}

// Join has the log's members add this station, and waits until it has the state or ctx ends.
// Members returns their addresses, as the hubs last gave them.
func (s *Site) Join(ctx context.Context, members func() []string) error {
	var backoff bell.Backoff
	warned := time.Now()
	for !s.HasState() && ctx.Err() == nil {
		err := wire.First(ctx, "station of the site", members(), func(address string) error {
			return s.peers.AskToJoin(ctx, address, s.peers.DialConfig(consensus.Member{}))
		})
		switch {
		case errors.Is(err, fault.Exists):
			return fault.Exists.Errorf("this data directory has had a part in the site %s before; use an empty one, and a new token", s.Name)
		case err == nil:
			patience, cancel := context.WithTimeout(ctx, joinPatience)
			s.await(patience, s.HasState)
			cancel()
			err = fault.Unavailable.Errorf("the leader has yet to send the state; check that it can dial %s, or give --advertise", s.Address)
		default:
			backoff.Sleep(ctx)
		}
		if !s.HasState() && time.Since(warned) >= joinPatience {
			warned = time.Now()
			s.Log.Warn("waiting to join the site's log, which needs a majority of its stations", "site", s.Name, "cause", err)
		}
	}
	return nil
}

// admit adds a station that asks to join. If it was enrolled again under an old member's name, it takes that one's place.
func (s *Site) admit(ctx context.Context, caller *proto.Identity, join *proto.ClusterFrame_Join) error {
	err := s.replica.Read(ctx, func(r kv.Reader) error {
		if identity.Current(identity.Find(r, caller.Name), caller.Name, caller.Key) != nil {
			return fault.Unavailable.Errorf("%s has yet to hear of that key of %s; check its link to the hubs", s.Self.Name, caller.Name)
		}
		return nil
	})
	if err != nil {
		return err
	}
	for _, m := range s.peers.Others() {
		if m.Name == caller.Name && m.ID != join.Id {
			if err := s.remove(ctx, m); err != nil {
				return err
			}
		}
	}
	return s.peers.Admit(ctx, caller.Name, join)
}

func (s *Site) remove(ctx context.Context, m consensus.Member) error {
	return s.peers.Change(ctx, func(ctx context.Context) error { return s.replica.Remove(ctx, m) })
}

// removeRevoked is the chore of removing the members that the hubs have revoked.
// Every member does it, since the leader may be one of those.
func (s *Site) removeRevoked(ctx context.Context, _ replica.Round) (time.Duration, error) {
	// The members are read first. So the identity of a station that has just joined under an old name is the new one.
	others := s.peers.Others()
	if len(others) == 0 {
		return lookEvery, nil
	}
	err := s.View(func(r kv.Reader) error {
		counts := func(name string) bool {
			id := identity.Find(r, name)
			return id == nil || (!id.Revoked && identity.SiteOf(id) == s.Name)
		}
		others = slices.DeleteFunc(others, func(m consensus.Member) bool { return counts(m.Name) || !counts(s.Self.Name) })
		return nil
	})
	if err != nil {
		return 0, err
	}
	for _, m := range others {
		failure := s.remove(ctx, m) // what fails stays due
		s.Log.Info("removing a revoked station from the site", "station", m.Name, "error", failure)
	}
	return removeEvery, nil
}

// HandOver spares the site an election, if this station leads and is about to stop.
func (s *Site) HandOver(ctx context.Context) error {
	if !slices.ContainsFunc(s.peers.Others(), func(m consensus.Member) bool { return m.Voter && s.replica.InTouch(m.ID) }) {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, siblingPatience)
	defer cancel()
	return s.replica.HandOver(ctx)
}

// yieldToLinked passes the lead to a voter that has a link to the hubs, if there is one.
func (s *Site) yieldToLinked(ctx context.Context) {
	replies := s.askSiblings(ctx, (&proto.PlaceFrame{Body: new(proto.PlaceFrame_Ask)}).Frame())
	for m, reply := range replies {
		if list := reply.GetPlace().GetList(); m.Voter && list != nil && !list.CutOff {
			ctx, cancel := context.WithTimeout(ctx, siblingPatience)
			err := s.replica.HandOverTo(ctx, m.ID) // what fails stays due
			cancel()
			s.Log.Info("passing the lead of the site to a station that can reach the hubs", "station", m.Name, "error", err)
			return
		}
	}
}

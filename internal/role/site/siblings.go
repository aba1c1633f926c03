package site

// This file has the links between a site's stations.

import (
	"bytes"
	"context"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/kv"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/link/wire"
	"github.com/baton/baton/internal/log/consensus"
	"github.com/baton/baton/internal/rules/identity"
)

// siblingPatience is how long another station of the site has to answer a question, or to take the lead.
const siblingPatience = time.Second

// checkSibling returns an error unless a certificate is that of one of this site's stations, by the latest that this
// one has heard. A revoked station counts for as long as it is a member, since its removal may need its own vote.
func (s *Site) checkSibling(certified *proto.Identity) error {
	if site := identity.SiteOf(certified); site != s.Name {
		return fault.Denied.Errorf("the station %s is of the site %s, not %s", certified.Name, site, s.Name)
	}
	known, err := s.Mirrored(certified.Name)
	if err != nil {
		return err
	}
	err = s.View(func(r kv.Reader) error {
		if logged := identity.Find(r, certified.Name); logged.GetRevision() > known.GetRevision() {
			known = logged
		}
		return nil
	})
	if err != nil || known == nil {
		return err
	}
	isMember := slices.ContainsFunc(s.peers.Others(), func(m consensus.Member) bool { return m.Name == certified.Name })
	if !bytes.Equal(known.Key, certified.Key) || (known.Revoked && !isMember) {
		return fault.Denied.Errorf("%s knows that key of %s as revoked or replaced", s.Self.Name, certified.Name)
	}
	return nil
}

// ServeConsensus takes a connection of the log from another of the site's stations.
func (s *Site) ServeConsensus(w http.ResponseWriter, r *http.Request) { s.peers.ServeConsensus(w, r) }

// ServeSibling answers another of the site's stations.
func (s *Site) ServeSibling(w http.ResponseWriter, r *http.Request) {
	caller := s.peers.Caller(w, r)
	if caller == nil {
		return
	}
	conn, err := wire.Accept(w, r, wire.PeerRoute)
	if err != nil {
		return
	}
	conn.Trust()
	link := wire.NewPeer(conn, wire.LogCalls)
	defer link.Close()
	stop := context.AfterFunc(r.Context(), func() { link.Fail(fault.Unavailable.Errorf("the station %s is stopping", s.Self.Name)) })
	defer stop()
	_ = link.Serve(func(f *proto.Frame) { // the caller closes the link when it has its answer
		link.Answer(f, func(ctx context.Context) (*proto.Frame, error) { return s.answerSibling(ctx, caller, f) })
	})
}

func (s *Site) answerSibling(ctx context.Context, caller *proto.Identity, f *proto.Frame) (*proto.Frame, error) {
	switch {
	case !s.HasState():
		return nil, fault.Unavailable.Errorf("the station %s has yet to join", s.Self.Name)
	case f.GetCluster().GetJoin() != nil:
		return nil, s.admit(ctx, caller, f.GetCluster().GetJoin())
	case f.GetLockQuery().GetSurvey() != nil:
		return s.locks.SurveyHere(ctx, f.GetLockQuery().GetSurvey())
	case f.GetGroup().GetPresence() != nil:
		return s.Present(f.GetGroup().GetPresence()).PresenceFrame(), nil
	case f.GetConsole().GetSurvey() != nil:
		view, err := s.Survey(ctx, f.GetConsole().GetSurvey())
		return view.Frame(), err
	case f.GetPlace() != nil:
		list := &proto.PlaceList{CutOff: s.linkToHubs() == nil}
		return (&proto.PlaceFrame{Body: &proto.PlaceFrame_List{List: list}}).Frame(), nil
	}
	return nil, wire.Unexpected()
}

// askSiblings puts a question to all the other stations that are in touch, and returns the replies of those that answer.
func (s *Site) askSiblings(ctx context.Context, question *proto.Frame) map[consensus.Member]*proto.Frame {
	ctx, cancel := context.WithTimeout(ctx, siblingPatience)
	defer cancel()
	var (
		calls   sync.WaitGroup
		mu      sync.Mutex
		replies = map[consensus.Member]*proto.Frame{}
	)
	for _, m := range s.peers.Others() {
		if !s.replica.InTouch(m.ID) {
			continue
		}
		calls.Go(func() {
			if reply, err := s.peers.Call(ctx, m, question); err == nil {
				mu.Lock()
				defer mu.Unlock()
				replies[m] = reply
			}
		})
	}
	calls.Wait()
	return replies
}

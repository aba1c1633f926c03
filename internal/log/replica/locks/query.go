package locks

import (
	"cmp"
	"context"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/baton/baton/internal/base/bell"
	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/kv"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/link/wire"
	"github.com/baton/baton/internal/rules/identity"
	"github.com/baton/baton/internal/rules/lock/hubside"
)

const (
	surveyPatience  = 3 * time.Second
	maxSurveys      = 32 // at once, for one listing
	observePatience = 5 * time.Second
)

// Answer answers a station's question about locks.
func (s *Service) Answer(ctx context.Context, q *proto.LockQuery) (*proto.Frame, error) {
	answer := new(proto.LockQuery)
	var err error
	switch body := q.Body.(type) {
	case *proto.LockQuery_Basis:
		// A basis is the value of the log's counter just before a caller asks to take or release a kept hold.
		// The request carries it, and so the rules can tell a late copy of an old request from a new one.
		err = s.replica.Read(ctx, func(r kv.Reader) error {
			answer.Body = &proto.LockQuery_Basis{Basis: hubside.Counter(r)}
			return hubside.CheckWritable(r, q.Names...)
		})
	case *proto.LockQuery_Unlock:
		var result any
		result, err = s.propose(ctx, &proto.LockCommand{Body: &proto.LockCommand_Unlock{Unlock: body.Unlock}})
		if spare, given := result.(*proto.LockPass); given {
			answer.Body = &proto.LockQuery_Spare{Spare: spare}
		}
	case *proto.LockQuery_List_:
		var listing *proto.LockQuery_Listing
		listing, err = s.list(ctx, body.List)
		answer.Body = &proto.LockQuery_Listing_{Listing: listing}
	case *proto.LockQuery_Observe_:
		var holder *proto.LockParty
		holder, err = s.observe(ctx, body.Observe)
		answer.Body = &proto.LockQuery_Holder{Holder: holder}
	default:
		err = wire.Unexpected()
	}
	return answer.Frame(), err
}

func (s *Service) list(ctx context.Context, q *proto.LockQuery_List) (*proto.LockQuery_Listing, error) {
	var page *hubside.Page
	err := s.replica.ReadInTurn(ctx, q.Identity, func(r kv.Reader) error {
		caller := cmp.Or(identity.Find(r, q.Identity), new(proto.Identity))
		maySee := func(name string) bool { return identity.Allow(caller, identity.Lock, name) == nil }
		page = hubside.List(r, q, maySee, s.replica.Time())
		return nil
	})
	if err != nil {
		return nil, err
	}
	return s.Complete(ctx, page), nil
}

// Complete adds to a page what only the stations know: who holds and who awaits the locks that are lent to them.
// The question to one station is called a survey.
func (s *Service) Complete(ctx context.Context, page *hubside.Page) *proto.LockQuery_Listing {
	ctx, cancel := context.WithTimeout(ctx, surveyPatience+s.replica.ReachTime())
	defer cancel()
	reports := make([]*proto.LockQuery_Report, len(page.Surveys))
	var surveys errgroup.Group
	surveys.SetLimit(maxSurveys)
	for i, survey := range page.Surveys {
		surveys.Go(func() error {
			reply, err := s.SurveyHere(ctx, survey)
			if err != nil {
				reply, err = s.askOthers(ctx, surveyFrame(survey))
			}
			reports[i] = reply.GetLockQuery().GetReport()
			return err
		})
	}
	if err := surveys.Wait(); err != nil { // the listing says which stations
		s.replica.Logger().Debug("a station did not report its locks", "cause", err)
	}
	for i, survey := range page.Surveys {
		page.Add(survey, reports[i])
	}
	page.Sort()
	return page.LockQuery_Listing
}

func surveyFrame(survey *proto.LockQuery_Survey) *proto.Frame {
	return (&proto.LockQuery{Body: &proto.LockQuery_Survey_{Survey: survey}}).Frame()
}

// SurveyHere asks a run's station, if it follows its feed from this member.
func (s *Service) SurveyHere(ctx context.Context, survey *proto.LockQuery_Survey) (*proto.Frame, error) {
	s.mu.Lock()
	link := s.followers[survey.Run]
	s.mu.Unlock()
	if link == nil {
		return nil, fault.Unavailable.Errorf("that station is not linked to %s", s.replica.Title())
	}
	return link.Call(ctx, surveyFrame(survey))
}

// observe returns a lock's holder. If the caller asks to wait, it first waits a while for one that the caller does not know.
func (s *Service) observe(ctx context.Context, q *proto.LockQuery_Observe) (*proto.LockParty, error) {
	changed, stop := s.changed.Listen(q.Name)
	defer stop()
	patience, cancel := context.WithTimeout(ctx, observePatience)
	defer cancel()
	var holder *proto.LockParty
	look := func(r kv.Reader) error {
		holder = hubside.Holder(r, q.Name, s.replica.Time())
		return hubside.CheckWritable(r, q.Name)
	}
	err := s.replica.Read(ctx, look)
	for err == nil && q.Wait && holder.GetFence() == q.Known {
		if !bell.Wait(patience, changed) {
			break
		}
		err = s.replica.View(look)
	}
	return holder, err
}

package hub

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

func (l *locks) answer(ctx context.Context, q *proto.LockQuery) (*proto.Frame, error) {
	answer := new(proto.LockQuery)
	var err error
	switch body := q.Body.(type) {
	case *proto.LockQuery_Basis:
		err = l.hub.read(ctx, func(r kv.Reader) error {
			answer.Body = &proto.LockQuery_Basis{Basis: hubside.Counter(r)}
			return nil
		})
	case *proto.LockQuery_Unlock:
		_, err = l.propose(ctx, &proto.LockCommand{Body: &proto.LockCommand_Unlock{Unlock: body.Unlock}})
	case *proto.LockQuery_List_:
		var listing *proto.LockQuery_Listing
		listing, err = l.list(ctx, body.List)
		answer.Body = &proto.LockQuery_Listing_{Listing: listing}
	case *proto.LockQuery_Observe_:
		var holder *proto.LockParty
		holder, err = l.observe(ctx, body.Observe)
		answer.Body = &proto.LockQuery_Holder{Holder: holder}
	default:
		err = wire.Unexpected()
	}
	return answer.Frame(), err
}

func (l *locks) list(ctx context.Context, q *proto.LockQuery_List) (*proto.LockQuery_Listing, error) {
	var page *hubside.Page
	err := l.hub.read(ctx, func(r kv.Reader) error {
		id := cmp.Or(identity.Find(r, q.Identity), new(proto.Identity))
		page = hubside.List(r, q, func(name string) bool { return identity.Allow(id, identity.Lock, name) == nil }, time.Now().UnixNano())
		return nil
	})
	if err != nil {
		return nil, err
	}
	return l.complete(ctx, page), nil
}

// complete adds to a page what only the stations know.
func (l *locks) complete(ctx context.Context, page *hubside.Page) *proto.LockQuery_Listing {
	ctx, cancel := context.WithTimeout(ctx, surveyPatience+l.hub.reachTime())
	defer cancel()
	reports := make([]*proto.LockQuery_Report, len(page.Surveys))
	var surveys errgroup.Group
	surveys.SetLimit(maxSurveys)
	for i, survey := range page.Surveys {
		surveys.Go(func() error {
			reply, err := l.surveyHere(ctx, survey)
			if err != nil {
				reply, err = l.hub.askOtherHubs(ctx, surveyFrame(survey))
			}
			reports[i] = reply.GetLockQuery().GetReport()
			return err
		})
	}
	if err := surveys.Wait(); err != nil { // the listing says which stations
		l.hub.Log.Debug("a station did not report its locks", "cause", err)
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

// surveyHere asks a run's station, if it is linked to this hub.
func (l *locks) surveyHere(ctx context.Context, survey *proto.LockQuery_Survey) (*proto.Frame, error) {
	l.mu.Lock()
	link := l.followers[survey.Run]
	l.mu.Unlock()
	if link == nil {
		return nil, fault.Unavailable.Errorf("that station is not linked to the hub %s", l.hub.self.Name)
	}
	return link.Call(ctx, surveyFrame(survey))
}

func (l *locks) observe(ctx context.Context, q *proto.LockQuery_Observe) (holder *proto.LockParty, err error) {
	changed, stop := l.changed.Listen(q.Name)
	defer stop()
	patience, cancel := context.WithTimeout(ctx, observePatience)
	defer cancel()
	look := func(r kv.Reader) error {
		holder = hubside.Holder(r, q.Name, time.Now().UnixNano())
		return nil
	}
	err = l.hub.read(ctx, look)
	for err == nil && q.Wait && holder.GetFence() == q.Known && bell.Wait(patience, changed) {
		err = l.hub.db.State().View(look)
	}
	return holder, err
}

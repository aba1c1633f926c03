package groups

import (
	"context"

	"github.com/baton/baton/internal/base/kv"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/rules/group"
	"github.com/baton/baton/internal/rules/group/hubside"
	"github.com/baton/baton/internal/rules/ruleset"
)

func (s *Service) change(ctx context.Context, change *proto.GroupChange) error {
	if change.GetShrink() != nil {
		if err := s.requireRules(ctx, "changing what a group keeps"); err != nil {
			return err
		}
	}
	_, err := s.propose(ctx, &proto.GroupCommand{Body: &proto.GroupCommand_Change{Change: change}})
	return err
}

func (s *Service) mark(ctx context.Context, asked *proto.GroupMark) (*proto.Frame, error) {
	result, err := s.propose(ctx, &proto.GroupCommand{Body: &proto.GroupCommand_Mark{Mark: asked}})
	mark, _ := result.(*proto.GroupMark)
	return (&proto.GroupFrame{Body: &proto.GroupFrame_Mark{Mark: mark}}).Frame(), err
}

// clock tells a station the time by which messages expire.
func (s *Service) clock() (*proto.Frame, error) {
	answer := new(proto.GroupFrame)
	err := s.replica.View(func(r kv.Reader) error {
		answer.Body = &proto.GroupFrame_Clock{Clock: s.replica.Now(r)}
		answer.Rules = ruleset.InForce(r)
		return nil
	})
	return answer.Frame(), err
}

func (s *Service) mqtt(ctx context.Context, q *proto.MQTTRequest) (*proto.Frame, error) {
	if err := s.requireRules(ctx, "MQTT"); err != nil {
		return nil, err
	}
	result, err := s.propose(ctx, &proto.GroupCommand{Body: &proto.GroupCommand_Mqtt{Mqtt: q}})
	reply, _ := result.(*proto.MQTTReply)
	return (&proto.GroupFrame{Body: &proto.GroupFrame_MqttReply{MqttReply: reply}}).Frame(), err
}

// requireRules keeps out of the log what an older member would not understand.
func (s *Service) requireRules(ctx context.Context, what string) error {
	if s.current.Load() {
		return nil
	}
	check := func(r kv.Reader) error { return ruleset.Require(r, 2, what) }
	err := s.replica.View(check)
	if err != nil { // this member may only be behind
		err = s.replica.Read(ctx, check)
	}
	s.current.Store(err == nil)
	return err
}

func (s *Service) list(ctx context.Context, q *proto.GroupQuery) (*proto.Frame, error) {
	var page *proto.GroupListing
	read := func(r kv.Reader) (err error) {
		if q.Group != "" {
			if err := hubside.Readable(r, group.Ref{Name: q.Group}); err != nil {
				return err
			}
		}
		page, err = hubside.List(r, q)
		return err
	}
	var err error
	if q.About || q.Follow { // these are asked on the way to other things, and must not wait behind listings
		err = s.replica.Read(ctx, read)
	} else {
		err = s.replica.ReadInTurn(ctx, q.Reader, read)
	}
	switch {
	case err != nil:
	case q.Follow:
		page = s.follow(ctx, page, q.Known)
	case len(page.Members) > 0:
		s.locate(ctx, page)
	}
	return (&proto.GroupFrame{Body: &proto.GroupFrame_Listing{Listing: page}}).Frame(), err
}

func (s *Service) retained(ctx context.Context, q *proto.GroupRetainedQuery) (*proto.Frame, error) {
	var page *proto.GroupRetainedPage
	err := s.replica.Read(ctx, func(r kv.Reader) (err error) {
		if err := hubside.Readable(r, group.RefOf(q.Cursor)); err != nil {
			return err
		}
		page, err = hubside.Retained(r, q, s.replica.Now(r))
		return err
	})
	return (&proto.GroupFrame{Body: &proto.GroupFrame_RetainedPage{RetainedPage: page}}).Frame(), err
}

// open says where a read begins, in a state that has everything acknowledged before it.
func (s *Service) open(ctx context.Context, c *proto.GroupCursor) (*proto.Frame, error) {
	page := new(proto.GroupFrame_Page)
	read := func(r kv.Reader) (err error) {
		if err := hubside.Readable(r, group.RefOf(c)); err != nil {
			return err
		}
		page.Start, err = hubside.Open(r, c)
		return err
	}
	err := s.replica.Read(ctx, read)
	if hubside.Unprovided(c, err) { // a group that comes into being at its first use, such as an inbox
		_, err = s.propose(ctx, &proto.GroupCommand{Body: &proto.GroupCommand_Provide{Provide: c}})
		if err == nil {
			err = s.replica.Read(ctx, read)
		}
	}
	if err == nil && group.RefOf(c).IsInbox() {
		// A reader has no use for what lies before its start. If that stayed unread, it could keep senders out for good.
		start := proto.Clone(c)
		start.Next = min(page.Start.Next, page.Start.Last+1)
		err = s.notePassed(ctx, start)
	}
	return page.Frame(), err
}

// notePassed frees the senders' shares of an inbox, as far as its reader's cursor.
func (s *Service) notePassed(ctx context.Context, c *proto.GroupCursor) error {
	worth := false
	err := s.replica.View(func(r kv.Reader) error {
		worth = hubside.WorthNoting(r, c)
		return nil
	})
	if worth {
		_, err = s.propose(ctx, &proto.GroupCommand{Body: &proto.GroupCommand_Passed{Passed: c}})
	}
	return err
}

// fetch returns a page of history. Entries never change, so it needs a majority only if this member is behind.
func (s *Service) fetch(ctx context.Context, c *proto.GroupCursor) (*proto.Frame, error) {
	page := new(proto.GroupFrame_Page)
	read := func(r kv.Reader) (err error) {
		if err := hubside.Readable(r, group.RefOf(c)); err != nil {
			return err
		}
		page.Blocks, err = hubside.Fetch(r, c)
		return err
	}
	err := s.replica.View(read)
	if err != nil || len(page.Blocks) == 0 {
		err = s.replica.Read(ctx, read)
	}
	return page.Frame(), err
}

package session

import (
	"context"

	"github.com/baton/baton/internal/base/proto"
)

// Change has a group's log carry out a change once, however often it must be sent.
// If once was enough, no copy of it is left, so the log is told that it need not remember the answer.
func (s *Session) Change(ctx context.Context, change *proto.GroupChange) error {
	link := s.lastLink()
	reply, err := s.Call(ctx, (&proto.GroupFrame{Body: &proto.GroupFrame_Change{Change: change}}).Frame())
	if reply != nil && s.lastLink() == link {
		link.Send((&proto.GroupSend{Origin: change.Origin, Confirmed: 1, Farewell: true}).Frame())
	}
	return err
}

package site

import (
	"context"

	"github.com/baton/baton/internal/base/kv"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/log/replica/overview"
)

// Overview returns the locks and groups that the log decides, as far as a console's look asks for them.
func (s *Site) Overview(ctx context.Context, look *proto.ConsoleLook) (*proto.ConsoleView, error) {
	// Another station that has one of the batons may be silent, and that must not make this site seem so.
	ctx, cancel := context.WithTimeout(ctx, overview.SitePatience*2/3)
	defer cancel()
	var part *overview.Part
	err := s.replica.Read(ctx, func(r kv.Reader) error {
		part = overview.Read(r, look, s.replica.Time())
		return nil
	})
	if err != nil {
		return nil, err
	}
	return part.View, part.Complete(ctx, s.replica, s.locks)
}

// SurveySiblings returns what a console is shown of those of the site's other stations that answer.
func (s *Site) SurveySiblings(ctx context.Context, look *proto.ConsoleLook) (parts []*proto.ConsoleView) {
	for _, reply := range s.askSiblings(ctx, (&proto.ConsoleFrame{Body: &proto.ConsoleFrame_Survey{Survey: look}}).Frame()) {
		if part := reply.GetConsole().GetView(); part != nil {
			parts = append(parts, part)
		}
	}
	return parts
}

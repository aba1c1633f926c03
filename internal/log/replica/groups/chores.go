package groups

import (
	"context"
	"time"

	"github.com/baton/baton/internal/base/kv"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/disk/store"
	"github.com/baton/baton/internal/log/replica"
	"github.com/baton/baton/internal/rules/group/hubside"
	"github.com/baton/baton/internal/rules/place"
)

const (
	trimInterval = 500 * time.Millisecond
	shedInterval = 2 * time.Second
)

// Chores implements replica.Service.
func (s *Service) Chores() []replica.Chore {
	return []replica.Chore{
		{Every: trimInterval, When: replica.WhileLeading, Do: s.trim},
		{Every: shedInterval, When: replica.Always, Do: s.shedIfCutOff},
	}
}

// trim proposes one small command at a time, so that others come between them. While they find work it does not pause.
func (s *Service) trim(ctx context.Context, _ replica.Round) (time.Duration, error) {
	due := false
	command := &proto.GroupCommand{Body: &proto.GroupCommand_Trim{Trim: true}}
	err := s.replica.View(func(r kv.Reader) error {
		due = hubside.TrimDue(r, s.replica.Time())
		if due && place.Self(r) != place.Hubs && s.replica.Allowance() != store.Plenty {
			command.Body = &proto.GroupCommand_TrimUncopied{TrimUncopied: true}
		}
		return nil
	})
	if err != nil || !due {
		return trimInterval, err
	}
	result, _ := s.propose(ctx, command) // what fails stays due
	if worked, _ := result.(bool); worked {
		return 0, nil
	}
	return trimInterval, nil
}

// shedIfCutOff ends the links that watch groups while this member has no majority, which sends their stations to
// another. To a reader, a member that is cut off would look like a group that has gone quiet.
func (s *Service) shedIfCutOff(ctx context.Context, _ replica.Round) (time.Duration, error) {
	var watching []*link
	s.eachLink(func(l *link) {
		if len(l.watches.all()) > 0 {
			watching = append(watching, l)
		}
	})
	if len(watching) == 0 {
		return shedInterval, nil
	}
	if cutOff := s.replica.CatchUp(ctx); cutOff != nil {
		for _, l := range watching {
			l.Fail(cutOff)
		}
	}
	return shedInterval, nil
}

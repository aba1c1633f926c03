package site

// This file has the log compare itself with what the hubs know of it, to find out whether it is an old copy (rule 12).

import (
	"context"
	"math"

	"github.com/baton/baton/internal/base/kv"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/rules/place/logside"
)

// Compare gives the log the hubs' tally. Unless due, it does so only if that would tell the log something new.
func (s *Site) Compare(ctx context.Context, tally uint64, due bool) error {
	var wasBehind, isBehind bool
	err := s.View(func(r kv.Reader) error {
		wasBehind = logside.IsBehind(r)
		due = due || !logside.HasCompared(r, tally)
		return nil
	})
	if err != nil || !due {
		return err
	}
	if err := s.propose(ctx, &proto.PlaceCommand{Body: &proto.PlaceCommand_Tally{Tally: tally}}); err != nil {
		return err
	}
	err = s.View(func(r kv.Reader) error {
		isBehind = logside.IsBehind(r)
		return nil
	})
	if isBehind && !wasBehind {
		s.Log.Error("this data directory is empty or an old copy, so the site serves none of its placed names; " +
			"take them with `baton place PREFIX --hubs --site-is-gone`")
	}
	return err
}

// outdate is for a log that has found the hubs' copy to be ahead of it. No tally of its own is this high.
func (s *Site) outdate(ctx context.Context) error { return s.Compare(ctx, math.MaxUint64, true) }

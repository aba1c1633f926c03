package site

import (
	"context"
	"log/slog"
	"time"

	"github.com/baton/baton/internal/base/kv"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/link/wire"
	"github.com/baton/baton/internal/log/replica"
	"github.com/baton/baton/internal/rules/cluster"
	"github.com/baton/baton/internal/rules/place"
)

const (
	// drainAlone is how long a prefix stays closed for a move once the hubs are out of reach.
	drainAlone = 5 * time.Second
	// leadAlone is how long the leader may be without the hubs before it looks for a station that has them.
	leadAlone = 2 * time.Second
	lookEvery = time.Second
)

// administration is the replica.Service for admins' orders to a site's log.
type administration struct{ *Site }

func (a administration) Apply(entry *replica.Entry, command *proto.Command) (any, error) {
	if command.GetPlace().GetIdentities() != nil { // it only notes this, for the service for places to apply
		a.identitiesTouched = true
	}
	signed := command.GetOrder()
	if signed == nil {
		return nil, replica.ErrNotMine
	}
	return cluster.Obey(entry.Tx, entry.Stamp, a.Self.Pin, signed, func(order *proto.Order) error {
		switch body := order.Body.(type) {
		case *proto.Order_Force:
			return a.locks.Rules(entry).Force(body.Force, signed.Signer)
		case *proto.Order_SetLimit:
			return a.locks.Rules(entry).SetLimit(body.SetLimit)
		case *proto.Order_Group:
			return a.groups.Obey(entry, signed.Signer, body.Group)
		default:
			return wire.Unexpected()
		}
	}), nil
}

func (a administration) Committed() {
	if a.identitiesTouched {
		a.identitiesTouched = false
		a.identityChanges.Add(1)
	}
}

func (a administration) Restored() { a.identityChanges.Add(1) }

func (a administration) Chores() []replica.Chore {
	linked := time.Now()
	mindHubs := func(ctx context.Context, round replica.Round) (time.Duration, error) {
		if a.linkToHubs() != nil {
			linked = time.Now()
		}
		if round.Leading && time.Since(linked) >= leadAlone {
			a.yieldToLinked(ctx)
		}
		if !round.Leading || time.Since(linked) < drainAlone {
			return lookEvery, nil
		}
		return lookEvery, a.giveUpMoves(ctx)
	}
	return []replica.Chore{
		{Every: lookEvery, When: replica.Always, Do: mindHubs},
		{Every: lookEvery, When: replica.Always, Do: a.keepUpWithLog},
		{Every: removeEvery, When: replica.WhileLed, Do: a.removeRevoked},
	}
}

// giveUpMoves reopens the prefixes that are draining, so that a cut in the middle of a move does not stop the site.
func (s *Site) giveUpMoves(ctx context.Context) error {
	var marks []*proto.PlaceCommand_Mark
	err := s.replica.View(func(r kv.Reader) error {
		for stake := range place.Stakes(r) {
			if stake.State == proto.Stake_DRAINING {
				marks = append(marks, &proto.PlaceCommand_Mark{Prefix: stake.Prefix, Number: stake.Move})
			}
		}
		return nil
	})
	for _, mark := range marks {
		failure := s.propose(ctx, &proto.PlaceCommand{Body: &proto.PlaceCommand_GiveUp{GiveUp: mark}}) // what fails stays due
		s.Log.Warn("calling off a move, since the hubs are out of reach", "prefix", mark.Prefix, "error", failure)
	}
	return err
}

// quieter returns a logger for the site's consensus, whose news speaks of hubs. The station tells that itself.
func quieter(log *slog.Logger) *slog.Logger {
	return slog.New(withoutNews{log.With("log", "site").Handler()})
}

type withoutNews struct{ slog.Handler }

func (h withoutNews) Enabled(ctx context.Context, level slog.Level) bool {
	return level != slog.LevelInfo && h.Handler.Enabled(ctx, level)
}

package places

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/baton/baton/internal/base/kv"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/link/wire"
	"github.com/baton/baton/internal/log/consensus"
	"github.com/baton/baton/internal/log/replica"
	"github.com/baton/baton/internal/log/replica/groups"
	"github.com/baton/baton/internal/log/replica/locks"
	"github.com/baton/baton/internal/log/replica/replicatest"
	"github.com/baton/baton/internal/rules/place"
	"github.com/baton/baton/internal/rules/ruleset"
)

const prefix = "wh/"

var must = replicatest.Must

// toucher makes a round due at every command, and leaves the command to the other services.
type toucher struct{}

func (toucher) Apply(entry *replica.Entry, c *proto.Command) (any, error) {
	if c.GetPlace() == nil {
		place.Touch(entry.Tx, prefix)
	}
	return nil, replica.ErrNotMine
}
func (toucher) Committed()              {}
func (toucher) Restored()               {}
func (toucher) Chores() []replica.Chore { return nil }

// roundsInASecond has a site commit a command every 20 ms, and counts the rounds that reach the hubs meanwhile.
func roundsInASecond(t *testing.T, move uint64, command *proto.Command) (rounds int) {
	found := func(tx kv.Txn) error {
		place.Found(tx, "east")
		place.SaveStake(tx, &proto.Stake{Prefix: prefix, Epoch: 1, State: proto.Stake_OPEN, Share: proto.Stake_WHOLE, Move: move})
		return ruleset.Raise(tx, ruleset.Placements)
	}
	var s *Service
	r := replicatest.StartAll(t, found, func(r *replica.Replica) []replica.Service {
		s = New(r, locks.New(r, nil), groups.New(r, nil, nil))
		return []replica.Service{toucher{}, s.locks, s.groups, s}
	})
	link, hubs := wire.Pipe()
	defer link.OnlyCalls()()
	arrived := make(chan struct{}, 1000)
	go func() {
		_ = hubs.Serve(func(f *proto.Frame) {
			position := new(proto.Position)
			if ship := f.GetPlace().GetShipment(); ship != nil {
				position.Copy = &proto.Copy{Source: ship.Source, Version: ship.Version, Whole: true}
				arrived <- struct{}{}
			}
			hubs.Reply(f, (&proto.PlaceFrame{Body: &proto.PlaceFrame_Position{Position: position}}).Frame(), nil)
		})
	}()

	ctx, stop := context.WithCancel(t.Context())
	shipped := make(chan error)
	go func() { shipped <- s.Ship(ctx, link, place.Hubs) }()
	for range 50 {
		_, err := r.Propose(ctx, consensus.Urgent, command)
		must(t, err)
		time.Sleep(20 * time.Millisecond)
	}
	stop()
	must(t, <-shipped)
	return len(arrived)
}

func TestOnlyChangesToLocksWaitForTheirRound(t *testing.T) {
	forLocks := &proto.Command{Body: &proto.Command_Lock{Lock: &proto.LockCommand{Body: &proto.LockCommand_StartRun{StartRun: "east"}}}}
	forGroups := &proto.Command{Body: &proto.Command_Group{Group: &proto.GroupCommand{Body: &proto.GroupCommand_Trim{}}}}
	for name, c := range map[string]struct {
		move        uint64
		command     *proto.Command
		least, most int
	}{
		"locks":           {0, forLocks, 4, 5},
		"groups":          {0, forGroups, 49, 51},
		"locks in a move": {7, forLocks, 49, 51},
	} {
		synctest.Test(t, func(t *testing.T) {
			if rounds := roundsInASecond(t, c.move, c.command); rounds < c.least || rounds > c.most {
				t.Errorf("%s: %d rounds, want %d to %d", name, rounds, c.least, c.most)
			}
		})
	}
}

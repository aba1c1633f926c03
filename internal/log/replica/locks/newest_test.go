package locks

import (
	"testing"

	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/log/replica"
	"github.com/baton/baton/internal/log/replica/replicatest"
	"github.com/baton/baton/internal/rules/lock/hubside"
)

// unseen is a renewal that changes the state behind the lock service's back, as a snapshot does.
const unseen = 99

type bypass struct{ *Service }

func (b bypass) Apply(entry *replica.Entry, c *proto.Command) (any, error) {
	if c.GetLock().GetRenew().GetSent() != unseen {
		return b.Service.Apply(entry, c)
	}
	rules := hubside.Begin(entry.Tx, entry.Stamp)
	defer rules.End()
	return rules.Apply(c.GetLock())
}

func TestAFeedGoesOnFromTheStateOfASnapshot(t *testing.T) {
	_, s := replicatest.Start(t, nil, func(r *replica.Replica) bypass { return bypass{New(r, nil)} })
	run := replicatest.Call(t, link(t, s.Service), follow(0, 0)).GetFeed().GetFollow().GetRun()
	station := link(t, s.Service)
	station.Send(follow(run, 0), proposals(renew(run, 1)))
	wantBatch(t, station, 1, 1)

	_, err := s.propose(t.Context(), renew(run, unseen))
	must(t, err)
	s.Restored()
	wantBatch(t, station, 2, 1)
}

package hubside

import (
	"testing"
	"time"

	"github.com/baton/baton/internal/base/kv"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/rules/lock"
	"github.com/baton/baton/internal/rules/ruleset"
)

const restHub = 7

// resting is a log with one run, of the station "site", which rests at restHub.
type resting struct {
	kv.Memory
	t   *testing.T
	now int64
	run uint64
}

func newResting(t *testing.T) *resting {
	r := &resting{t: t, now: time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC).UnixNano()}
	if err := ruleset.Raise(r, 2); err != nil {
		t.Fatal(err)
	}
	r.run = r.apply(&proto.LockCommand{Body: &proto.LockCommand_StartRun{StartRun: "site"}}).(uint64)
	r.apply(r.renewal())
	return r
}

func (r *resting) apply(c *proto.LockCommand) any {
	e := Begin(r, r.now)
	result, err := e.Apply(c)
	if e.End(); err != nil {
		r.t.Fatal(err)
	}
	return result
}

// renewal returns the next one of a station that has all of its feed.
func (r *resting) renewal() *proto.LockCommand {
	r.now += int64(time.Second)
	renew := &proto.LockCommand_Renew{Sent: r.now, Fed: FindRun(r, r.run).Fed, RestAt: restHub}
	return &proto.LockCommand{Run: r.run, Body: &proto.LockCommand_Renew_{Renew: renew}}
}

func (r *resting) wantSpared(want bool, when string, renewal *proto.LockCommand) {
	r.t.Helper()
	answer := Rested(r, r.now, restHub, renewal)
	if spared := answer != nil && Idle(r, r.now-1, r.now); spared != want {
		r.t.Errorf("%s, the hub's own answer is %v", when, answer)
	}
}

func TestOnlyARunWithNoLeasesAndAllOfItsFeedIsSparedTheLog(t *testing.T) {
	r := newResting(t)
	r.wantSpared(true, "with no lease", r.renewal())
	if Rested(r, r.now, restHub+1, r.renewal()) != nil {
		t.Error("a hub answers for a run that rests at another")
	}

	r.apply(&proto.LockCommand{Run: r.run, Body: &proto.LockCommand_Attach_{Attach: &proto.LockCommand_Attach{
		Client: "ann", Identity: "ann", Attach: &proto.LockAttach{Number: 1, Ttl: int64(time.Minute)},
	}}})
	r.wantSpared(false, "after an attach", r.renewal())
	r.apply(r.renewal())
	unaware := r.renewal()
	r.wantSpared(false, "with a lease", unaware)

	r.apply(&proto.LockCommand{Run: r.run, Body: &proto.LockCommand_Expire_{Expire: &proto.LockCommand_Expire{Client: "ann", Attach: 1}}})
	r.apply(r.renewal())
	r.wantSpared(false, "at a station that has not heard of the lease's end", unaware)
	r.wantSpared(true, "at one that has", r.renewal())

	r.now += int64(graveLife)
	r.wantSpared(false, "with a grave to sweep", r.renewal())
	r.apply(r.renewal())
	r.wantSpared(true, "after the sweep", r.renewal())
	if Idle(r, r.now, r.now) || Idle(r, r.now-int64(stampEvery), r.now) {
		t.Error("the log is idle while its time stands still, or when its last entry is old")
	}
}

func TestARestingStationIsUpUntilItsRestIsEnded(t *testing.T) {
	r := newResting(t)
	var watch Watch
	for at := time.Duration(0); at < 2*runLife; at += time.Second {
		if commands := watch.Look(r, at); commands != nil {
			t.Fatalf("after %v the leader proposes %v", at, commands)
		}
	}
	r.now += int64(time.Hour)
	all := func(*proto.LockRun) bool { return true }
	overtaken := RestEndings(r, all)[0]
	r.apply(r.renewal())
	r.apply(overtaken)
	r.now += int64(time.Hour)
	if !LiveStations(r, r.now)["site"] || LastHeard(r, r.now, "site") != r.now {
		t.Error("it is down while it rests")
	}

	r.apply(RestEndings(r, all)[0])
	lapse := r.now + int64(lock.StationLease-RestSilence)
	if !LiveStations(r, lapse-1)["site"] || LiveStations(r, lapse)["site"] {
		t.Error("it does not go down a lease after it was last heard")
	}
}

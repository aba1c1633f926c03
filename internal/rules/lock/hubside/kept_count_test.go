package hubside

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/kv"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/rules/ruleset"
)

// keeper takes and unlocks kept holds, each through a client of its own.
type keeper struct {
	t       *testing.T
	state   *kv.Memory
	run     uint64
	clients int
}

func newKeeper(t *testing.T) *keeper {
	k := &keeper{t: t, state: new(kv.Memory)}
	k.run = Begin(k.state, 1).startRun("site")
	return k
}

func (k *keeper) upgrade() {
	if err := ruleset.Raise(k.state, 2); err != nil {
		k.t.Fatal(err)
	}
	CountKept(k.state)
}

// apply returns the refusal that a command's client is sent, or nil.
func (k *keeper) apply(c *proto.LockCommand) error {
	e := Begin(k.state, 1)
	if _, err := e.Apply(c); err != nil {
		k.t.Fatal(err)
	}
	for _, event := range e.batches[k.run].GetEvents() {
		if denial := event.GetDenial(); denial != nil {
			return fault.Decode(denial.Error)
		}
	}
	return nil
}

func (k *keeper) ask(identity string, r *proto.LockRequest) error {
	k.clients++
	r.Id = 1
	r.Pass = &proto.LockPass{Number: Begin(k.state, 1).take(1), Issued: 1}
	attach := &proto.LockCommand_Attach{
		Client:   fmt.Sprint(identity, k.clients),
		Identity: identity,
		Attach:   &proto.LockAttach{Number: 1, Ttl: int64(time.Minute), Waits: []*proto.LockRequest{r}},
	}
	return k.apply(&proto.LockCommand{Run: k.run, Body: &proto.LockCommand_Attach_{Attach: attach}})
}

func (k *keeper) unlock(identity, owner, name string) {
	unlock := &proto.LockUnlock{Identity: identity, Owner: owner, Names: []string{name}, Basis: Counter(k.state)}
	_ = k.apply(&proto.LockCommand{Body: &proto.LockCommand_Unlock{Unlock: unlock}}) // a wait that it ends is told so
}

func TestAnIdentityKeepsOnlySoManyLocks(t *testing.T) {
	k := newKeeper(t)
	k.upgrade()
	kv.SetNumber(k.state, keptCounts.Text("ann"), maxKept-2)
	want := func(want error, identity, owner string, names ...string) {
		t.Helper()
		if err := k.ask(identity, &proto.LockRequest{Owner: owner, Names: names}); !errors.Is(err, want) {
			t.Errorf("%s/%s asked for %v, and got %v; want %v", identity, owner, names, err, want)
		}
	}
	want(fault.Full, "ann", "robot", "a", "b", "c")
	want(nil, "ann", "robot", "a", "b")
	want(fault.Full, "ann", "drone", "c")
	want(nil, "ann", "robot", "a") // asking again adds nothing
	want(nil, "ann", "", "leased")
	want(nil, "bob", "robot", "d")
	k.unlock("ann", "robot", "a")
	want(nil, "ann", "drone", "c")
}

func TestTheCountOfKeptLocksFollowsEveryChange(t *testing.T) {
	for seed := range uint64(30) {
		k := newKeeper(t)
		random := rand.New(rand.NewPCG(seed, 7))
		pick := func(from ...string) string { return from[random.IntN(len(from))] }
		for step := range 80 {
			identity, owner := pick("ann", "bob"), pick("robot", "drone")
			names := []string{pick("a", "b"), pick("c", "d")}
			switch random.IntN(6) { // many are refused, which is no matter here
			case 0:
				_ = k.ask(identity, &proto.LockRequest{Owner: owner, Names: names})
			case 1:
				_ = k.ask(identity, &proto.LockRequest{Owner: owner, Any: names})
			case 2:
				_ = k.ask(identity, &proto.LockRequest{Owner: owner, Names: names[:1], Try: true})
			default:
				k.unlock(identity, owner, pick(names...))
			}
			if step == 20 {
				k.upgrade()
			}
			var want uint64
			for c := range kv.Records[proto.LockClaim](k.state, claims, claims.End()) {
				if c.Identity == identity && step >= 20 {
					want += uint64(len(c.Names))
				}
			}
			if got := kv.Number(k.state, keptCounts.Text(identity)); got != want {
				t.Fatalf("seed %d, step %d: the count for %s is %d, want %d", seed, step, identity, got, want)
			}
		}
	}
}

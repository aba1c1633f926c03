package cluster

import (
	"errors"
	"testing"

	"github.com/baton/baton/internal/fault"
	"github.com/baton/baton/internal/identity"
	"github.com/baton/baton/internal/kv"
	"github.com/baton/baton/internal/proto"
)

func TestRulesRiseOnlyToWhatEveryHubKnows(t *testing.T) {
	var state kv.Memory
	Found(&state)
	Announce(&state, &proto.Node{Name: "new", Rules: Rules + 1})
	Announce(&state, &proto.Node{Name: "old", Rules: Rules})
	for want, hubs := range map[uint32][]string{Rules + 1: {"new"}, Rules: {"new", "old"}, 0: {"new", "silent"}} {
		if got := SharedRules(&state, hubs); got != want {
			t.Errorf("%v share version %d, want %d", hubs, got, want)
		}
	}
	if err := RaiseRules(&state, Rules-1); err != nil || RulesInForce(&state) != Rules {
		t.Errorf("a late repeat left version %d (%v)", RulesInForce(&state), err)
	}
	if err := RaiseRules(&state, Rules+1); err == nil {
		t.Error("this program went on under rules that it does not know")
	}
}

func TestAnOrderRunsOnceAndOnlyForAnAdmin(t *testing.T) {
	var state kv.Memory
	pin := identity.Random(32)
	sign := func(name string, role proto.Role) *proto.Signed {
		creds := &identity.Creds{Name: name, Pin: pin, Seed: identity.NewKey().Seed()}
		identity.Mirror(&state, &proto.Identity{Name: name, Role: role, Key: identity.Public(creds.Key())})
		signed, err := creds.Seal(identity.ForOrder, &proto.Order{Id: identity.Random(OrderIDBytes)})
		if err != nil {
			t.Fatal(err)
		}
		return signed
	}
	order := sign("admin", proto.Role_ROLE_ADMIN)
	runs := 0
	for i, step := range []struct {
		signed        *proto.Signed
		outcome, want error
		runs          int
	}{
		{sign("depot", proto.Role_ROLE_STATION), nil, fault.Denied, 0},
		{sign("admin", proto.Role_ROLE_ADMIN), nil, fault.Denied, 0}, // not the key on record
		{order, fault.Unavailable, fault.Unavailable, 1},
		{order, fault.Conflict, fault.Conflict, 2},
		{order, nil, fault.Conflict, 2},
	} {
		err := Obey(&state, pin, step.signed, func(*proto.Order) error {
			runs++
			return step.outcome
		})
		if !errors.Is(err, step.want) || runs != step.runs {
			t.Errorf("step %d: %v after %d runs", i, err, runs)
		}
	}
}

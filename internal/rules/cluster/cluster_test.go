package cluster

import (
	"errors"
	"slices"
	"testing"

	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/kv"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/rules/identity"
)

func TestRulesRiseOnlyToWhatEveryHubKnows(t *testing.T) {
	var state kv.Memory
	Announce(&state, &proto.Node{Name: "new", Rules: 2})
	Announce(&state, &proto.Node{Name: "old", Rules: 1})
	for want, hubs := range map[uint32][]string{2: {"new"}, 1: {"new", "old"}, 0: {"new", "silent"}} {
		if got := SharedRules(&state, hubs); got != want {
			t.Errorf("%v share version %d, want %d", hubs, got, want)
		}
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
		err := Obey(&state, 0, pin, step.signed, func(*proto.Order) error {
			runs++
			return step.outcome
		})
		if !errors.Is(err, step.want) || runs != step.runs {
			t.Errorf("step %d: %v after %d runs", i, err, runs)
		}
	}
}

func TestOutcomesAreForgottenOnlyOnceTheirOrdersAreTooOld(t *testing.T) {
	var state kv.Memory
	admin := &identity.Creds{Name: "admin", Pin: identity.Random(32), Seed: identity.NewKey().Seed()}
	identity.Mirror(&state, &proto.Identity{Name: admin.Name, Role: proto.Role_ROLE_ADMIN, Key: identity.Public(admin.Key())})
	const step = orderLife / 5
	var all []*proto.Signed
	for now := orderLife; len(all) < 20; now += step {
		signed, err := admin.Seal(identity.ForOrder, &proto.Order{Id: identity.Random(OrderIDBytes), Made: now + int64(len(all)%3-1)*step})
		if err != nil {
			t.Fatal(err)
		}
		all = append(all, signed)
		runs := 0
		for _, signed := range all {
			err := Obey(&state, now, admin.Pin, signed, func(*proto.Order) error {
				runs++
				return nil
			})
			if err != nil && !errors.Is(err, fault.Conflict) {
				t.Fatal(err)
			}
		}
		if kept := len(slices.Collect(kv.Records[proto.OrderOutcome](&state, orders, orders.End()))); runs != 1 || kept > 7 {
			t.Fatalf("of %d orders, %d ran again and %d are kept", len(all), runs-1, kept)
		}
	}
}

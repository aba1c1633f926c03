package identity

import (
	"errors"
	"slices"
	"testing"

	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/kv"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/rules/ruleset"
)

// enrolments is the hubs' state, for tests that make tokens and spend them.
type enrolments struct {
	kv.Memory
	t *testing.T
}

func (e *enrolments) raise(version uint32) {
	if err := ruleset.Raise(e, version); err != nil {
		e.t.Fatal(err)
	}
}

func (e *enrolments) token(name string, rights ...string) (*proto.Enrol, error) {
	once := NewKey()
	err := CreateToken(e, 1, "admin", &proto.Voucher{Name: name, Role: proto.Role_ROLE_USER, Rights: rights, TokenKey: Public(once), Lifetime: 100})
	return Spend(&proto.Token{Secret: once.Seed()}, Public(NewKey())), err
}

func (e *enrolments) spend(token *proto.Enrol, err error) *proto.Identity {
	e.t.Helper()
	if err != nil {
		e.t.Fatal(err)
	}
	id, err := Enrol(e, 1, nil, token)
	if err != nil {
		e.t.Fatal(err)
	}
	return id
}

func TestSendingNeedsARight(t *testing.T) {
	e := &enrolments{t: t}
	e.raise(2)
	for _, c := range []struct {
		id       *proto.Identity
		to       string
		expected error
	}{
		{e.spend(e.token("ann")), "bob", nil},
		{e.spend(e.token("lift", "lock:lift/*")), "bob", fault.Denied},
		{e.spend(e.token("boss", "send:robot-*")), "robot-7", nil},
		{Find(e, "boss"), "bob", fault.Denied},
	} {
		if err := AllowSend(c.id, c.to); !errors.Is(err, c.expected) {
			t.Errorf("%s sends to %s: got %v, want %v", c.id.Name, c.to, err, c.expected)
		}
	}
}

func TestWhoeverCouldSendKeepsThatAsTheRulesRise(t *testing.T) {
	e := &enrolments{t: t}
	e.raise(1)
	lift := e.spend(e.token("lift", "lock:lift/*"))
	e.spend(e.token("guest", "auction:gala"))
	e.spend(e.token("special", "lock:reboot/*"))
	if err := AllowSend(lift, "bob"); err != nil {
		t.Errorf("under the old rules: %v", err)
	}
	if _, err := e.token("early", "send:bob"); !errors.Is(err, fault.Conflict) {
		t.Errorf("a right that an older hub would refuse: %v", err)
	}
	fresh, errFresh := e.token("fresh", "group:ops")
	replacement, errReplacement := e.token("lift", "lock:door")

	e.raise(2)
	GrantSend(e, "special")
	for name, want := range map[string][]string{"lift": {"lock:lift/*", "send:*"}, "guest": {"auction:gala"}, "special": {"lock:reboot/*"}} {
		if got := Find(e, name).Rights; !slices.Equal(got, want) {
			t.Errorf("%s has %q, want %q", name, got, want)
		}
	}
	if AllowSend(Find(e, "guest"), "bob") == nil {
		t.Error("a guest may send")
	}
	for _, id := range []*proto.Identity{e.spend(fresh, errFresh), e.spend(replacement, errReplacement)} {
		if err := AllowSend(id, "bob"); err != nil {
			t.Errorf("with a token from before: %v", err)
		}
	}
	if err := Amend(e, "admin", &proto.Amendment{Name: "lift", Body: &proto.Amendment_Deny{Deny: "send:*"}}); err != nil || AllowSend(Find(e, "lift"), "bob") == nil {
		t.Errorf("the right could not be taken away: %v", err)
	}
}

func TestTwoRightsInOneAreRefused(t *testing.T) {
	e := &enrolments{t: t}
	e.raise(1)
	e.spend(e.token("old", "lock:*, group:*"))
	e.raise(2)
	for _, right := range []string{"lock:*, group:*", "lock:*,group:*", "lock:a group:b", "group:ops;send:*"} {
		_, asToken := e.token("ann", right)
		asAmendment := Amend(e, "admin", &proto.Amendment{Name: "old", Body: &proto.Amendment_Allow{Allow: right}})
		if !errors.Is(asToken, fault.Invalid) || !errors.Is(asAmendment, fault.Invalid) {
			t.Errorf("%q: got %v and %v", right, asToken, asAmendment)
		}
	}
	e.spend(e.token("ann", "lock:hall 3, east", "lock:deadlock:*", "group:a:lock:b"))
	err := Amend(e, "admin", &proto.Amendment{Name: "old", Body: &proto.Amendment_Deny{Deny: "lock:*, group:*"}})
	if left := Find(e, "old").Rights; err != nil || len(left) != 0 {
		t.Errorf("one from before could not be taken away: %q, %v", left, err)
	}
}

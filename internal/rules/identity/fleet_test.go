package identity

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/proto"
)

func newEnrolments(t *testing.T) *enrolments {
	e := &enrolments{t: t}
	e.raise(2)
	return e
}

// fleetToken makes a token that lasts from the time 1 to 101.
func (e *enrolments) fleetToken(pattern string, uses uint32, rights ...string) (secret []byte, err error) {
	once := NewKey()
	v := &proto.Voucher{Name: pattern, Role: proto.Role_ROLE_USER, Rights: rights, TokenKey: Public(once), Lifetime: 100, Uses: uses}
	return once.Seed(), CreateFleetToken(e, 1, "admin", v)
}

func (e *enrolments) fleet(pattern string, uses uint32, rights ...string) (secret []byte) {
	e.t.Helper()
	secret, err := e.fleetToken(pattern, uses, rights...)
	if err != nil {
		e.t.Fatal(err)
	}
	return secret
}

// as asks for a name without the checks that a client makes first.
func as(secret []byte, name string) *proto.Enrol {
	return Spend(&proto.Token{Secret: secret, Fleet: true, Name: name}, Public(NewKey()))
}

func (e *enrolments) refuses(stamp int64, request *proto.Enrol, code fault.Code, text string) {
	e.t.Helper()
	if _, err := Enrol(e, stamp, nil, request); !errors.Is(err, code) || !strings.Contains(err.Error(), text) {
		e.t.Errorf("enrolling %q: want %v with %q, got %v", request.Name, code, text, err)
	}
}

func TestAFleetTokenEnrolsItsNumberAndNoMore(t *testing.T) {
	e := newEnrolments(t)
	secret := e.fleet("robot-*", 3, "lock:robots/{self}/*", "send:{self}")
	e.refuses(1, as(secret, "crane-1"), fault.Denied, "fits robot-*")
	e.refuses(1, as(secret, ""), fault.Usage, "--name")
	e.refuses(102, as(secret, "robot-1"), fault.Unidentified, "expired")
	renamed := as(secret, "robot-1")
	renamed.Name = "robot-2"
	e.refuses(1, renamed, fault.Unidentified, "signature")

	for i := range 3 {
		name := fmt.Sprint("robot-", i)
		request := as(secret, name)
		for range 2 { // the second is a repeat
			if id := e.spend(request, nil); !slices.Equal(id.Rights, []string{"lock:robots/" + name + "/*", "send:" + name}) {
				t.Errorf("%s has the rights %q", name, id.Rights)
			}
		}
	}
	e.refuses(1, as(secret, "robot-3"), fault.Unidentified, "used up")
	if open := TokenPage(e, 1, nil, 10); len(open) != 0 {
		t.Errorf("a token that is used up is listed: %v", open)
	}
}

func TestAFleetTokenNeverReplacesAnIdentity(t *testing.T) {
	e := newEnrolments(t)
	secret := e.fleet("*", 9)
	Change(e, &proto.Identity{Name: "admin", Role: proto.Role_ROLE_ADMIN})
	stolen := as(secret, "stolen")
	e.spend(stolen, nil)
	if err := Amend(e, "admin", &proto.Amendment{Name: "stolen", Body: &proto.Amendment_Revoke{Revoke: true}}); err != nil {
		t.Fatal(err)
	}
	before := Revision(e)
	e.refuses(1, as(secret, "admin"), fault.Exists, "never replaces")
	e.refuses(1, as(secret, "stolen"), fault.Exists, "never replaces")
	e.refuses(1, stolen, fault.Unidentified, "revoked")
	e.refuses(1, as(secret, ConsoleName("admin", "")), fault.Denied, "does not fit")
	if Revision(e) != before {
		t.Error("a refusal changed an identity")
	}
}

func TestAFleetTokenCanBeVoided(t *testing.T) {
	for how, void := range map[string]func(e *enrolments, tokenKey []byte) error{
		"withdrawn": func(e *enrolments, tokenKey []byte) error { return WithdrawToken(e, tokenKey) },
		"maker revoked": func(e *enrolments, _ []byte) error {
			return Amend(e, "other", &proto.Amendment{Name: "admin", Body: &proto.Amendment_Revoke{Revoke: true}})
		},
		"restored": func(e *enrolments, _ []byte) error {
			Restore(e, 1, "admin", LostAfter(e))
			return nil
		},
	} {
		t.Run(how, func(t *testing.T) {
			e := newEnrolments(t)
			Change(e, &proto.Identity{Name: "admin", Role: proto.Role_ROLE_ADMIN})
			secret := e.fleet("robot-*", 9)
			first := as(secret, "robot-1")
			e.spend(first, nil)
			if err := void(e, first.TokenKey); err != nil {
				t.Fatal(err)
			}
			e.refuses(1, as(secret, "robot-2"), fault.Unidentified, "does not know that token")
			if err := Current(Find(e, "robot-1"), "robot-1", first.Key); err != nil {
				t.Error(err)
			}
		})
	}
}

func TestNoNameWidensARight(t *testing.T) {
	const right = "lock:robots/{self}/*"
	for _, name := range []string{"robot-*", "robot-1/arm", "robot-1:a", "robot-+", "robot-#", "robot-{self}"} {
		e := newEnrolments(t)
		_, byFleet := Enrol(e, 1, nil, as(e.fleet("robot-*", 9, right), name))
		_, byToken := e.token(name, right)
		e.spend(e.token(name, "lock:*"))
		byAllow := Amend(e, "admin", &proto.Amendment{Name: name, Body: &proto.Amendment_Allow{Allow: right}})
		_, byKey := keyring{t, e}.create(1, name, &proto.BearerKey{Rights: []string{right}})
		for way, err := range map[string]error{"fleet token": byFleet, "token": byToken, "allow": byAllow, "key": byKey} {
			if err == nil || !strings.Contains(err.Error(), name) {
				t.Errorf("%s for %q: %v", way, name, err)
			}
		}
	}
}

func TestSelfIsFilledInWhereverARightIsGiven(t *testing.T) {
	e := newEnrolments(t)
	e.spend(e.token("r7", "lock:{self}/*"))
	for _, a := range []*proto.Amendment{
		{Name: "r7", Body: &proto.Amendment_Allow{Allow: "group:{self}"}},
		{Name: "r7", Body: &proto.Amendment_Allow{Allow: "send:{self}"}},
		{Name: "r7", Body: &proto.Amendment_Deny{Deny: "send:{self}"}},
	} {
		if err := Amend(e, "admin", a); err != nil {
			t.Fatal(err)
		}
	}
	if _, err := (keyring{t, e}).create(1, "r7", &proto.BearerKey{Rights: []string{"lock:{self}/arm"}}); err != nil {
		t.Fatal(err)
	}
	id := Find(e, "r7")
	if got := slices.Concat(id.Rights, id.BearerKeys[0].Rights); !slices.Equal(got, []string{"lock:r7/*", "group:r7", "lock:r7/arm"}) {
		t.Errorf("the rights are %q", got)
	}
}

func TestAFleetTokenThatCouldNotWorkIsRefused(t *testing.T) {
	e := newEnrolments(t)
	for _, c := range []struct {
		pattern     string
		uses        uint32
		right, text string
	}{
		{"robot", 2, "lock:*", "write a pattern"},
		{"robot-*", MaxUses + 1, "lock:*", "from 1 to"},
		{"robot-*", 2, "lock:{self}*", "touches a *"},
		{"robot-*", 2, "lock:*{self}", "touches a *"},
		{"wh1/robot-*", 2, "lock:{self}", "has a /"},
	} {
		if _, err := e.fleetToken(c.pattern, c.uses, c.right); !errors.Is(err, fault.Invalid) || !strings.Contains(err.Error(), c.text) {
			t.Errorf("%v: %v", c, err)
		}
	}
}

func TestFleetsWaitForRulesVersion2(t *testing.T) {
	e := &enrolments{t: t}
	e.raise(1)
	if _, err := e.fleetToken("robot-*", 2); !errors.Is(err, fault.Conflict) {
		t.Errorf("a fleet token: %v", err)
	}
	// An older hub may have put this in the log, and every hub must apply it as that one does.
	if id := e.spend(e.token("r7", "lock:{self}")); !slices.Equal(id.Rights, []string{"lock:{self}"}) {
		t.Errorf("the rights are %q", id.Rights)
	}
}

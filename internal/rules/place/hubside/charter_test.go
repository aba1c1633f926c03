package hubside

import (
	"errors"
	"testing"

	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/kv"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/rules/identity"
	"github.com/baton/baton/internal/rules/place/logside"
	"github.com/baton/baton/internal/rules/ruleset"
)

// register is the hubs' state, with the means to enrol and enlist stations.
type register struct {
	Hubs
	t *testing.T
}

func newRegister(t *testing.T) register {
	r := register{Hubs{Log: logside.Log{Tx: new(kv.Memory), Stamp: 1}}, t}
	r.want(nil, ruleset.Raise(r.Tx, ruleset.Placements))
	return r
}

func (r register) want(want, got error) {
	r.t.Helper()
	if !errors.Is(got, want) {
		r.t.Fatalf("got %v, want %v", got, want)
	}
}

// token returns the way to spend a new token.
func (r register) token(name string, role proto.Role, site string) (spend func() (*proto.Identity, error), err error) {
	once := identity.NewKey()
	err = identity.CreateToken(r.Tx, 1, "admin", &proto.Voucher{Name: name, Role: role, Site: site, TokenKey: identity.Public(once), Lifetime: 1})
	return func() (*proto.Identity, error) {
		return identity.Enrol(r.Tx, 1, nil, identity.Spend(&proto.Token{Secret: once.Seed()}, identity.Public(identity.NewKey())))
	}, err
}

func (r register) station(name, site string) *proto.Identity {
	r.t.Helper()
	spend, err := r.token(name, proto.Role_ROLE_STATION, site)
	r.want(nil, err)
	id, err := spend()
	r.want(nil, err)
	return id
}

func (r register) revoke(stations ...*proto.Identity) {
	for _, id := range stations {
		r.want(nil, identity.Amend(r.Tx, "admin", &proto.Amendment{Name: id.Name, Body: &proto.Amendment_Revoke{Revoke: true}}))
	}
}

// enlists checks which log a station is told that its site has.
func (r register) enlists(station *proto.Identity, id, has, told uint64) {
	r.t.Helper()
	r.want(nil, r.enlist(&proto.SiteMember{Station: station.Name, Key: station.Key, Id: id, Log: has}))
	if log, _ := Charter(r.Tx, identity.SiteOf(station)); log != told {
		r.t.Fatalf("%s is told of the log %d, want %d", station.Name, log, told)
	}
}

func TestASiteHasOneLog(t *testing.T) {
	r := newRegister(t)
	a, b, c := r.station("wh", ""), r.station("wh-b", "wh"), r.station("wh-c", "wh")
	r.enlists(b, 2, 0, 2) // whoever comes first founds it
	r.enlists(a, 1, 0, 2)
	r.enlists(b, 2, 0, 2) // and is told so again after a crash
	r.enlists(c, 3, 2, 2)
	r.enlists(b, 4, 0, 2) // the founder has lost its database
	r.enlists(r.station("wh", ""), 5, 0, 2)
	r.want(fault.Unidentified, r.enlist(&proto.SiteMember{Station: a.Name, Key: a.Key, Id: 1}))
	r.want(fault.Exists, r.enlist(&proto.SiteMember{Station: c.Name, Key: c.Key, Id: 3, Log: 9}))

	r.revoke(a, b)
	r.enlists(c, 3, 0, 2) // a late copy of its first word
	if !GoesOnWithout(r.Tx, a) || !GoesOnWithout(r.Tx, b) {
		t.Error("a station that was removed would stop its site")
	}
	r.revoke(c)
	r.enlists(r.station("wh-c", ""), 6, 0, 6)
	if GoesOnWithout(r.Tx, b) || GoesOnWithout(r.Tx, c) {
		t.Error("a station of the old log would go on serving beside the new one")
	}
}

func TestNoNameIsASiteAndSomethingElse(t *testing.T) {
	r := newRegister(t)
	identity.Change(r.Tx, &proto.Identity{Name: "hub", Role: proto.Role_ROLE_HUB})
	early, err := r.token("wh", proto.Role_ROLE_USER, "")
	r.want(nil, err)
	r.station("wh-b", "wh")
	_, err = early()
	r.want(fault.Exists, err)

	const station = proto.Role_ROLE_STATION
	for _, try := range []struct {
		name string
		role proto.Role
		site string
		want error
	}{
		{"wh", proto.Role_ROLE_HUB, "", fault.Exists},
		{"wh", station, "other", fault.Exists},
		{"wh-b", station, "other", fault.Conflict},
		{"x", station, "wh-b", fault.Conflict},
		{"x", station, "hub", fault.Conflict},
		{"x", proto.Role_ROLE_WORKER, "wh", fault.Invalid},
		{"wh", station, "", nil},
		{"wh", station, "wh", nil},
	} {
		if _, err := r.token(try.name, try.role, try.site); !errors.Is(err, try.want) {
			t.Errorf("%+v: got %v", try, err)
		}
	}
	if again := r.station("wh-b", ""); again.Site != "wh" {
		t.Errorf("a new key moved the station to %q", again.Site)
	}
	for i := range identity.MaxStations - 1 {
		r.station(string(rune('a'+i)), "wh")
	}
	_, err = r.token("z", station, "wh")
	r.want(fault.Full, err)
}

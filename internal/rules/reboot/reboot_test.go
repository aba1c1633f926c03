package reboot

import (
	"bytes"
	"errors"
	"slices"
	"testing"

	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/kv"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/rules/identity"
	"github.com/baton/baton/internal/rules/ruleset"
)

var (
	allowMore = &proto.Amendment{Name: Identity, Body: &proto.Amendment_Allow{Allow: "lock:other/*"}}
	denyAll   = &proto.Amendment{Name: Identity, Body: &proto.Amendment_Deny{Deny: "lock:*"}}
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestAChangeOfRightsStopsNeitherEnableNorDisable(t *testing.T) {
	for _, amendment := range []*proto.Amendment{allowMore, denyAll} {
		tx := new(kv.Memory)
		must(t, ruleset.Raise(tx, 2))
		must(t, Set(tx, Hash("first")))

		must(t, identity.Amend(tx, "admin", amendment))
		must(t, Set(tx, Hash("second")))
		if id := identity.Find(tx, Identity); !bytes.Equal(id.Key, Hash("second")) || !slices.Equal(id.Rights, rights) {
			t.Errorf("after %v, enabling leaves %v", amendment, id)
		}

		must(t, identity.Amend(tx, "admin", amendment))
		must(t, Set(tx, nil))
		if id := identity.Find(tx, Identity); !id.Revoked {
			t.Errorf("after %v, disabling leaves %v", amendment, id)
		}
	}
}

func TestVersion1KnowsItsIdentityOnlyByItsExactRights(t *testing.T) {
	tx := new(kv.Memory)
	must(t, Set(tx, Hash("first")))
	if kv.Any(tx, kv.Table("reboot/k"), kv.Table("reboot/k").End()) {
		t.Error("it stores what the first release does not")
	}
	must(t, identity.Amend(tx, "admin", allowMore))
	if err := Set(tx, nil); !errors.Is(err, fault.Exists) {
		t.Errorf("disabling gives %v, unlike at a hub of the first release", err)
	}
	must(t, ruleset.Raise(tx, 2))
	must(t, Set(tx, nil))
}

func TestAUserThatHasTheNameIsLeftAlone(t *testing.T) {
	tx := new(kv.Memory)
	must(t, ruleset.Raise(tx, 2))
	expectRefusal := func(rights []string) {
		t.Helper()
		identity.Change(tx, &proto.Identity{Name: Identity, Role: proto.Role_ROLE_USER, Key: []byte("a user's"), Rights: rights})
		for _, hash := range [][]byte{nil, Hash("secret")} {
			if err := Set(tx, hash); !errors.Is(err, fault.Exists) {
				t.Errorf("beside a user with %v, it gives %v", rights, err)
			}
		}
	}
	expectRefusal(identity.DefaultRights(tx))

	must(t, identity.Amend(tx, "admin", &proto.Amendment{Name: Identity, Body: &proto.Amendment_Revoke{Revoke: true}}))
	must(t, Set(tx, Hash("first")))
	expectRefusal(rights) // a token for the name keeps its rights
}

package identity

import (
	"bytes"
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/kv"
	"github.com/baton/baton/internal/base/proto"
)

// keyring is a directory with the identities admin, robot and site.
type keyring struct {
	*testing.T
	tx kv.Txn
}

func newKeyring(t *testing.T) keyring {
	r := keyring{t, new(kv.Memory)}
	Change(r.tx, &proto.Identity{Name: "admin", Role: proto.Role_ROLE_ADMIN})
	Change(r.tx, &proto.Identity{Name: "robot", Role: proto.Role_ROLE_USER, Rights: []string{"lock:lift/*", "group:ops"}})
	Change(r.tx, &proto.Identity{Name: "site", Role: proto.Role_ROLE_STATION})
	return r
}

func (r keyring) create(stamp int64, name string, k *proto.BearerKey) (*Creds, error) {
	text, hash := NewBearerKey(name)
	key, err := ParseBearerKey(text, nil)
	if err != nil {
		r.Fatal(err)
	}
	k.Hash = hash
	return key, ChangeKeys(r.tx, stamp, "admin", &proto.KeyChange{Name: name, Body: &proto.KeyChange_Create{Create: k}})
}

func (r keyring) through(key *Creds, now int64) (*proto.Identity, error) {
	return Through(Find(r.tx, key.Name), Public(key.Key()), now)
}

func (r keyring) want(want, got error) {
	r.Helper()
	if !errors.Is(got, want) {
		r.Fatalf("want %v, got %v", want, got)
	}
}

func TestABearerKeyIsReadHoweverItWasCopied(t *testing.T) {
	text, _ := NewBearerKey("röbot 7")
	for _, copied := range []string{text, "\ufeff" + text + "\r\n", `“` + text + `”`, text[:20] + "\n " + text[20:]} {
		if key, err := ParseBearerKey(copied, nil); err != nil || key.Name != "röbot 7" || !key.Bearer {
			t.Errorf("%q gave %v, %v", copied, key, err)
		}
	}
	for end := range len(text) {
		if _, err := ParseBearerKey(text[:end], nil); !errors.Is(err, fault.Unidentified) {
			t.Errorf("%d characters of a key gave %v", end, err)
		}
	}
}

func TestABearerKeyCountsUntilItEnds(t *testing.T) {
	r := newKeyring(t)
	record := &proto.BearerKey{}
	first, err := r.create(100, "robot", record)
	r.want(nil, err)
	brief, err := r.create(100, "robot", &proto.BearerKey{Lifetime: 50})
	r.want(nil, err)
	if stored, _ := proto.Marshal(Find(r.tx, "robot")); bytes.Contains(stored, first.Seed) || bytes.Contains(stored, Public(first.Key())) {
		t.Error("the directory has more of a key than its hash")
	}
	_, err = r.through(brief, 149)
	r.want(nil, err)
	_, err = r.through(brief, 150)
	r.want(fault.Unidentified, err)
	_, err = r.through(&Creds{Name: "admin", Seed: first.Seed}, 100)
	r.want(fault.Unidentified, err)

	revoke := &proto.KeyChange{Name: "robot", Body: &proto.KeyChange_Revoke{Revoke: KeyID(record)}}
	r.want(nil, ChangeKeys(r.tx, 110, "robot", revoke))
	r.want(fault.NotFound, ChangeKeys(r.tx, 110, "robot", revoke))
	_, err = r.through(first, 120)
	r.want(fault.Unidentified, err)
	_, err = r.through(brief, 120)
	r.want(nil, err)
	r.want(nil, Amend(r.tx, "admin", &proto.Amendment{Name: "robot", Body: &proto.Amendment_Revoke{Revoke: true}}))
	_, err = r.through(brief, 120)
	r.want(fault.Unidentified, err)
}

func TestABearerKeyNeverHasMoreThanItsIdentity(t *testing.T) {
	r := newKeyring(t)
	_, err := r.create(1, "robot", &proto.BearerKey{Rights: []string{"lock:*"}})
	r.want(fault.Denied, err)
	_, err = r.create(1, "site", &proto.BearerKey{})
	r.want(fault.Invalid, err)

	key, err := r.create(1, "robot", &proto.BearerKey{Rights: []string{"lock:lift/a*", "group:ops"}})
	r.want(nil, err)
	robot := Find(r.tx, "robot")
	robot.Rights = []string{"lock:lift/a1", "lock:lift/b1"}
	Change(r.tx, robot)
	if id, err := r.through(key, 2); err != nil || !slices.Equal(id.Rights, []string{"lock:lift/a1"}) {
		t.Errorf("the key has %v, %v", id.GetRights(), err)
	}

	key, err = r.create(1, "admin", &proto.BearerKey{Rights: []string{"lock:door"}})
	r.want(nil, err)
	id, err := r.through(key, 2)
	r.want(nil, err)
	r.want(nil, Allow(id, Lock, "door"))
	r.want(fault.Denied, Allow(id, Lock, "lift"))
	r.want(fault.Denied, AllowAdmin(id))
}

func TestBearerKeysAreBoundedAndExpiredOnesMakeRoom(t *testing.T) {
	r := newKeyring(t)
	_, err := r.create(1, "admin", &proto.BearerKey{Rights: slices.Repeat([]string{"lock:" + strings.Repeat("x", 200)}, 100)})
	r.want(fault.Full, err)
	for range maxBearerKeys {
		_, err := r.create(1, "robot", &proto.BearerKey{Lifetime: 10})
		r.want(nil, err)
	}
	_, err = r.create(10, "robot", &proto.BearerKey{})
	r.want(fault.Full, err)
	_, err = r.create(11, "robot", &proto.BearerKey{})
	r.want(nil, err)
}

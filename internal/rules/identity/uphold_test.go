package identity

import (
	"slices"
	"testing"
	"time"

	"github.com/baton/baton/internal/base/kv"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/rules/ruleset"
)

// lostEra returns a directory as restored from a backup, and what a station saw of each change that the backup lacks.
func lostEra(t *testing.T, rules uint32, first *proto.Identity, changes ...func(*proto.Identity)) (restored *kv.Memory, seen []*proto.Identity) {
	t.Helper()
	authority, err := NewAuthority(time.Unix(0, 0))
	if err != nil {
		t.Fatal(err)
	}
	hubs := new(kv.Memory)
	if err := ruleset.Raise(hubs, rules); err != nil {
		t.Fatal(err)
	}
	Found(hubs, authority, first)
	restored = hubs.Clone()
	for _, change := range changes {
		id := Find(hubs, first.Name)
		change(id)
		Change(hubs, id)
		Prove(hubs, id)
		seen = append(seen, id)
	}
	Restore(restored, 1000, "admin", LostAfter(restored))
	return restored, seen
}

func robot(rights ...string) *proto.Identity {
	return &proto.Identity{Name: "robot", Role: proto.Role_ROLE_USER, Key: []byte("old"), Rights: rights}
}

func withRights(rights ...string) func(*proto.Identity) {
	return func(id *proto.Identity) { id.Rights = rights }
}

func TestCopiesOnlyTakeAwayInAnyOrder(t *testing.T) {
	for _, reversed := range []bool{false, true} {
		r, seen := lostEra(t, 2, robot("lock:*", "group:ops", "send:*"),
			withRights("lock:lift/*", "group:*", "send:*", "agent:*"), withRights("lock:lift/3", "lock:door", "group:*"))
		if reversed {
			slices.Reverse(seen)
		}
		Uphold(r, seen)
		if got := Find(r, "robot"); !slices.Equal(got.Rights, []string{"lock:lift/3", "group:ops"}) || got.Revoked {
			t.Errorf("reversed %v: the robot is %v", reversed, got)
		}
	}
}

func TestALateCopyDoesNotUndoWhatAnAdminGaveAfterTheRestore(t *testing.T) {
	r, seen := lostEra(t, 2, robot("lock:*", "group:*"), withRights("group:*"), revoke)
	Uphold(r, seen)
	if !Find(r, "robot").Revoked {
		t.Fatal("the revocation does not hold")
	}
	Change(r, &proto.Identity{Name: "robot", Role: proto.Role_ROLE_USER, Key: []byte("new"), Rights: []string{"lock:*"}})
	if slices.ContainsFunc(seen, func(id *proto.Identity) bool { return IsNews(r, id) }) {
		t.Error("a second station's copies would change the robot again")
	}
}

func TestACopyHoldsAcrossTwoRestores(t *testing.T) {
	r, seen := lostEra(t, 2, robot("lock:*"), revoke)
	Restore(r, 2000, "admin", LostAfter(r))
	if after, epoch := LostSince(r, seen[0].Revision); after >= seen[0].Revision || epoch != 2000 {
		t.Errorf("the station is asked for the revisions from %d to %d", after, epoch)
	}
	if Uphold(r, seen); !Find(r, "robot").Revoked {
		t.Error("the revocation does not hold")
	}
}

func TestAStationCannotMakeUpARevocation(t *testing.T) {
	r, seen := lostEra(t, 2, robot("lock:*"), withRights("lock:*", "group:*"))
	for _, forge := range []func(*proto.Identity){revoke, withRights(), func(id *proto.Identity) { id.Key = []byte("other") }} {
		forged := proto.Clone(seen[0])
		if forge(forged); IsNews(r, forged) {
			t.Errorf("%v is believed", forged)
		}
	}
}

func TestCopiesFromBeforeProofsAreBelievedWithinLimits(t *testing.T) {
	r, seen := lostEra(t, 1, robot("lock:*", "group:*", "send:*"), withRights("group:*"))
	if Uphold(r, seen); !slices.Equal(Find(r, "robot").Rights, []string{"group:*", "send:*"}) {
		t.Errorf("the robot is %v", Find(r, "robot"))
	}
	r, seen = lostEra(t, 1, &proto.Identity{Name: "admin", Role: proto.Role_ROLE_ADMIN}, revoke)
	if IsNews(r, seen[0]) {
		t.Error("a station's bare word shuts out the last admin")
	}
}

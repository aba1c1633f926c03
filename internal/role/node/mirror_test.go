package node

import (
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/baton/baton/internal/base/kv"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/disk/store"
	"github.com/baton/baton/internal/rules/identity"
)

// testMirror has callers that are only names, and notes what each hears.
type testMirror struct {
	*Mirror[string]
	t     *testing.T
	heard []string
}

func newTestMirror(t *testing.T) *testMirror {
	db, err := store.OpenDB(vfs.NewMem(), "db", slog.New(slog.DiscardHandler))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = db.Close() })
	m := &testMirror{t: t}
	m.Mirror = NewMirror(db.Local(), func(caller string, now *proto.Identity) {
		m.heard = append(m.heard, fmt.Sprint(caller, " hears ", now.Revision))
	})
	return m
}

func (m *testMirror) take(name string, revision uint64, complete bool) {
	if err := m.Take([]*proto.Identity{{Name: name, Revision: revision}}, complete); err != nil {
		m.t.Fatal(err)
	}
}

func (m *testMirror) admit(name, caller string) {
	if _, err := m.Admit(name, func(*proto.Identity) (string, error) { return caller, nil }); err != nil {
		m.t.Fatal(err)
	}
}

func (m *testMirror) revision() (revision uint64) {
	_ = m.records.View(func(r kv.Reader) error { // a failure leaves 0, which no test wants
		revision = identity.Revision(r)
		return nil
	})
	return revision
}

func TestACallerHearsOfLaterChangesToItsOwnIdentity(t *testing.T) {
	m := newTestMirror(t)
	m.take("ann", 1, true)
	m.admit("ann", "phone")
	m.take("bob", 2, true)
	m.take("ann", 4, true)
	m.take("ann", 3, false) // from a hub that is behind
	m.take("ann", 4, false)
	m.Leave("ann", "phone")
	m.take("ann", 5, true)
	if want := []string{"phone hears 4"}; !slices.Equal(m.heard, want) {
		t.Errorf("got %q, want %q", m.heard, want)
	}
	if len(m.callers) != 0 {
		t.Errorf("after the last caller has left, the mirror keeps %v", m.callers)
	}
}

func TestARefusedCallerIsNotPresent(t *testing.T) {
	m := newTestMirror(t)
	m.admit("ann", "phone")
	unknown := errors.New("unknown")
	_, err := m.Admit("bob", func(id *proto.Identity) (string, error) {
		if id == nil {
			return "laptop", unknown
		}
		return "laptop", nil
	})
	if !errors.Is(err, unknown) || m.Present("bob") || !m.Present("ann") {
		t.Errorf("Admit returned %v; present are bob: %v, ann: %v", err, m.Present("bob"), m.Present("ann"))
	}
	if got := maps.Collect(m.Callers()); !maps.Equal(got, map[string]string{"ann": "phone"}) {
		t.Errorf("the callers are %v", got)
	}
}

// If it did, the node would never ask for the changes to others that came before it.
func TestALookUpDoesNotMoveTheMirrorOn(t *testing.T) {
	m := newTestMirror(t)
	m.take("ann", 1, true)
	m.take("bob", 9, false)
	bob, err := m.Find("bob")
	if err != nil || bob.GetRevision() != 9 || m.revision() != 1 {
		t.Errorf("the mirror is at %d, and has %v (%v)", m.revision(), bob, err)
	}
}

func TestARestoreShutsOutThoseWhomTheBackupLacks(t *testing.T) {
	m := newTestMirror(t)
	m.take("ann", 1, true)
	m.take("bob", 2, true)
	m.admit("ann", "phone")
	m.admit("bob", "laptop")
	err := m.TakeRestored([]*proto.Identity{{Name: "ann", Revision: 101}}, 100, func(caller, name string) {
		m.heard = append(m.heard, caller+" loses "+name)
	})
	if err != nil {
		t.Fatal(err)
	}
	if want := []string{"phone hears 101", "laptop loses bob"}; !slices.Equal(m.heard, want) {
		t.Errorf("got %q, want %q", m.heard, want)
	}
	bob, err := m.Find("bob")
	if err != nil || !bob.GetRevoked() || m.revision() != 101 {
		t.Errorf("the mirror is at %d, and has %v (%v)", m.revision(), bob, err)
	}
}

package replica_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/kv"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/log/consensus"
	"github.com/baton/baton/internal/log/replica"
	"github.com/baton/baton/internal/log/replica/replicatest"
)

var (
	notes = kv.Table("test/n")
	// entries counts the log entries that held a note.
	entries = kv.Table("test/e")
	must    = replicatest.Must
)

// notebook is a service that stores the name in each announcement, and refuses an empty one.
type notebook struct{ open *replica.Entry }

func newNotebook(*replica.Replica) *notebook { return new(notebook) }

func note(text string) *proto.Command {
	return &proto.Command{Body: &proto.Command_Announce{Announce: &proto.Node{Name: text}}}
}

func (n *notebook) Apply(entry *replica.Entry, command *proto.Command) (any, error) {
	said := command.GetAnnounce()
	if said == nil {
		return nil, replica.ErrNotMine
	}
	if said.Name == "" {
		return fault.Invalid.Errorf("the note is empty"), nil
	}
	if n.open == nil {
		n.open = entry
		entry.AtEnd(n.endEntry)
	}
	entry.Tx.Set(notes.Text(said.Name), []byte(said.Name))
	return "noted " + said.Name, nil
}

func (n *notebook) endEntry() {
	kv.SetNumber(n.open.Tx, entries, kv.Number(n.open.Tx, entries)+1)
	n.open = nil
}

func (*notebook) Committed()              {}
func (*notebook) Restored()               {}
func (*notebook) Chores() []replica.Chore { return nil }

// notesOf returns the notes in a replica's state, once that is current.
func notesOf(t *testing.T, r *replica.Replica) string {
	t.Helper()
	var all []string
	must(t, r.Read(t.Context(), func(state kv.Reader) error {
		for _, text := range state.Scan(notes, notes.End()) {
			all = append(all, string(text))
		}
		return nil
	}))
	return strings.Join(all, " ")
}

func TestAProposerGetsItsResultOrItsRefusal(t *testing.T) {
	r, _ := replicatest.Start(t, nil, newNotebook)
	if _, err := r.Propose(t.Context(), consensus.Urgent, note("")); !errors.Is(err, fault.Invalid) {
		t.Errorf("an empty note got %v", err)
	}
	result, err := r.Propose(t.Context(), consensus.Urgent, note("a"))
	if result != "noted a" || err != nil {
		t.Errorf("got %v, %v", result, err)
	}
	if got := notesOf(t, r); got != "a" {
		t.Errorf("the state has %q", got)
	}
}

func TestCommandsThatAreSubmittedTogetherEndOneEntry(t *testing.T) {
	r, _ := replicatest.Start(t, nil, newNotebook)
	done := make(chan error, 1)
	must(t, r.Submit(t.Context(), consensus.Bulk, func(_ []any, err error) { done <- err }, note("a"), note("b")))
	must(t, <-done)
	if got := notesOf(t, r); got != "a b" {
		t.Errorf("the state has %q", got)
	}
	must(t, r.View(func(state kv.Reader) error {
		if count := kv.Number(state, entries); count != 1 {
			t.Errorf("%d entries were ended", count)
		}
		return nil
	}))
}

func TestACommandOfNoServiceStopsTheReplica(t *testing.T) {
	r, _ := replicatest.Start(t, nil, newNotebook)
	_, err := r.Propose(t.Context(), consensus.Urgent, &proto.Command{Body: &proto.Command_RaiseRules{RaiseRules: 1}})
	if !errors.Is(err, fault.Unavailable) || !strings.Contains(err.Error(), "the keeper solo cannot reach a majority of the keepers") {
		t.Fatalf("the proposer got %v", err)
	}
	<-r.Done()
	if err := r.Err(); err == nil || !strings.Contains(err.Error(), "run a newer baton") {
		t.Errorf("it stopped with %v", err)
	}
}

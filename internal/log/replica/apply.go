package replica

import (
	"errors"

	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/kv"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/disk/store"
	"github.com/baton/baton/internal/rules/ruleset"
)

// ErrNotMine is a service's answer to a command of another service.
var ErrNotMine = errors.New("the command is for another service")

// Service is one part of a log's rules, with the work that goes with it.
//
// Apply, Committed and Restored are all called on one goroutine, the applying goroutine, and must not block.
type Service interface {
	// Apply applies one command, or returns ErrNotMine. It must give the same state on every member.
	// The result goes to the proposer, and a result that is an error is a refusal. An error in err stops the replica.
	Apply(entry *Entry, command *proto.Command) (result any, err error)
	// Committed is called once what was applied can be read. It is the moment to wake those who wait for it.
	Committed()
	// Restored is called after a snapshot has replaced the state, in which anything may have changed.
	Restored()
	// Chores returns the work that no request asks for.
	Chores() []Chore
}

// Entry is the log entry that is being applied. It may hold commands of several services.
type Entry struct {
	Tx kv.Txn
	// Stamp is the entry's time in Unix nanoseconds. Rules have no other clock.
	Stamp int64

	atEnd []func()
}

// AtEnd has finish called after the entry's last command, in the same transaction.
func (e *Entry) AtEnd(finish func()) { e.atEnd = append(e.atEnd, finish) }

// machine is a list of services as a consensus.Machine.
type machine struct {
	shard    store.Shard
	services []Service
}

func (m machine) Apply(tx kv.Txn, stamp int64, commands [][]byte) ([]any, error) {
	entry := &Entry{Tx: tx, Stamp: stamp}
	results := make([]any, len(commands))
	for i, data := range commands {
		result, err := m.applyCommand(entry, data)
		if err != nil {
			return nil, err
		}
		results[i] = result
	}
	for _, finish := range entry.atEnd {
		finish()
	}
	return results, nil
}

func (m machine) applyCommand(entry *Entry, data []byte) (any, error) {
	command := new(proto.Command)
	if err := proto.Unmarshal(data, command); err != nil {
		return nil, fault.Damaged.Errorf("the log in %s has a damaged command: %w", m.shard.Path, err)
	}
	for _, service := range m.services {
		result, err := service.Apply(entry, command)
		if !errors.Is(err, ErrNotMine) {
			return result, err
		}
	}
	// Skipping the command would leave this member with a state of its own.
	return nil, fault.Invalid.Errorf("the log has a command that this baton does not know; run a newer baton")
}

func (m machine) Committed() {
	for _, service := range m.services {
		service.Committed()
	}
}

func (m machine) Restored() error {
	if err := CheckRules(m.shard); err != nil {
		return err
	}
	for _, service := range m.services {
		service.Restored()
	}
	return nil
}

// CheckRules returns an error if a shard's state follows a version of the rules that this program does not know.
func CheckRules(shard store.Shard) error {
	return shard.State().View(func(r kv.Reader) error {
		return ruleset.Check(ruleset.InForce(r))
	})
}

// Package consensus keeps one state machine identical on every member of a log. It drives etcd's Raft, and knows no
// service. It touches one shard of a database, and the connections that it is given.
// docs/internals/consensus.md explains what survives a crash, and why.
//
// One goroutine, the loop, owns Raft and never blocks. Two workers do the slow jobs for it: one writes the log, and
// one applies entries to the state. Each other member has senders that keep connections to it open.
//
// The comments and messages here call a member a hub, though the members of a site's log are its stations.
package consensus

import (
	"context"
	"log/slog"
	"net"
	"time"

	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/kv"
	"github.com/baton/baton/internal/disk/store"
)

const (
	defaultLogBytes = 64 << 20
	defaultTick     = 50 * time.Millisecond
	// electionTicks is the least silence that starts an election. The most is twice this.
	// Between distant hubs, both are longer.
	electionTicks = 10
)

// MaxSubmission bounds the encoded size of the commands of one Submit call.
const MaxSubmission = 8 << 20

// Member is a hub of the cluster. One that is not a voter is a learner.
type Member struct {
	ID            uint64
	Name, Address string
	Voter         bool
}

// Machine is the replicated state machine. Its methods are called on one goroutine.
type Machine interface {
	// Apply applies one log entry's commands inside tx, in order, and returns one result per command.
	// stamp is the entry's time in Unix nanoseconds. An error stops the node. Several entries may share
	// one tx. Apply must not change the commands' bytes. It must let nothing be known outside of tx and
	// its results, since the entry may yet be lost.
	Apply(tx kv.Txn, stamp int64, commands [][]byte) (results []any, err error)
	// Committed is called once the tx of the preceding Apply calls is visible to readers, before results
	// are delivered and before Read returns for them.
	Committed()
	// Restored is called after a snapshot has replaced the state.
	Restored() error
}

// Config describes a node.
type Config struct {
	// Self holds this hub's id, name and current address.
	Self Member
	// Shard holds the log, the state and arriving snapshots. The node touches nothing else in the database.
	Shard   store.Shard
	Machine Machine
	// Dial opens a connection, which the other hub passes to Serve. It must check that the peer is to.Name.
	// The connection must honour deadlines. ctx lives as long as the connection does.
	Dial func(ctx context.Context, to Member) (net.Conn, error)
	// MostVoters, if it is set, keeps the number of voters odd and no larger. Otherwise every member gets a vote.
	MostVoters int
	// LogBytes is the size of applied entries at which the log is cut; 0 means 64 MiB.
	LogBytes int64
	// Tick is the time between heartbeats; 0 means 50 ms.
	Tick time.Duration
	// Now is the wall clock; nil means time.Now.
	Now func() time.Time
	// Synced and Applied, if they are set, are told how long each write to the log and to the state took.
	Synced, Applied func(time.Duration)
	Log             *slog.Logger
}

func (c *Config) setDefaults() {
	if c.LogBytes <= 0 {
		c.LogBytes = defaultLogBytes
	}
	if c.Tick <= 0 {
		c.Tick = defaultTick
	}
	if c.Now == nil {
		c.Now = time.Now
	}
	if c.Log == nil {
		c.Log = slog.New(slog.DiscardHandler)
	}
}

// Class says which commands a submission may wait behind.
type Class int

const (
	// Urgent submissions overtake every Bulk one that is not yet in the log.
	Urgent Class = iota
	// Bulk submissions enter the log at the pace at which it is applied.
	Bulk
	// membership submissions hold one change of the roster each, and never reach the Machine.
	membership
	classes
)

// Status is what a node knows of the cluster.
type Status struct {
	Leader     uint64 // 0 if none is known
	Term       uint64
	Committed  uint64 // as far as it has been handed over for applying
	Applied    uint64
	FirstIndex uint64 // of the log
	Voter      bool
	Members    []Member // in the order in which they joined
}

// founding stands for the state that Found writes. No log holds it, so every joiner needs a snapshot.
var founding = position{index: 1, term: 1}

// Found creates, atomically and durably, a cluster of one voter whose state init writes.
func Found(shard store.Shard, self Member, init func(kv.Txn) error) error {
	if err := self.check(); err != nil {
		return err
	}
	return shard.State().Update(store.Sync, func(tx kv.Txn) error {
		if loadState(tx).applied.index != 0 {
			return fault.Exists.Errorf("%s already holds a cluster; start it, or choose another data directory", shard.Path)
		}
		if init != nil {
			if err := init(tx); err != nil {
				return err
			}
		}
		self.Voter = true
		s := state{applied: founding, roster: &roster{members: []Member{self}}}
		s.saveProgress(tx)
		s.roster.save(tx)
		return nil
	})
}

// HasState reports whether shard was founded, or has received a snapshot.
func HasState(shard store.Shard) (bool, error) {
	s, err := readState(shard)
	return s.applied.index != 0, err
}

// damaged explains a fault in this node's own data.
func damaged(shard store.Shard, cause error) error {
	role := "station"
	if shard.OfHubs() {
		role = "hub"
	}
	return store.Repair(role, fault.Damaged.Errorf("the %s's data in %s cannot be used: %w", role, shard.Path, cause))
}

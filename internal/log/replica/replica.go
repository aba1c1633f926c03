// Package replica runs one member's copy of one replicated log. It applies committed commands to the state, proposes
// new ones, reads the state, and does the chores that fall to the leader.
//
// A replica is given its rules, as a list of services, and its key space, as a shard of a database. It touches no key
// or file outside that shard and knows no role, so one process can run several. It opens no connection either: its
// owner dials the other members, and hands over the connections that they open.
//
// The subpackages locks and groups are the two services that any log may have.
package replica

import (
	"context"
	"errors"
	"log/slog"
	"time"

	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/kv"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/log/consensus"
)

// Patience bounds a request that needs a majority. It is shorter than the patience of whoever asked over a link,
// so that they hear this member's reason for the failure.
const Patience = 8 * time.Second

// Config describes a replica.
type Config struct {
	// Config is for the consensus underneath. Its Machine stays empty: the replica makes one from the services.
	consensus.Config
	// Role is what error messages call a member of this log, such as "hub".
	Role string
}

// Replica is one member's copy of a log. Its methods may be called from any goroutine.
//
// It is made in two steps, because it and its services need each other: New, then the services' constructors,
// and then Start.
type Replica struct {
	// Node answers for the members, the leader, the log's clock and the room on the disks. Start sets it.
	*consensus.Node

	config   Config
	services []Service
	listings turns
}

// New returns a replica that has not started. Until it has, only View reads its state.
func New(config Config) *Replica {
	if config.Log == nil {
		config.Log = slog.New(slog.DiscardHandler)
	}
	return &Replica{config: config}
}

// Start has the replica take part in its log, until Close. The services are its rules, and every member must have the same.
func (r *Replica) Start(services ...Service) error {
	config := r.config.Config
	config.Machine = machine{shard: config.Shard, services: services}
	node, err := consensus.Start(config)
	if err != nil {
		return err
	}
	r.Node = node
	r.services = services
	return nil
}

// Salvage is for a replica that is never started. It runs read on the state as it would be with the whole log applied,
// and writes nothing.
func (r *Replica) Salvage(services []Service, read func(kv.Reader) error) error {
	shard := r.config.Shard
	return consensus.Salvage(shard, machine{shard: shard, services: services}, read)
}

// Logger returns the logger for the replica's services.
func (r *Replica) Logger() *slog.Logger { return r.config.Log }

// Self returns this member's id.
func (r *Replica) Self() uint64 { return r.config.Self.ID }

// Now returns about the stamp that an entry would get. After the members' clocks have been set back, that is still the last one.
func (r *Replica) Now(state kv.Reader) int64 { return max(r.Time(), consensus.Stamp(state)) }

// Title names this member in a sentence, as in "the hub north".
func (r *Replica) Title() string { return "the " + r.config.Role + " " + r.config.Self.Name }

// Propose commits a command and returns its result. If the rules refuse the command, the refusal is the error.
// After fault.Unavailable the command may still take effect.
func (r *Replica) Propose(ctx context.Context, class consensus.Class, command *proto.Command) (any, error) {
	data, err := encode(command)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, Patience)
	defer cancel()
	result, err := r.Node.Propose(ctx, class, data)
	if err != nil {
		return nil, r.Explain(err)
	}
	if refusal, refused := result.(error); refused {
		return nil, refusal
	}
	return result, nil
}

// Submit proposes commands for one entry, and does not wait for them to be committed. It keeps trying until ctx ends.
// consensus.Node.Submit says when done is called.
func (r *Replica) Submit(ctx context.Context, class consensus.Class, done func(results []any, err error), commands ...*proto.Command) error {
	encoded := make([][]byte, len(commands))
	for i, command := range commands {
		data, err := encode(command)
		if err != nil {
			return err
		}
		encoded[i] = data
	}
	return r.Node.Submit(ctx, class, done, encoded...)
}

func encode(command *proto.Command) ([]byte, error) {
	data, err := proto.Marshal(command)
	if err != nil {
		return nil, fault.Invalid.Errorf("the command cannot be encoded: %w", err)
	}
	return data, nil
}

// View runs read on this member's own state, which may be behind the log. It needs no majority.
func (r *Replica) View(read func(kv.Reader) error) error {
	return r.config.Shard.State().View(read)
}

// Read runs read on a state that includes everything committed before the call.
func (r *Replica) Read(ctx context.Context, read func(kv.Reader) error) error {
	if err := r.CatchUp(ctx); err != nil {
		return err
	}
	return r.View(read)
}

// CatchUp returns once this member's state includes everything committed before the call.
// That also shows that it is in touch with a majority.
func (r *Replica) CatchUp(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, Patience)
	defer cancel()
	if err := r.Node.Read(ctx); err != nil {
		return r.Explain(err)
	}
	return nil
}

// Explain gives the likeliest reason why a majority did not answer. An error that has another cause comes back as it is.
func (r *Replica) Explain(cause error) error {
	code := fault.CodeOf(cause)
	if code != fault.Internal && code != fault.Unavailable {
		return cause
	}
	role := r.config.Role
	if full := r.Room(); full != nil {
		return fault.Unavailable.Errorf("a majority of the %ss did not answer, and %w", role, full)
	}
	if stall := r.Stall(); stall != nil {
		return fault.Unavailable.Errorf("%v", stall)
	}
	return fault.Unavailable.Errorf("%s cannot reach a majority of the %ss; check them, and the links between them", r.Title(), role)
}

// Stall returns an error while this member's own writes are waiting for room on its disk.
func (r *Replica) Stall() error {
	if !r.config.Shard.Stalled() {
		return nil
	}
	return errors.New("the disk of " + r.Title() + " is full; free some space there, or use another " + r.config.Role)
}

// ReachTime returns what distance adds to a question for another member, which needs a link of its own.
// It is bounded, so that the answer still comes before the asker gives up.
func (r *Replica) ReachTime() time.Duration {
	const (
		trips = 4 // TCP, TLS, the WebSocket and the question
		most  = 3 * time.Second
	)
	return min(trips*r.Farthest(), most)
}

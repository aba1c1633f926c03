// Package peers is how the members of one log reach each other: the hubs, or the stations of a site. It carries their
// consensus and their questions over mutual TLS, and lets a new member ask to join.
//
// It dials the other members, and answers requests that its caller has accepted. Who may be a member is for its caller to say.
package peers

import (
	"context"
	"crypto/tls"
	"net"
	"net/http"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/kv"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/disk/store"
	"github.com/baton/baton/internal/link/wire"
	"github.com/baton/baton/internal/log/consensus"
	"github.com/baton/baton/internal/log/replica"
	"github.com/baton/baton/internal/role/node"
	"github.com/baton/baton/internal/rules/identity"
)

// LoadID returns a node's id among the members of a log, and makes one the first time.
// The id is in the database, so a node that loses its log loses its vote too.
func LoadID(db *store.DB, key kv.Key) (id uint64, err error) {
	err = db.Local().Update(store.Sync, func(tx kv.Txn) error {
		id = kv.Number(tx, key)
		if id == 0 {
			id = identity.RandomNumber()>>2 + 1 // clear of Raft's reserved ids
			kv.SetNumber(tx, key, id)
		}
		return nil
	})
	return id, err
}

// Peers is one member's way to the others. Its fields must be set before its replica starts.
type Peers struct {
	Self    *node.Self
	Member  consensus.Member
	Replica *replica.Replica
	// Role is that of every member. Check, if it is set, says what else is wrong with a node for being one.
	Role  proto.Role
	Check func(*proto.Identity) error
}

// Others returns the members other than this one.
func (p *Peers) Others() []consensus.Member {
	isSelf := func(m consensus.Member) bool { return m.ID == p.Member.ID }
	return slices.DeleteFunc(p.Replica.Status().Members, isSelf)
}

// DialConfig returns TLS settings that accept only one member. If that has no name, they accept any.
func (p *Peers) DialConfig(to consensus.Member) *tls.Config {
	return p.Self.DialConfig(func(server *proto.Identity) error {
		if server.Role != p.Role || (to.Name != "" && server.Name != to.Name) {
			return fault.Unavailable.Errorf("the %s %s answered in place of the %s %s", identity.RoleName(server.Role), server.Name, identity.RoleName(p.Role), to.Name)
		}
		if p.Check == nil {
			return nil
		}
		return p.Check(server)
	})
}

// Dial is for consensus.Config.
func (p *Peers) Dial(ctx context.Context, to consensus.Member) (net.Conn, error) {
	return wire.DialStream(ctx, to.Address, wire.ConsensusRoute, p.DialConfig(to))
}

// Caller returns the node behind a request, by its certificate. If that could not be a member, it refuses the request and returns nil.
func (p *Peers) Caller(w http.ResponseWriter, r *http.Request) *proto.Identity {
	caller := p.Self.Caller(w, r, p.Role)
	if caller == nil || p.Check == nil {
		return caller
	}
	if err := p.Check(caller); err != nil {
		wire.Refuse(w, http.StatusForbidden, err)
		return nil
	}
	return caller
}

// ServeConsensus takes the other end of Dial. It cannot wait for a majority, which these connections make.
func (p *Peers) ServeConsensus(w http.ResponseWriter, r *http.Request) {
	caller := p.Caller(w, r)
	if caller == nil {
		return
	}
	conn, err := wire.AcceptStream(w, r)
	if err != nil {
		return
	}
	forget := context.AfterFunc(r.Context(), func() { _ = conn.Close() })
	defer forget()
	p.Replica.Serve(conn, caller.Name)
}

// Call makes one call to another member, on a link of its own.
func (p *Peers) Call(ctx context.Context, to consensus.Member, f *proto.Frame) (*proto.Frame, error) {
	conn, err := wire.Dial(ctx, to.Address, wire.PeerRoute, p.DialConfig(to))
	if err != nil {
		return nil, err
	}
	return conn.CallOnce(ctx, f)
}

// AskAny makes a call to every other member at once, and returns the first answer that is not an error.
func (p *Peers) AskAny(ctx context.Context, f *proto.Frame) (*proto.Frame, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	var (
		calls  sync.WaitGroup
		answer atomic.Pointer[proto.Frame]
	)
	for _, other := range p.Others() {
		calls.Go(func() {
			reply, err := p.Call(ctx, other, f)
			if err == nil {
				answer.Store(reply)
				cancel()
			}
		})
	}
	calls.Wait()
	if answer.Load() == nil {
		return nil, fault.Unavailable.Errorf("no other %s could answer", identity.RoleName(p.Role))
	}
	return answer.Load(), nil
}

// AskToJoin asks the member at an address, which config must accept, to add this node as a learner.
func (p *Peers) AskToJoin(ctx context.Context, address string, config *tls.Config) error {
	conn, err := wire.Dial(ctx, address, wire.PeerRoute, config)
	if err != nil {
		return err
	}
	join := &proto.ClusterFrame_Join{Id: p.Member.ID, Address: p.Member.Address}
	_, err = conn.CallOnce(ctx, (&proto.ClusterFrame{Body: &proto.ClusterFrame_Join_{Join: join}}).Frame())
	return err
}

// Admit answers AskToJoin from a node that has proved its name.
func (p *Peers) Admit(ctx context.Context, name string, join *proto.ClusterFrame_Join) error {
	address, err := wire.ParseAddress(join.Address)
	if err != nil {
		return err
	}
	return p.Change(ctx, func(ctx context.Context) error {
		return p.Replica.AddLearner(ctx, consensus.Member{ID: join.Id, Name: name, Address: address})
	})
}

// Change makes a change of members. It gives a majority the usual time to answer, and explains why none did.
func (p *Peers) Change(ctx context.Context, change func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(ctx, replica.Patience)
	defer cancel()
	if err := change(ctx); err != nil {
		return p.Replica.Explain(err)
	}
	return nil
}

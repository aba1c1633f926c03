package consensus

import (
	"errors"
	"slices"
	"unicode/utf8"

	"go.etcd.io/raft/v3"
	"go.etcd.io/raft/v3/raftpb"

	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/kv"
	"github.com/baton/baton/internal/base/proto"
)

// maxMemberText bounds a name or an address, so that a hello is small.
const maxMemberText = 1024

func (m Member) check() error {
	if m.ID == raft.None || raft.IsLocalMsgTarget(m.ID) {
		return fault.Invalid.Errorf("%d cannot be a hub's id; choose another", m.ID)
	}
	if m.Name == "" {
		return fault.Invalid.Errorf("a hub needs a name")
	}
	for _, text := range []string{m.Name, m.Address} {
		if len(text) > maxMemberText || !utf8.ValidString(text) {
			return fault.Invalid.Errorf("a hub's name and address must each be UTF-8 of at most %d bytes", maxMemberText)
		}
	}
	return nil
}

func (m Member) record() *proto.RaftMember {
	return &proto.RaftMember{Id: m.ID, Name: m.Name, Address: m.Address, Voter: m.Voter}
}

func memberOf(m *proto.RaftMember) Member {
	return Member{ID: m.GetId(), Name: m.GetName(), Address: m.GetAddress(), Voter: m.GetVoter()}
}

// roster is the membership, from which Raft's configuration follows. It is never changed in place.
type roster struct {
	members []Member
	removed []uint64
}

func (r *roster) find(id uint64) (Member, bool) {
	return r.first(func(m Member) bool { return m.ID == id })
}

func (r *roster) named(name string) (Member, bool) {
	return r.first(func(m Member) bool { return m.Name == name })
}

func (r *roster) first(match func(Member) bool) (Member, bool) {
	if i := slices.IndexFunc(r.members, match); i >= 0 {
		return r.members[i], true
	}
	return Member{}, false
}

func (r *roster) wasRemoved(id uint64) bool { return slices.Contains(r.removed, id) }

func (r *roster) soleVoter(id uint64) bool { return slices.Equal(r.confState().Voters, []uint64{id}) }

func (r *roster) confState() *raftpb.ConfState {
	cs := &raftpb.ConfState{AutoLeave: new(false)}
	for _, m := range r.members {
		if m.Voter {
			cs.Voters = append(cs.Voters, m.ID)
		} else {
			cs.Learners = append(cs.Learners, m.ID)
		}
	}
	return cs
}

func (r *roster) save(tx kv.Txn) {
	record := &proto.RaftRoster{Removed: r.removed}
	for _, m := range r.members {
		record.Members = append(record.Members, m.record())
	}
	kv.Save(tx, rosterKey, record)
}

func (r *roster) decode(data []byte) error {
	bad := errors.New("the record of the members does not decode")
	var record proto.RaftRoster
	if proto.Unmarshal(data, &record) != nil {
		return bad
	}
	r.removed = record.Removed
	for _, stored := range record.Members {
		m := memberOf(stored)
		if _, twice := r.find(m.ID); twice || m.check() != nil {
			return bad
		}
		r.members = append(r.members, m)
	}
	if len(r.confState().Voters) == 0 {
		return bad
	}
	return nil
}

// change is a command that changes the roster.
type change struct {
	kind   proto.RaftChange_Kind
	member Member
}

// encode cannot fail for a member that has passed its check.
func (c change) encode() []byte {
	data, _ := proto.Marshal(&proto.RaftChange{Kind: c.kind, Member: c.member.record()})
	return data
}

// decodeChange returns the change that a membership batch holds.
func decodeChange(batch contents) (change, error) {
	var record proto.RaftChange
	if len(batch.spans) != 1 || len(batch.commands) != 1 || proto.Unmarshal(batch.commands[0], &record) != nil {
		return change{}, errMalformed
	}
	c := change{record.Kind, memberOf(record.Member)}
	if c.kind < proto.RaftChange_ADD || c.kind > proto.RaftChange_DEMOTE {
		return change{}, errMalformed
	}
	return c, c.member.check()
}

// with returns the roster after c, which is r itself if c is refused or changes nothing.
// A change is judged here, when it is applied, so that a late repeat of it does no harm.
func (r *roster) with(c change) (*roster, error) {
	m := c.member
	next := &roster{slices.Clone(r.members), slices.Clone(r.removed)}
	i := slices.IndexFunc(r.members, func(old Member) bool { return old.ID == m.ID })
	_, nameTaken := r.named(m.Name)
	add := c.kind == proto.RaftChange_ADD
	known := i >= 0
	switch {
	case add && r.wasRemoved(m.ID):
		return r, fault.Exists.Errorf("the id of hub %q belongs to a hub that was removed; join with an empty data directory", m.Name)
	case add && known && r.members[i].Name != m.Name:
		return r, fault.Exists.Errorf("the id of hub %q belongs to hub %q; join with an empty data directory", m.Name, r.members[i].Name)
	case add && !known && nameTaken:
		return r, fault.Exists.Errorf("another hub is named %q; remove that one first, or choose another name", m.Name)
	case add && !known:
		m.Voter = false
		next.members = append(next.members, m)
	case !known:
		// The member has been removed since the change was made.
	case add || c.kind == proto.RaftChange_MOVE:
		next.members[i].Address = m.Address
	case c.kind == proto.RaftChange_PROMOTE:
		next.members[i].Voter = true
	case r.soleVoter(m.ID): // only a removal or a demotion gets this far
		return r, fault.Conflict.Errorf("hub %q is the last voter; add another hub before removing it", m.Name)
	case c.kind == proto.RaftChange_DEMOTE:
		next.members[i].Voter = false
	default:
		next.members = slices.Delete(next.members, i, i+1)
		next.removed = append(next.removed, m.ID)
	}
	if slices.Equal(next.members, r.members) {
		return r, nil
	}
	return next, nil
}

// confChange tells Raft what r says of one hub.
func (r *roster) confChange(id uint64) *raftpb.ConfChange {
	kind := raftpb.ConfChangeRemoveNode
	if m, ok := r.find(id); m.Voter {
		kind = raftpb.ConfChangeAddNode
	} else if ok {
		kind = raftpb.ConfChangeAddLearnerNode
	}
	return &raftpb.ConfChange{Type: kind.Enum(), NodeId: new(id)}
}

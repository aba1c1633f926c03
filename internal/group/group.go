// Package group holds the rules of closed, totally ordered groups: the hubs' state, and a sender's outbox.
// It does no I/O, and takes the time as an argument.
//
// Invariants:
//   - A group's entries are numbered 1, 2, 3 ... with no holes, and never change.
//   - Each counter of a stream is taken once, in order, and has one outcome. So any command can be repeated.
//   - No two groups ever have the same incarnation.
package group

import (
	"github.com/baton/baton/internal/fault"
	"github.com/baton/baton/internal/identity"
	"github.com/baton/baton/internal/kv"
	"github.com/baton/baton/internal/names"
	"github.com/baton/baton/internal/proto"
)

var (
	groups          = kv.Table("group/g") // name → GroupRecord
	members         = kv.Table("group/m") // incarnation, identity → GroupMember
	blocks          = kv.Table("group/e") // incarnation, the block's last entry → GroupBlock
	streams         = kv.Table("group/s") // origin → GroupStream
	streamsByDay    = kv.Table("group/d") // day of last use, origin → origin
	lastIncarnation = kv.Table("group/i")
)

// MaxInvited is how many identities one invitation may name.
const MaxInvited = 1024

// group is a loaded record, and its name.
type group struct {
	*proto.GroupRecord
	name string
}

// allow checks an identity's right to a group, by the hubs' own record.
func allow(r kv.Reader, who, name string) error {
	id := identity.Find(r, who)
	if err := identity.Current(id, who, id.GetKey()); err != nil {
		return err
	}
	return identity.Allow(id, identity.Group, name)
}

// find returns a group to someone who has the right to it. An incarnation of 0 matches any.
func find(r kv.Reader, who, name string, incarnation uint64) (group, error) {
	if err := allow(r, who, name); err != nil {
		return group{}, err
	}
	record := kv.Load[proto.GroupRecord](r, groups.Text(name))
	switch {
	case incarnation != 0 && record.GetIncarnation() != incarnation:
		return group{}, fault.Conflict.Errorf("the group %q is no longer the one that was in use; start again", name)
	case record == nil:
		return group{}, fault.NotFound.Errorf("there is no group named %q; make it with `baton group create`", name)
	}
	return group{record, name}, nil
}

func (g group) memberKey(who string) kv.Key { return members.Number(g.Incarnation).Text(who) }

// joined returns the entry by which who joined, or an error if they are not a member.
func (g group) joined(r kv.Reader, who string) (uint64, error) {
	switch m := kv.Load[proto.GroupMember](r, g.memberKey(who)); {
	case m.GetJoined() != 0:
		return m.Joined, nil
	case m != nil || g.Open:
		return 0, fault.Denied.Errorf("%s is not a member of the group %q yet; use `baton group join` first", who, g.name)
	default:
		return 0, fault.Denied.Errorf("%s is not a member of the group %q; ask its owner for an invitation, then join", who, g.name)
	}
}

// append numbers and stores a block of count entries, and returns the first one's number.
func (g group) append(tx kv.Txn, block *proto.GroupBlock, count uint64) uint64 {
	block.First, block.Last = g.Last+1, g.Last+count
	g.Last = block.Last
	kv.Save(tx, blocks.Number(g.Incarnation).Number(block.Last), block)
	kv.Save(tx, groups.Text(g.name), g.GroupRecord)
	return block.First
}

// CheckChange returns an error if c is malformed, whatever the state.
func CheckChange(c *proto.GroupChange) error {
	if err := names.Check("group", c.Origin.GetGroup()); err != nil {
		return err
	}
	if c.Body == nil {
		return fault.Protocol.Errorf("this change to a group is not understood here; the client may be a newer baton")
	}
	invited := c.GetInvite().GetNames()
	if len(invited) > MaxInvited {
		return fault.TooLarge.Errorf("the invitation has %d names, and the limit is %d; send it in parts", len(invited), MaxInvited)
	}
	for _, name := range invited {
		if err := names.Check("identity", name); err != nil {
			return err
		}
	}
	if proto.Size(c) > maxBatch {
		return fault.Protocol.Errorf("malformed change to a group: it has %d bytes", proto.Size(c))
	}
	return nil
}

// Change applies c, or gives a repeat the first answer. Grown is the incarnation that got an entry, or 0.
func Change(tx kv.Txn, stamp int64, c *proto.GroupChange) (grown uint64, err error) {
	if err := CheckChange(c); err != nil {
		return 0, err
	}
	s, err := loadStream(tx, stamp, c.Origin)
	if err != nil {
		return 0, err
	}
	if s.Last > 0 {
		if len(s.Outcomes) != 1 {
			return 0, fault.Protocol.Errorf("a change to a group needs an instance of its own")
		}
		return 0, fault.Decode(s.Outcomes[0].Refusal)
	}
	grown, err = change(tx, stamp, c)
	s.record(1, 0, err)
	s.save(tx, stamp)
	return grown, err
}

func change(tx kv.Txn, stamp int64, c *proto.GroupChange) (grown uint64, err error) {
	who, name := c.Origin.Sender, c.Origin.Group
	if config := c.GetCreate(); config != nil {
		return create(tx, stamp, who, name, config)
	}
	g, err := find(tx, who, name, 0)
	if err != nil {
		return 0, err
	}
	if invite := c.GetInvite(); invite != nil {
		return 0, g.invite(tx, who, invite.Names)
	}
	switch m := kv.Load[proto.GroupMember](tx, g.memberKey(who)); {
	case m.GetJoined() != 0:
		return 0, nil
	case m == nil && !g.Open:
		return 0, fault.Denied.Errorf("%s has not been invited to the group %q; ask its owner", who, name)
	}
	g.admit(tx, stamp, who)
	return g.Incarnation, nil
}

func create(tx kv.Txn, stamp int64, owner, name string, config *proto.GroupChange_Create) (uint64, error) {
	if err := allow(tx, owner, name); err != nil {
		return 0, err
	}
	if tx.Get(groups.Text(name)) != nil {
		return 0, fault.Exists.Errorf("a group named %q exists already; join it, or choose another name", name)
	}
	// The stamp keeps a cluster that was restored from a backup from using an incarnation again.
	incarnation := max(kv.Number(tx, lastIncarnation)+1, uint64(stamp))
	kv.SetNumber(tx, lastIncarnation, incarnation)
	g := group{&proto.GroupRecord{Incarnation: incarnation, Owner: owner, Open: config.Open, History: config.History}, name}
	g.admit(tx, stamp, owner)
	return incarnation, nil
}

func (g group) admit(tx kv.Txn, stamp int64, who string) {
	seq := g.append(tx, &proto.GroupBlock{Kind: proto.GroupBlock_JOINED, Sender: who, Time: stamp, Packed: Pack(nil, nil)}, 1)
	kv.Save(tx, g.memberKey(who), &proto.GroupMember{Joined: seq})
}

func (g group) invite(tx kv.Txn, who string, invited []string) error {
	if who != g.Owner {
		return fault.Denied.Errorf("only the owner of the group %q may invite, and %s is not; ask its owner", g.name, who)
	}
	for _, name := range invited {
		if id := identity.Find(tx, name); id == nil || id.Revoked || identity.IsNode(id.Role) {
			return fault.NotFound.Errorf("there is no user named %q, so nobody was invited; check the name, and that they have logged in", name)
		}
	}
	for _, name := range invited {
		if kv.Load[proto.GroupMember](tx, g.memberKey(name)) == nil {
			kv.Save(tx, g.memberKey(name), &proto.GroupMember{})
		}
	}
	return nil
}

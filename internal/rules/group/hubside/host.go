package hubside

// This file is what groups offer to a referee: the rules of another service, which hosts groups in a realm
// named after itself. A hosted group is read like any other, by members that have the right REALM:NAME.
// Only its referee writes to it or changes it, and these functions do not ask on whose behalf.
//
// Inside a command, a referee calls Begin, uses the Writer, and hands it to the hub so that readers wake.
// A call that returns an error has changed nothing. None guards against a command that is applied twice,
// beyond what its comment says.

import (
	"fmt"
	"iter"

	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/kv"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/rules/group"
	"github.com/baton/baton/internal/rules/identity"
)

// Create makes a group, whose entry 1 is its owner's join, and returns its incarnation. Config may be nil.
func (w *Writer) Create(ref group.Ref, owner string, config *proto.GroupChange_Create) (uint64, error) {
	if err := ref.Check(); err != nil {
		return 0, err
	}
	if ref.BuiltIn() || w.tx.Get(recordKey(ref)) != nil {
		return 0, fault.Exists.Errorf("%v exists already; join it, or choose another name", ref)
	}
	g := w.found(ref, &proto.GroupRecord{
		Owner:     owner,
		Open:      config.GetOpen(),
		History:   config.GetHistory(),
		Retention: config.GetRetention(),
	})
	setListed(w.tx, ref, anybody, g.Open)
	w.admit(g, owner)
	return g.Incarnation, nil
}

// Delete ends a group and its reads, and frees its name.
func (w *Writer) Delete(ref group.Ref) error {
	g, err := find(w.tx, ref, 0)
	if err != nil {
		return err
	}
	w.discard(g)
	w.noteDeletion(ref)
	return nil
}

// Invite records invitations, and delivers them to inboxes. It passes over those who are invited or members already.
func (w *Writer) Invite(ref group.Ref, by string, invited ...string) error {
	g, err := find(w.tx, ref, 0)
	if err != nil {
		return err
	}
	for _, who := range invited {
		if err := checkUser(w.tx, who); err != nil {
			return fmt.Errorf("nobody was invited: %w", err)
		}
	}
	text := fmt.Appendf(nil, "you are invited to %v; accept with `baton %s join`", ref, ref.Noun())
	for _, who := range invited {
		if m := g.member(w.tx, who); !m.Invited && m.joined() == 0 {
			m.Invited = true
			m.Removed = false
			w.saveMember(g, who, m)
			w.post(group.Inbox(who), proto.GroupBlock_INVITATION, ref, by, text)
		}
	}
	return nil
}

// Admit makes an identity a member, invited or not, by an entry in the group's order. For a member it does nothing.
func (w *Writer) Admit(ref group.Ref, who string) error {
	g, err := find(w.tx, ref, 0)
	if err == nil {
		w.admit(g, who)
	}
	return err
}

// Remove ends a membership, by an entry in the group's order, or withdraws an invitation. For anyone else it does nothing.
func (w *Writer) Remove(ref group.Ref, who string) error {
	g, err := find(w.tx, ref, 0)
	if err == nil {
		w.remove(g, who)
	}
	return err
}

// Append adds a message that every member reads, and returns its sequence number.
func (w *Writer) Append(ref group.Ref, sender string, data []byte) (uint64, error) {
	g, err := find(w.tx, ref, 0)
	if err == nil {
		err = group.CheckSize(len(data))
	}
	if err != nil {
		return 0, err
	}
	return w.append(g, &proto.GroupBlock{Sender: sender, Packed: group.Pack(nil, data)}, 1), nil
}

// Notify delivers a message about a group to one identity's inbox. `baton inbox` prints it, so it should be short text.
func (w *Writer) Notify(who string, about group.Ref, sender string, text []byte) {
	w.post(group.Inbox(who), proto.GroupBlock_MESSAGE, about, sender, text)
}

// Announce is Notify for the group "all".
func (w *Writer) Announce(about group.Ref, sender string, text []byte) {
	w.post(group.All, proto.GroupBlock_MESSAGE, about, sender, text)
}

// post sends a notice to an inbox, or to "all".
func (w *Writer) post(to group.Ref, kind proto.GroupBlock_Kind, about group.Ref, sender string, text []byte) {
	block := &proto.GroupBlock{Kind: kind, Sender: sender, Realm: about.Realm, Group: about.Name, Packed: group.Pack(nil, text)}
	if to == group.All {
		w.append(w.provide(to), block, 1)
		return
	}
	w.mail(&proto.Letter{To: to.Name, Block: block, Count: 1})
}

// Members yields a group's members in order of name.
func Members(r kv.Reader, ref group.Ref) iter.Seq[string] {
	return func(yield func(string) bool) {
		g, err := find(r, ref, 0)
		if err != nil {
			return
		}
		for who, m := range g.members(r, "") {
			if m.joined() != 0 && !yield(who) {
				return
			}
		}
	}
}

func checkUser(r kv.Reader, name string) error {
	if id := identity.Find(r, name); id == nil || id.Revoked || identity.IsNode(id.Role) {
		return fault.NotFound.Errorf("there is no user named %q; check the name, and that they have logged in", name)
	}
	return nil
}

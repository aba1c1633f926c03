package hubside

import (
	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/rules/group"
	"github.com/baton/baton/internal/rules/ruleset"
)

// Change applies a user's change, or gives a repeat the first answer. Each change is a stream of its own, with one counter.
func (w *Writer) Change(c *proto.GroupChange) error {
	if c.GetShrink() != nil && !ruleset.Has(w.tx, 2) { // an older hub proposed it, and does not know it
		c.Body = nil
	}
	if err := group.CheckChange(c); err != nil {
		return err
	}
	about := outline
	if c.GetForget() != "" {
		about = traffic
	}
	if err := w.enter(group.RefOf(c.Origin), about); err != nil {
		return err
	}
	s, err := loadStream(w.tx, w.stamp, c.Origin)
	if err != nil {
		return err
	}
	if s.Last > 0 {
		if len(s.Outcomes) != 1 {
			return fault.Protocol.Errorf("a change to a group needs an instance of its own")
		}
		return fault.Decode(s.Outcomes[0].Refusal)
	}
	err = w.change(c.Origin.Sender, group.RefOf(c.Origin), c)
	s.record(1, 0, err, false)
	s.save(w.tx, w.stamp)
	return err
}

func (w *Writer) change(who string, ref group.Ref, c *proto.GroupChange) error {
	if name := c.GetForget(); name != "" {
		w.tx.Delete(marksOf(who, ref).Text(name))
		return nil
	}
	mayChange := func(id *proto.Identity, ref group.Ref) error { return group.MayChange(id, ref, c) }
	if err := allow(w.tx, who, ref, mayChange); err != nil {
		return err
	}
	switch {
	case ref.BuiltIn():
		return unchangeable(ref)
	case ref.Realm != "":
		return fault.Denied.Errorf("%v cannot be changed as a group; use `baton %s`", ref, ref.Realm)
	case c.GetCreate() != nil:
		_, err := w.Create(ref, who, c.GetCreate())
		return err
	}
	g, err := find(w.tx, ref, 0)
	switch {
	case err != nil:
		return err
	case c.GetJoin() != nil:
		return w.join(g, who)
	case c.GetLeave() != nil:
		return w.dismiss(g, who)
	case who != g.Owner:
		return fault.Denied.Errorf("only the owner of %v may do that, and %s is not; ask its owner", ref, who)
	case c.GetInvite() != nil:
		return w.Invite(ref, who, c.GetInvite().Names...)
	case c.GetDelete() != nil:
		return w.Delete(ref)
	case c.GetShrink() != nil:
		return w.Shrink(ref, c.GetShrink())
	}
	return w.expel(g, c.GetRemove())
}

func (w *Writer) join(g storedGroup, who string) error {
	m := g.member(w.tx, who)
	switch {
	case m.joined() != 0 || g.welcomes(m):
		w.admit(g, who)
		return nil
	case m.Removed:
		return fault.Denied.Errorf("%s was removed from %v, and has not been invited since; ask its owner", who, g.ref)
	}
	return fault.Denied.Errorf("%s has not been invited to %v; ask its owner", who, g.ref)
}

// expel is dismiss, done by the owner. It also counts for one who has just left, or else leaving first would be a way back in.
func (w *Writer) expel(g storedGroup, who string) error {
	if err := w.dismiss(g, who); err != nil {
		return err
	}
	if g.Open && ruleset.Has(w.tx, 2) {
		m := g.member(w.tx, who)
		m.Removed = true
		w.saveMember(g, who, m)
	}
	return nil
}

// dismiss ends a membership or an invitation. It does nothing for one who has left already, but tells of a name that may be mistyped.
func (w *Writer) dismiss(g storedGroup, who string) error {
	m := g.member(w.tx, who)
	switch {
	case who == g.Owner:
		return fault.Conflict.Errorf("%s owns %v, and cannot leave it; use `baton group delete` to end it", who, g.ref)
	case !m.Invited && !m.Removed && len(m.Spans) == 0:
		return fault.NotFound.Errorf("%s is neither a member of %v nor invited to it; check the names", who, g.ref)
	}
	w.remove(g, who)
	return nil
}

func unchangeable(ref group.Ref) error {
	return fault.Invalid.Errorf("%v is built in, and has no owner or members; it cannot be created, joined or changed", ref)
}

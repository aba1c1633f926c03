package hubside

import (
	"iter"

	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/kv"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/rules/group"
)

// maxSpans is how many of its stays in a group an identity can still read.
const maxSpans = 64

// member is what a group knows of one identity: whether it is invited or was removed, and a span for each of its stays.
type member struct{ *proto.GroupMember }

// joined returns the entry by which a current member joined, or 0.
func (m member) joined() uint64 {
	if n := len(m.Spans); n > 0 && m.Spans[n-1].Left == 0 {
		return m.Spans[n-1].Joined
	}
	return 0
}

// member returns an empty record for a stranger.
func (g storedGroup) member(r kv.Reader, who string) member {
	if m := kv.Load[proto.GroupMember](r, members.Number(g.Id).Text(who)); m != nil {
		return member{m}
	}
	return member{new(proto.GroupMember)}
}

// members yields the records of the names that sort after one.
func (g storedGroup) members(r kv.Reader, after string) iter.Seq2[string, member] {
	return namesAfter(r, members.Number(g.Id), after, func(who string) member { return g.member(r, who) })
}

// namesIn yields those of a table's names that sort after one. They are the last field of its keys.
func namesIn(r kv.Reader, table kv.Key, after string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for key := range r.Scan(table.Text(after).End(), table.End()) {
			if !yield(string(key[len(table) : len(key)-1])) {
				return
			}
		}
	}
}

// namesAfter is namesIn, with what load makes of each.
func namesAfter[T any](r kv.Reader, table kv.Key, after string, load func(string) T) iter.Seq2[string, T] {
	return func(yield func(string, T) bool) {
		for name := range namesIn(r, table, after) {
			if !yield(name, load(name)) {
				return
			}
		}
	}
}

// saveMember deletes a record that says nothing.
func (w *Writer) saveMember(g storedGroup, who string, m member) {
	key := members.Number(g.Id).Text(who)
	if m.Invited || m.Removed || len(m.Spans) > 0 {
		kv.Save(w.tx, key, m.GroupMember)
	} else {
		w.tx.Delete(key)
	}
	setListed(w.tx, g.ref, who, m.belongs())
}

// welcomes reports whether someone who is not a member could join.
func (g storedGroup) welcomes(m member) bool { return m.Invited || (g.Open && !m.Removed) }

// checkMember returns an error unless who is a member now.
func (g storedGroup) checkMember(r kv.Reader, who string) error {
	if m := g.member(r, who); m.joined() == 0 {
		return g.outsider(who, m)
	}
	return nil
}

// outsider returns the error for one who is not a member, with the way to become one.
func (g storedGroup) outsider(who string, m member) error {
	when := ""
	step := "ask its owner for an invitation, then join"
	if len(m.Spans) > 0 {
		when = " any more"
	}
	if g.welcomes(m) {
		step = "use `baton " + g.ref.Noun() + " join` first"
	}
	return fault.Denied.Errorf("%s is not a member of %v%s; %s", who, g.ref, when, step)
}

func (w *Writer) admit(g storedGroup, who string) {
	m := g.member(w.tx, who)
	if m.joined() != 0 {
		return
	}
	seq := w.append(g, &proto.GroupBlock{Kind: proto.GroupBlock_JOINED, Sender: who, Packed: group.Pack(nil, nil)}, 1)
	m.Invited = false
	m.Removed = false
	forgotten := max(0, len(m.Spans)+1-maxSpans)
	m.Spans = append(m.Spans[forgotten:], &proto.GroupMember_Span{Joined: seq})
	w.saveMember(g, who, m)
}

func (w *Writer) remove(g storedGroup, who string) {
	m := g.member(w.tx, who)
	m.Invited = false
	if m.joined() != 0 {
		span := m.Spans[len(m.Spans)-1]
		span.Left = w.append(g, departure(who), 1)
		span.LeftTime = w.stamp
	}
	w.saveMember(g, who, m)
}

func departure(who string) *proto.GroupBlock {
	return &proto.GroupBlock{Kind: proto.GroupBlock_LEFT, Sender: who, Packed: group.Pack(nil, nil)}
}

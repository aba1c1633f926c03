package hubside

// A listing looks only at the groups that could be in it, by an index that each log makes of its own records.

import (
	"bytes"
	"iter"
	"slices"

	"github.com/baton/baton/internal/base/kv"
	"github.com/baton/baton/internal/base/names"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/rules/group"
	"github.com/baton/baton/internal/rules/ruleset"
)

// listedFor has a user's group under each identity that is in it or is invited, and under anybody if it is open.
var listedFor = kv.Table("group/listed") // identity, name → name

const anybody = ""

// IndexLists makes the index, for a state that has just come to version 2 of the rules.
func IndexLists(tx kv.Txn) {
	for g := range groupsUnder(tx, "") {
		setListed(tx, g.ref, anybody, g.Open)
		for who, m := range g.members(tx, "") {
			setListed(tx, g.ref, who, m.belongs())
		}
	}
}

// belongs reports whether an identity is in the group, or is invited to it.
func (m member) belongs() bool { return m.Invited || m.joined() != 0 }

func setListed(tx kv.Txn, ref group.Ref, who string, listed bool) {
	key := listedFor.Text(who).Text(ref.Name)
	switch {
	case !ref.Placeable() || !ruleset.Has(tx, 2):
	case listed:
		tx.Set(key, []byte(ref.Name))
	case tx.Get(key) != nil:
		tx.Delete(key)
	}
}

// unlistMembers comes before a group's members are erased.
func (w *Writer) unlistMembers(g storedGroup) {
	if !g.ref.Placeable() {
		return
	}
	for who := range namesIn(w.tx, members.Number(g.Id), "") {
		setListed(w.tx, g.ref, who, false)
	}
}

// relist follows a record that has come from another log, if that is a member's.
func (w *Writer) relist(item *proto.Item) {
	rest, isMember := bytes.CutPrefix(item.Key, members)
	if !isMember {
		return
	}
	who := string(rest[8 : len(rest)-1]) // after the group's id
	m := member{new(proto.GroupMember)}
	_ = proto.Unmarshal(item.Value, m.GroupMember) // it has been read before, or is empty
	if names.Check("identity", who) == nil {
		setListed(w.tx, group.Ref{Name: item.Name}, who, m.belongs())
	}
}

// candidates returns the first names after a query's of the groups that its reader might be shown, a page at most.
func candidates(r kv.Reader, q *proto.GroupQuery) []string {
	tables := []kv.Key{listedFor.Text(q.Reader), listedFor.Text(anybody)}
	if showsEvery(r, q) || !ruleset.Has(r, 2) {
		tables = []kv.Key{groups.Text("")}
	}
	var found []string
	for _, table := range tables {
		found = append(found, firstPage(namesIn(r, table, q.After))...)
	}
	slices.Sort(found)
	found = slices.Compact(found)
	return found[:min(len(found), listingPage)]
}

func firstPage(all iter.Seq[string]) (page []string) {
	for name := range all {
		page = append(page, name)
		if len(page) == listingPage {
			break
		}
	}
	return page
}

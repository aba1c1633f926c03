package placed

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/baton/baton/internal/base/kv"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/rules/group"
	grouphub "github.com/baton/baton/internal/rules/group/hubside"
	lockhub "github.com/baton/baton/internal/rules/lock/hubside"
	"github.com/baton/baton/internal/rules/place"
)

// image is all that users rely on under a prefix. It names the tables by itself, and not by the rules' list of what is carried.
type image struct {
	exact map[string]string
	// A log may have more of these, left from an earlier time, since they go only as they grow old.
	atLeast map[string]string
}

func recordOf(r kv.Reader, name string) *proto.GroupRecord {
	return kv.Load[proto.GroupRecord](r, kv.Table("group/g").Text("").Text(name))
}

func listLocks(r kv.Reader, prefix string) *lockhub.Page {
	return lockhub.List(r, &proto.LockQuery_List{Prefix: prefix}, func(string) bool { return true }, 0)
}

// messages returns a group's entries from one on, by number. Those that are no messages are named by their kind.
func messages(r kv.Reader, g *proto.GroupRecord, from uint64) map[uint64]string {
	found := map[uint64]string{}
	table := kv.Table("group/e").Number(g.GetId())
	from = max(from, g.GetFirst())
	for b := range kv.Records[proto.GroupBlock](r, table.Number(from), table.Number(g.GetLast()+1)) {
		rest := b.Packed
		for seq := b.First; seq <= b.Last; seq++ {
			var text []byte
			text, rest, _ = group.Unpack(rest)
			if len(text) == 0 {
				text = fmt.Append(nil, b.Kind, " ", seq)
			}
			if seq >= from {
				found[seq] = string(text)
			}
		}
	}
	return found
}

// imageOf returns what a log has under a prefix. Unless whole, it leaves out what stays at a site that has no copy.
func imageOf(state *kv.Memory, prefix string, whole bool) image {
	if s := place.StakeOf(state, prefix); s != nil && s.State == proto.Stake_COPY { // its locks are as they would be if it took over
		state = state.Clone()
		lockhub.Begin(state, origin).Adopt(prefix)
	}
	m := image{map[string]string{}, map[string]string{}}
	locks := listLocks(state, prefix)
	for _, limit := range locks.Limits {
		m.exact["the limit of "+limit.Name] = fmt.Sprint(limit.Limit)
	}
	for _, party := range locks.Parties {
		if party.Owner != "" && party.Fence != 0 {
			m.exact["the hold of "+party.Owner+" on "+party.Name] = fmt.Sprint(party.Fence)
		}
	}
	addRecords(m.atLeast, "the force", state, kv.Table("lock/x").Prefix(prefix))
	for _, reach := range grouphub.Reaches(state, prefix) {
		m.addGroup(state, reach.Group, whole)
	}
	if whole {
		addUsersRecords(m.exact, "the cursor", state, kv.Table("group/c"), prefix)
		addUsersRecords(m.atLeast, "the sender's counter", state, kv.Table("group/s"), prefix)
		addRecords(m.atLeast, "the deletion", state, kv.Table("group/del").Text("").Prefix(prefix))
	}
	return m
}

func (m image) addGroup(state *kv.Memory, name string, whole bool) {
	g := recordOf(state, name)
	m.exact["the group "+name] = fmt.Sprint(g.Id, g.Incarnation, g.Owner, g.Retention.GetAge(), g.Retention.GetCount())
	addRecords(m.exact, "the member", state, kv.Table("group/m").Number(g.Id))
	if !whole {
		return
	}
	m.exact["the extent of "+name] = fmt.Sprint(g.First, g.Last, g.Bytes, g.Retained, g.RetainedBytes)
	table := kv.Table("group/e").Number(g.Id)
	for key, block := range state.Scan(table.Number(g.First), table.Number(g.Last+1)) {
		m.exact["the entries "+string(key)] = string(block)
	}
	for _, table := range []string{"group/ri", "group/rb", "group/rx"} {
		addRecords(m.exact, "the retained message", state, kv.Table(table).Number(g.Id))
	}
	addRecords(m.atLeast, "the key", state, kv.Table("group/k").Number(g.Id))
}

// addRecords adds those whose keys have this start.
func addRecords(to map[string]string, what string, r kv.Reader, start kv.Key) {
	for key, value := range r.Scan(start, start.End()) {
		to[what+" "+string(key)] = string(value)
	}
}

// addUsersRecords adds those for the groups under a prefix, from a table whose keys are an identity, a realm and a group.
func addUsersRecords(to map[string]string, what string, r kv.Reader, table kv.Key, prefix string) {
	for _, user := range users {
		addRecords(to, what, r, table.Text(user).Text("").Prefix(prefix))
	}
}

// differs returns one way in which an image is not that of its source, or "".
func (m image) differs(source image) string {
	var found []string
	for _, pair := range [][2]map[string]string{{source.exact, m.exact}, {source.atLeast, m.atLeast}} {
		for what, want := range pair[0] {
			if got, has := pair[1][what]; !has || got != want {
				found = append(found, fmt.Sprintf("%q is %q, and not %q", what, got, want))
			}
		}
	}
	for what := range maps.Keys(m.exact) {
		if _, had := source.exact[what]; !had {
			found = append(found, fmt.Sprintf("%q should not be there", what))
		}
	}
	if len(found) == 0 {
		return ""
	}
	return slices.Min(found)
}

// has reports whether an image has something whose name starts so.
func (m image) has(what string) bool {
	starts := func(name string) bool { return strings.HasPrefix(name, what) }
	return slices.ContainsFunc(slices.Collect(maps.Keys(m.exact)), starts) || slices.ContainsFunc(slices.Collect(maps.Keys(m.atLeast)), starts)
}

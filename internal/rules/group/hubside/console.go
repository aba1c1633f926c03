package hubside

import (
	"strings"

	"github.com/baton/baton/internal/base/kv"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/rules/group"
	"github.com/baton/baton/internal/rules/identity"
	"github.com/baton/baton/internal/rules/place"
)

// maxMarkScan bounds the work of an overview, since cursors are kept by identity and not by group.
const maxMarkScan = 5000

// Overview returns up to limit groups and auctions whose names start with prefix, with their named cursors.
// It is for admins, and shows no entry. The hubs list their copies too, and a site only what it decides.
func Overview(r kv.Reader, prefix string, limit int) (list []*proto.ConsoleGroup, more bool) {
	placements := place.Table(r)
	for _, realm := range []string{"", identity.Auction} {
		table := groups.Text(realm)
		for key := range r.Scan(table.Prefix(prefix), table.Prefix(prefix).End()) {
			ref := group.Ref{Realm: realm, Name: string(key[len(table) : len(key)-1])}
			shown := summarise(r, placements, storedGroup{kv.Load[proto.GroupRecord](r, key), ref})
			if shown.Copy && place.Self(r) != place.Hubs {
				continue
			}
			if len(list) == limit {
				addCursors(r, list)
				return list, true
			}
			list = append(list, shown)
		}
	}
	addCursors(r, list)
	return list, false
}

func summarise(r kv.Reader, placements *proto.Places, g storedGroup) *proto.ConsoleGroup {
	shown := &proto.ConsoleGroup{
		Realm:       g.ref.Realm,
		Name:        g.ref.Name,
		Incarnation: g.GetIncarnation(),
		Owner:       g.GetOwner(),
		Retention:   g.GetRetention(),
		Site:        place.Self(r),
	}
	if s := place.StakeOf(r, g.ref.Name); g.ref.Placeable() && s != nil && !place.Decides(s) {
		shown.Site = place.SiteOf(placements, g.ref.Name)
		shown.Copy = true
		shown.Outline = !s.Copy.GetWhole()
	}
	if !shown.Outline {
		shown.First = g.GetFirst()
		shown.Last = g.GetLast()
		shown.Bytes = g.GetBytes()
		shown.Retained = g.GetRetained()
		shown.RetainedBytes = g.GetRetainedBytes()
	}
	return shown
}

func addCursors(r kv.Reader, list []*proto.ConsoleGroup) {
	byIncarnation := map[uint64]*proto.ConsoleGroup{}
	for _, g := range list {
		byIncarnation[g.Incarnation] = g
	}
	seen := 0
	for key := range r.Scan(marks, marks.End()) {
		seen++
		if seen > maxMarkScan {
			for _, g := range list {
				g.MoreReaders = true
			}
			return
		}
		at := kv.Load[proto.GroupMark](r, key).GetCursor()
		if g := byIncarnation[at.GetIncarnation()]; g != nil {
			fields := strings.Split(string(key[len(marks):len(key)-1]), "\x00")
			g.Readers = append(g.Readers, &proto.ConsoleReader{Identity: fields[0], Cursor: fields[len(fields)-1], Next: at.Next})
		}
	}
}

// Topics describes up to limit of a group's retained messages, in order of topic.
func Topics(r kv.Reader, name string, limit int) (list []*proto.ConsoleTopic) {
	g, err := find(r, group.Ref{Name: name}, 0)
	if err != nil {
		return nil
	}
	load := func(topic string) *proto.GroupRetained { return g.retainedOf(r, topic) }
	for topic, kept := range namesAfter(r, retainedIndex.Number(g.Id), "", load) {
		list = append(list, &proto.ConsoleTopic{Name: topic, Seq: kept.GetSeq(), Bytes: kept.GetBytes(), Expires: kept.GetExpires()})
		if len(list) == limit {
			break
		}
	}
	return list
}

// Roll returns up to limit of those who are in a group or are invited to it, by name. As in [List], none is revoked.
func Roll(r kv.Reader, name string, limit int) (list []*proto.GroupListing_Member, more bool) {
	g, err := find(r, group.Ref{Name: name}, 0)
	if err != nil {
		return nil, false
	}
	seen := 0
	for who, m := range g.members(r, "") {
		seen++
		if len(list) == limit || seen > listingPage {
			return list, true
		}
		if (m.Invited || m.joined() != 0) && !identity.Find(r, who).GetRevoked() {
			list = append(list, &proto.GroupListing_Member{Name: who, Joined: m.joined(), Owner: who == g.Owner})
		}
	}
	return list, false
}

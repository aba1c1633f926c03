package hubside

import (
	"strings"

	"github.com/baton/baton/internal/base/kv"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/rules/identity"
)

// maxMarkScan bounds the work of an overview, since cursors are kept by identity and not by group.
const maxMarkScan = 5000

// Overview returns up to limit groups and auctions whose names start with prefix, with their named cursors.
// It is for admins, and shows no entry.
func Overview(r kv.Reader, prefix string, limit int) (list []*proto.ConsoleGroup, more bool) {
	byIncarnation := map[uint64]*proto.ConsoleGroup{}
	for _, realm := range []string{"", identity.Auction} {
		table := groups.Text(realm)
		for key := range r.Scan(table.Prefix(prefix), table.Prefix(prefix).End()) {
			more = len(list) == limit
			if more {
				break
			}
			g := kv.Load[proto.GroupRecord](r, key)
			shown := &proto.ConsoleGroup{
				Realm:       realm,
				Name:        string(key[len(table) : len(key)-1]),
				Incarnation: g.GetIncarnation(),
				Owner:       g.GetOwner(),
				First:       g.GetFirst(),
				Last:        g.GetLast(),
				Bytes:       g.GetBytes(),
			}
			list = append(list, shown)
			byIncarnation[shown.Incarnation] = shown
		}
		if more {
			break
		}
	}
	seen := 0
	for key := range r.Scan(marks, marks.End()) {
		seen++
		if seen > maxMarkScan {
			for _, g := range list {
				g.MoreReaders = true
			}
			break
		}
		at := kv.Load[proto.GroupMark](r, key).GetCursor()
		if g := byIncarnation[at.GetIncarnation()]; g != nil {
			fields := strings.Split(string(key[len(marks):len(key)-1]), "\x00")
			g.Readers = append(g.Readers, &proto.ConsoleReader{Identity: fields[0], Cursor: fields[len(fields)-1], Next: at.Next})
		}
	}
	return list, more
}

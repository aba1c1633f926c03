package overview

import (
	"cmp"
	"slices"

	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/rules/place"
)

// KeepPlaced drops from the sites' parts whatever the hubs' table does not place there. During a move, a site may be behind.
func KeepPlaced(v *proto.ConsoleView, table *proto.Places) {
	v.Locks = slices.DeleteFunc(v.Locks, func(l *proto.ConsoleLock) bool { return place.SiteOf(table, l.Name) != l.Site })
	v.Groups = slices.DeleteFunc(v.Groups, func(g *proto.ConsoleGroup) bool { return place.SiteOf(table, g.Name) != g.Site })
}

// Merge adds the sites, locks, forces and groups of some parts to a view. It leaves each list in order, with nothing twice:
// a station that is changing hubs answers through both, and the hubs have a copy of what sites decide.
func Merge(v *proto.ConsoleView, parts ...*proto.ConsoleView) {
	for _, part := range parts {
		v.Sites = append(v.Sites, part.Sites...)
		v.Locks = append(v.Locks, part.Locks...)
		v.Forces = append(v.Forces, part.Forces...)
		v.Groups = append(v.Groups, part.Groups...)
		v.MoreLocks = v.MoreLocks || part.MoreLocks
		v.MoreForces = v.MoreForces || part.MoreForces
		v.MoreGroups = v.MoreGroups || part.MoreGroups
	}
	v.Sites = sortedSet(v.Sites, func(a, b *proto.ConsoleSite) int { return cmp.Compare(a.Name, b.Name) })
	v.Locks = sortedSet(v.Locks, func(a, b *proto.ConsoleLock) int {
		return cmp.Or(cmp.Compare(a.Name, b.Name), cmp.Compare(a.Site, b.Site))
	})
	v.Forces = sortedSet(v.Forces, func(a, b *proto.LockForce) int {
		return cmp.Or(cmp.Compare(b.Time, a.Time), cmp.Compare(a.Name, b.Name), cmp.Compare(a.Fence, b.Fence))
	})
	v.Groups = mergeGroups(v.Groups)
}

// sortedSet sorts a list, and keeps the first of any that compare as equal.
func sortedSet[T any](list []T, compare func(a, b T) int) []T {
	slices.SortStableFunc(list, compare)
	return slices.CompactFunc(list, func(a, b T) bool { return compare(a, b) == 0 })
}

// mergeGroups lets a site's own word on a group take the place of the hubs' copy.
func mergeGroups(all []*proto.ConsoleGroup) (merged []*proto.ConsoleGroup) {
	byName := func(a, b *proto.ConsoleGroup) int {
		return cmp.Or(cmp.Compare(a.Realm, b.Realm), cmp.Compare(a.Name, b.Name))
	}
	slices.SortStableFunc(all, byName)
	for _, g := range all {
		last := len(merged) - 1
		switch {
		case last < 0 || byName(merged[last], g) != 0:
			merged = append(merged, g)
		case merged[last].Copy:
			// The site has the named cursors itself, but does not know who is reading the copy.
			reading := slices.DeleteFunc(merged[last].Readers, func(r *proto.ConsoleReader) bool { return r.Station == "" })
			g.Readers = append(g.Readers, reading...)
			merged[last] = g
		}
	}
	return merged
}

// Finish readies a merged view for a browser.
func Finish(v *proto.ConsoleView) {
	addReaders(v)
	Bound(v)
}

// addReaders moves the sites' readers to their groups.
func addReaders(v *proto.ConsoleView) {
	byIncarnation := map[uint64]*proto.ConsoleGroup{}
	for _, g := range v.Groups {
		byIncarnation[g.Incarnation] = g
	}
	for _, site := range v.Sites {
		for _, r := range site.Readers {
			if g := byIncarnation[r.Incarnation]; g != nil {
				g.Readers = append(g.Readers, r)
			}
		}
		site.Readers = nil
	}
}

// Package place holds what every side knows of placed names: the table that says which log decides a name, and a
// log's own record of the prefixes that it has a part in. The rules that change those are in its subpackages.
// It touches only the keys under "place/", and does no I/O.
//
// All sides use these words:
//   - A log is named by its site. The hubs' log is [Hubs], and decides every name that is not placed.
//   - A placement gives the names under a prefix to one log, for one epoch. Only the hubs change placements.
//   - A stake is one log's part in a prefix: it decides those names, or keeps a copy of them.
//   - A move takes a prefix from one log to another, in phases.
//   - A round brings a copy to the state that its source had at one moment. It travels as shipments.
//
// Comments cite the numbered rules of docs/internals/placement.md.
package place

import (
	"slices"
	"strings"

	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/proto"
)

// Hubs names the hubs' log.
const Hubs = ""

// MaxPrefixes bounds the table, which every station and client has.
const MaxPrefixes = 1024

// Find returns the placement that a name falls under, or nil. The table may be nil.
func Find(table *proto.Places, name string) *proto.Placement {
	placements := table.GetPlacements()
	i, exact := Search(table, name)
	if exact {
		return placements[i]
	}
	// Prefixes do not overlap, so only the last one that sorts before the name can start it.
	if i > 0 && strings.HasPrefix(name, placements[i-1].Prefix) {
		return placements[i-1]
	}
	return nil
}

// Search returns where a prefix is in the table, or would be, and whether it is there.
func Search(table *proto.Places, prefix string) (index int, found bool) {
	return slices.BinarySearchFunc(table.GetPlacements(), prefix, func(p *proto.Placement, prefix string) int {
		return strings.Compare(p.Prefix, prefix)
	})
}

// Exact returns the placement of this very prefix, or nil.
func Exact(table *proto.Places, prefix string) *proto.Placement {
	if i, found := Search(table, prefix); found {
		return table.Placements[i]
	}
	return nil
}

// Overlap reports whether some name starts with both prefixes.
func Overlap(a, b string) bool { return strings.HasPrefix(a, b) || strings.HasPrefix(b, a) }

// SiteOf returns the log that decides a name.
func SiteOf(table *proto.Places, name string) string { return Find(table, name).GetSite() }

// SiteOfSet returns the log that decides all of a set of locks, or an error if no one log does.
func SiteOfSet(table *proto.Places, set []string) (string, error) {
	site := Hubs
	for i, name := range set {
		its := SiteOf(table, name)
		if i > 0 && its != site {
			return Hubs, fault.Invalid.Errorf("the lock %s is at %s and %s is at %s, so one request cannot have both; "+
				"take them one after the other, or place them together", set[0], Title(site), name, Title(its))
		}
		site = its
	}
	return site, nil
}

// Has reports whether any prefix is placed at a site.
func Has(table *proto.Places, site string) bool {
	return slices.ContainsFunc(table.GetPlacements(), func(p *proto.Placement) bool { return p.Site == site })
}

// Concerns reports whether any prefix is placed at a site, or is on its way there.
func Concerns(table *proto.Places, site string) bool {
	return slices.ContainsFunc(table.GetPlacements(), func(p *proto.Placement) bool {
		return p.Site == site || (p.Move != nil && p.Move.Site == site)
	})
}

// Routes returns the part of a table that a client needs.
func Routes(table *proto.Places) *proto.Places {
	routes := &proto.Places{Revision: table.GetRevision()}
	for _, p := range table.GetPlacements() {
		if p.Site != Hubs {
			routes.Placements = append(routes.Placements, &proto.Placement{Prefix: p.Prefix, Site: p.Site})
		}
	}
	return routes
}

// Title names a log in a sentence.
func Title(site string) string {
	if site == Hubs {
		return "the hubs"
	}
	return "the site " + site
}

// The states of a placement, as users see them.
const (
	// Placed is in force.
	Placed = "placed"
	// Moving is on its way to another log.
	Moving = "moving"
	// Opening has changed hands, and its new log grants no lock yet.
	Opening = "opening"
	// Lost is at a site that has been revoked, or that no longer has it.
	Lost = "lost"
)

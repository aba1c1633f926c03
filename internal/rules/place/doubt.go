package place

// Restored hubs are in doubt while any site is unheard, since it may have had any name placed at it after the backup (rule 8).

import (
	"maps"
	"slices"
	"strings"

	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/kv"
	"github.com/baton/baton/internal/base/proto"
)

// doubtKey has the unheard sites of the hubs' table, so that a command need not read all of that.
var doubtKey = kv.Table("place/doubt")

// namedSites bounds the sites that an error names.
const namedSites = 5

func noteDoubt(tx kv.Txn, table *proto.Places) {
	if len(table.Unheard) > 0 && Self(tx) == Hubs {
		kv.Save(tx, doubtKey, &proto.Places{Unheard: table.Unheard})
	} else {
		tx.Delete(doubtKey)
	}
}

// Awaited returns the sites that this log waits for, before it decides any name.
func Awaited(r kv.Reader) []string { return kv.Load[proto.Places](r, doubtKey).GetUnheard() }

// Certain returns an error while this log waits for any site. A caller that knows of placements asks again.
func Certain(r kv.Reader) error { return Doubt(Awaited(r)) }

// Doubt returns the error of hubs that wait for these sites, or nil if there are none.
func Doubt(sites []string) error {
	if len(sites) == 0 {
		return nil
	}
	list := strings.Join(sites[:min(len(sites), namedSites)], ", ")
	if len(sites) > namedSites {
		list += " and the others that `baton status` lists"
	}
	return fault.Elsewhere(fault.Busy, "the cluster was restored from a backup, and its locks and groups wait for word from %s, "+
		"where names may have been placed since; let each link, or see `baton places go-on-without --help`", list)
}

// Seen lists each site that a table names, with the latest epoch or move that does so.
func Seen(table *proto.Places) (seen []*proto.Placement) {
	latest := map[string]uint64{}
	for _, p := range table.GetPlacements() {
		latest[p.Site] = max(latest[p.Site], p.Epoch)
		latest[p.Move.GetSite()] = max(latest[p.Move.GetSite()], p.Move.GetId())
	}
	delete(latest, Hubs)
	for _, site := range slices.Sorted(maps.Keys(latest)) {
		seen = append(seen, &proto.Placement{Site: site, Epoch: latest[site]})
	}
	return seen
}

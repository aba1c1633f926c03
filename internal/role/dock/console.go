package dock

import (
	"github.com/baton/baton/internal/base/kv"
	"github.com/baton/baton/internal/base/proto"
)

// Describe returns a site with up to so many of its workers and of its agents, for an admin.
func (d *Dock) Describe(workers, agents int) (*proto.ConsoleSite, error) {
	return do(d, func(tx kv.Txn, now int64) (*proto.ConsoleSite, error) {
		all := d.rules.Workers()
		site := &proto.ConsoleSite{Name: d.Site, Workers: all[:min(len(all), workers)], WorkerCount: uint32(len(all))}
		for _, w := range site.Workers {
			w.Offer = &proto.WorkerOffer{Slots: w.Offer.GetSlots(), Draining: w.Offer.GetDraining()}
		}
		site.Agents, site.MoreAgents = d.rules.List(tx, now, &proto.Identity{Role: proto.Role_ROLE_ADMIN}, agents)
		return site, nil
	})
}

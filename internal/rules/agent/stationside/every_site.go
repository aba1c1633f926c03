package stationside

import (
	"slices"
	"time"

	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/kv"
	"github.com/baton/baton/internal/base/proto"
)

const (
	// workerGrace is how long a site still counts for what its workers offered, once they have gone.
	// Without it, a batch would miss any site whose worker happened to be restarting.
	workerGrace = time.Hour
	keptOffers  = 8
)

var pastOffers = kv.Table("agent/u") // site → AgentOffers

// rememberOffer keeps a publication that is being replaced. It may be nil.
func rememberOffer(tx kv.Txn, now int64, old *proto.AgentSite) {
	if !old.GetOpen() {
		return
	}
	same := func(o *proto.AgentOffers_Offer) bool { return slices.Equal(offered(o.Site), offered(old)) }
	offers := slices.DeleteFunc(kv.Load[proto.AgentOffers](tx, pastOffers.Text(old.Name)).GetOffers(), same)
	offers = append(offers, &proto.AgentOffers_Offer{Site: old, Until: now})
	kv.Save(tx, pastOffers.Text(old.Name), &proto.AgentOffers{Offers: offers[max(0, len(offers)-keptOffers):]})
}

// offered returns the needs that a site's workers meet between them.
func offered(site *proto.AgentSite) []string { return needs(site.Labels, site.Services, site.Dirs) }

// chooseSites finds the sites of a new batch at every site. Its log names any that used to suit it, and are left out.
func (d *Dock) chooseSites(tx kv.Txn, now int64, t *trip) error {
	var wanted []string
	for _, step := range t.plan.Steps {
		if step.Site == "" {
			wanted = append(wanted, needs(step.Labels, []string{step.Service}, step.Dirs)...)
		}
	}
	suits := func(site *proto.AgentSite) bool { return site.GetOpen() && meets(offered(site), wanted) }
	var leftOut []string
	for _, site := range d.Sites(tx) {
		var until int64
		for _, past := range kv.Load[proto.AgentOffers](tx, pastOffers.Text(site.Name)).GetOffers() {
			if suits(past.Site) {
				until = past.Until
			}
		}
		// Just after a restart, the hubs' word on this site is all that is left of its own workers.
		current := suits(site) || suits(d.sites[site.Name])
		switch {
		case current || (until != 0 && now-until < int64(workerGrace)):
			t.Home.Sites = append(t.Home.Sites, d.siteOf(site.Name))
		case until != 0:
			leftOut = append(leftOut, d.siteOf(site.Name))
		}
	}
	if len(t.Home.Sites) == 0 {
		return fault.CannotRun.Errorf("no site has a worker that suits the agent; `baton services` lists what each offers")
	}
	t.Home.Sites = slices.Compact(slices.Sorted(slices.Values(t.Home.Sites))) // a site may have several stations
	for _, site := range slices.Compact(slices.Sorted(slices.Values(leftOut))) {
		if !slices.Contains(t.Home.Sites, site) {
			t.note(tx, "%s is left out, since it no longer has a worker that suits the agent", site)
		}
	}
	return nil
}

package hubside

import (
	"github.com/baton/baton/internal/base/kv"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/rules/agent"
	"github.com/baton/baton/internal/rules/identity"
)

// Silence returns a command that marks the offer of a station as silent, or nil. It is due for one that is not up while
// its site has others, so that docks send that site's agents to those. A dock that is back publishes its offer again.
func Silence(r kv.Reader, up map[string]bool) *proto.AgentCommand {
	for offer := range kv.Records[proto.AgentSite](r, sites, sites.End()) {
		if offer.Silent || up[offer.Name] {
			continue
		}
		id := identity.Find(r, offer.Name)
		dock := mailbox(r, offer.Name).Dock
		if agent.IsSite(id) && dock != 0 && len(identity.Stations(r, identity.SiteOf(id))) > 1 {
			offer.Silent = true
			return &proto.AgentCommand{Site: offer.Name, Dock: dock, Publish: offer}
		}
	}
	return nil
}

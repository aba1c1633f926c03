package hub

import (
	"context"
	"slices"
	"time"

	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/kv"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/rules/agent"
	"github.com/baton/baton/internal/rules/cluster"
	"github.com/baton/baton/internal/rules/identity"
	"github.com/baton/baton/internal/rules/place"
	placehub "github.com/baton/baton/internal/rules/place/hubside"
	"github.com/baton/baton/internal/rules/ruleset"
)

// prepareAmendment does what must come before an order, if there is one, goes into the log. Via is the station that it came through.
func (h *hub) prepareAmendment(ctx context.Context, via string, signed *proto.Signed) error {
	if signed == nil {
		return nil
	}
	var leaving string
	err := h.replica.Read(ctx, func(r kv.Reader) error {
		order, err := cluster.CheckOrder(r, h.self.Pin, signed)
		if err != nil {
			return err
		}
		// Rule 11: that site may have a log of which the backup knows nothing, and a new station would found a second.
		if site := order.GetCreateToken().GetSite(); slices.Contains(place.Table(r).Unheard, site) {
			return fault.Conflict.Errorf("%s has not linked since the restore; wait for it, or revoke its stations if it is gone", place.Title(site))
		}
		amendment := order.GetAmend()
		if amendment.GetConfirm() {
			return ruleset.Require(r, 2, "confirming an admin")
		}
		revokesGently := amendment.GetRevoke() && !amendment.Now && ruleset.Has(r, 2)
		if !revokesGently || !cluster.IsPending(r, time.Now().UnixNano(), order) {
			return nil
		}
		// A hand-over cannot be undone, so whatever would refuse the order is tried first.
		id := identity.Find(r, amendment.Name)
		if !agent.IsSite(id) {
			return nil
		}
		if err := placehub.CheckRemoval(r, h.replica.Now(r), id); err != nil {
			return err
		}
		leaving = id.Name
		if id.Role == proto.Role_ROLE_HUB {
			return h.checkRemoval(id.Name, h.liveStations(r))
		}
		if id.Name == via {
			return fault.Conflict.Errorf("this request came through %s, which is to close its links; give --station the address of another", via)
		}
		return nil
	})
	if err != nil || leaving == "" {
		return err
	}
	return h.awaitHandOver(ctx, leaving)
}

// removeIfRevoked takes a hub out of the consensus if this order will revoke it.
// That comes first, so that a revoked hub never has a vote.
func (h *hub) removeIfRevoked(ctx context.Context, signed *proto.Signed) error {
	var name string
	err := h.replica.Read(ctx, func(r kv.Reader) error {
		order, err := cluster.CheckOrder(r, h.self.Pin, signed)
		if err != nil || !order.GetAmend().GetRevoke() {
			return err
		}
		id, err := identity.Amended(r, signed.Signer, order.GetAmend())
		if err != nil || id.Role != proto.Role_ROLE_HUB {
			return nil //nolint:nilerr // the log refuses it, once and for all
		}
		name = id.Name
		return h.checkRemoval(name, h.liveStations(r))
	})
	if err != nil || name == "" {
		return err
	}
	return h.peers.Change(ctx, func(ctx context.Context) error { return h.replica.RemoveMember(ctx, name) })
}

// checkRemoval refuses to remove a hub if the rest would have no majority that is up, or if it is this one.
func (h *hub) checkRemoval(name string, up map[string]bool) error {
	voters, live := 0, 0
	for _, m := range h.replica.Status().Members {
		if m.Voter && m.Name != name {
			voters++
			if up[m.Name] || m.ID == h.member.ID {
				live++
			}
		}
	}
	switch {
	case 2*live <= voters:
		return fault.Conflict.Errorf("without %s, only %d of %d hubs would be up, which is no majority; first remove those that are down, or add one", name, live, voters)
	case name == h.self.Name:
		return fault.Conflict.Errorf("this request came through %s, which cannot remove itself; give --station the address of another hub", name)
	}
	return nil
}

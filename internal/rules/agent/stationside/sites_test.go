package stationside

import (
	"testing"

	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/proto"
)

func TestANewDockDeniesNoSiteUntilItHasHeardOfThemAll(t *testing.T) {
	s := newSite(t)
	s.upload(module)
	plan := newPlan(0)
	plan.Steps[0].Site = "depot"
	if _, err := s.offer(plan); fault.CodeOf(err) != fault.Unavailable {
		t.Errorf("before it has heard of itself: %v", err)
	}

	itself := endorse(&proto.Identity{Name: "lab", Role: proto.Role_ROLE_STATION, Revision: 1})
	s.Receive(s.tx, s.now, &proto.AgentMail{Identities: []*proto.Endorsement{itself}})
	if _, err := s.offer(plan); fault.CodeOf(err) != fault.NotFound {
		t.Errorf("afterwards: %v", err)
	}
}

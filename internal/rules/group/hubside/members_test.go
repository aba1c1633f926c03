package hubside

import (
	"testing"

	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/rules/group"
)

func TestARemovedMemberStaysOutOfAnOpenGroup(t *testing.T) {
	h := newHubsOnRules2(t)
	remove := func(who string) {
		h.change(nil, &proto.GroupChange{Origin: h.origin("ann", "ops"), Body: &proto.GroupChange_Remove{Remove: who}})
	}
	leave := func(who string) {
		h.change(nil, &proto.GroupChange{Origin: h.origin(who, "ops"), Body: &proto.GroupChange_Leave_{Leave: &proto.GroupChange_Leave{}}})
	}
	h.create(nil, "ann", &proto.GroupChange_Create{Open: true, History: true})
	h.join(nil, "bob")
	remove("bob")
	h.one("ann", group.Ref{Name: "ops"}, new(proto.GroupSend), "secret")
	h.join(fault.Denied, "bob")
	leave("bob")
	h.join(fault.Denied, "bob")
	h.sees("bob", group.Ref{Name: "ops"}, "+ann +bob -bob denied")
	if page, _ := List(h, &proto.GroupQuery{Reader: "bob"}); len(page.Groups) != 0 {
		t.Error("bob is told that he could join")
	}
	h.invite(nil, "ann", "bob")
	h.join(nil, "bob")

	h.join(nil, "cy")
	leave("cy")
	h.join(nil, "cy") // she left of her own accord
	leave("cy")
	remove("cy")
	h.join(fault.Denied, "cy")
}

package station

import (
	"testing"

	"github.com/baton/baton/internal/base/proto"
)

// The hubs here answer as they do for a bearer key whose identity may read the whole group.
func TestPagesOfRetainedMessagesNameNoTopicBeyondTheRight(t *testing.T) {
	query := func(after string) *proto.GroupRetainedQuery {
		return &proto.GroupRetainedQuery{Cursor: &proto.GroupCursor{Group: "ops"}, ByTopic: true, After: after}
	}
	pageOf := func(topics ...string) *proto.Frame {
		page := &proto.GroupRetainedPage{More: query(topics[len(topics)-1])}
		for _, name := range topics {
			page.Blocks = append(page.Blocks, &proto.GroupBlock{Labels: []*proto.GroupLabel{{Topic: name}}})
		}
		return (&proto.GroupFrame{Body: &proto.GroupFrame_RetainedPage{RetainedPage: page}}).Frame()
	}
	withGroups(t, 0, func(t *testing.T, g *groupRig) {
		hub := g.hub(0)
		robot, c := g.client("r7")
		c.id.Store(&proto.Identity{Name: "r7", Role: proto.Role_ROLE_USER, Rights: []string{"sub:ops:r7/#"}})
		call, err := robot.Begin(t.Context(), (&proto.GroupFrame{Body: &proto.GroupFrame_Retained{Retained: query("")}}).Frame())
		if err != nil {
			t.Fatal(err)
		}

		hub.Reply(hub.want(1)[0], pageOf("r1/orders", "r2/orders"), nil)
		again := hub.want(1)[0]
		if after := again.GetGroup().GetRetained().GetAfter(); after != "r2/orders" {
			t.Fatalf("the station went on after %q", after)
		}
		hub.Reply(again, pageOf("r6/orders", "r7/orders", "r8/orders"), nil)
		reply, err := call.Wait(t.Context())
		page := reply.GetGroup().GetRetainedPage()
		if len(page.GetBlocks()) != 1 || page.Blocks[0].Labels[0].Topic != "r7/orders" || page.More.GetAfter() != "r7/orders" {
			t.Errorf("the robot was sent %v, %v", page, err)
		}
	})
}

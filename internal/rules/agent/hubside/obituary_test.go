package hubside

import (
	"testing"

	"github.com/baton/baton/internal/base/kv"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/rules/agent"
	"github.com/baton/baton/internal/rules/identity"
)

func TestAnAgentIsLostWithItsHeirsDiskOnlyIfThatWentLater(t *testing.T) {
	const homeDock = 7
	id := agent.NewID(agent.Mark(make([]byte, agent.IDBytes), homeDock), "home")
	for _, c := range []struct {
		name        string
		disksBefore uint64
		want        string
	}{{"before", 1, ""}, {"later", 0, "heir"}} {
		state := new(kv.Memory)
		identity.Change(state, &proto.Identity{Name: "heir", Role: proto.Role_ROLE_STATION})
		kv.Save(state, mailboxes.Text("home"), &proto.AgentMailbox{Site: "home", Dock: homeDock, Heir: "heir", HeirDisks: c.disksBefore})
		kv.Save(state, mailboxes.Text("heir"), &proto.AgentMailbox{Site: "heir", Dock: 9, FormerDocks: []uint64{8}})
		if site, _ := lostAt(state, "home", id); site != c.want {
			t.Errorf("with a disk that went %s, the agent is lost at %q", c.name, site)
		}
	}
}

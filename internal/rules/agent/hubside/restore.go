package hubside

import (
	"slices"

	"github.com/baton/baton/internal/base/kv"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/rules/agent"
	"github.com/baton/baton/internal/rules/identity"
)

// Restore is for records that have come from a backup, at the time now. The docks have gone on since, so it has each
// compare its legs with the records; a leg on which they differ ends as lost. It returns the legs that are not at
// their homes, which are the only ones that the hubs know of.
func Restore(tx kv.Txn, now int64) (away []*proto.AgentCustody) {
	e := entry{tx, now, new(Changes)}
	for id := range identity.All(tx) {
		if agent.IsSite(id) {
			e.deliver(id.Name, &proto.AgentParcel{Body: &proto.AgentParcel_Restored{Restored: true}})
		}
	}
	away = slices.Collect(kv.Records[proto.AgentCustody](tx, holders, holders.End()))
	for _, held := range away {
		expected := &proto.AgentParcel_Query{Id: held.Id, Hop: held.Hop}
		e.deliver(held.Holder, &proto.AgentParcel{Body: &proto.AgentParcel_Expected{Expected: expected}})
	}
	return away
}

// answer replies to a dock that asks about a leg after a restore, if the record does not bear that dock out.
func (e entry) answer(from string, held *proto.AgentCustody, query *proto.AgentParcel_Query) {
	isHome := from == homeOf(held)
	leftSince := isHome && query.Away && held.Holder == from
	cameSince := !isHome && held.Holder != from
	if leftSince || cameSince {
		e.deliver(from, &proto.AgentParcel{Body: &proto.AgentParcel_Unknown{Unknown: query}})
	}
}

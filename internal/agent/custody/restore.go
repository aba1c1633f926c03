package custody

import (
	"slices"

	"github.com/baton/baton/internal/kv"
	"github.com/baton/baton/internal/proto"
)

// Away returns the legs that are not at their homes, which are the only ones that the hubs know of.
func Away(r kv.Reader) []*proto.AgentCustody {
	return slices.Collect(kv.Records[proto.AgentCustody](r, holders, holders.End()))
}

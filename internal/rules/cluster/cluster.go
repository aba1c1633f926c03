// Package cluster holds the hubs' records of the cluster itself: its nodes and its admins' orders.
// It writes only the keys under "cluster/", through the transaction that it is given, and reads the identities.
// It does no I/O, and takes the time as an argument. What an order does is up to its caller.
package cluster

import (
	"cmp"
	"slices"

	"github.com/baton/baton/internal/base/kv"
	"github.com/baton/baton/internal/base/proto"
)

var (
	nodes  = kv.Table("cluster/n") // name → Node
	orders = kv.Table("cluster/o") // id → OrderOutcome
	aged   = kv.Table("cluster/t") // when it was made, id → id
)

// SharedRules returns the highest rules version that all the named hubs have announced.
func SharedRules(r kv.Reader, hubs []string) uint32 {
	var lowest uint32
	for i, name := range hubs {
		if v := FindNode(r, name).GetRules(); i == 0 || v < lowest {
			lowest = v
		}
	}
	return lowest
}

// Announce records what a node says of itself.
func Announce(tx kv.Txn, n *proto.Node) { kv.Save(tx, nodes.Text(n.Name), n) }

// FindNode returns a node's last announcement, or nil.
func FindNode(r kv.Reader, name string) *proto.Node { return kv.Load[proto.Node](r, nodes.Text(name)) }

// Nodes returns every node that has announced itself, by name.
func Nodes(r kv.Reader) []*proto.Node {
	return slices.Collect(kv.Records[proto.Node](r, nodes, nodes.End()))
}

// CompareNodes orders a status report: by role and then by name, but with a site's stations together.
func CompareNodes(a, b *proto.Node) int {
	group := func(n *proto.Node) string {
		if n.Role == proto.Role_ROLE_STATION {
			return cmp.Or(n.Site, n.Name)
		}
		return ""
	}
	return cmp.Or(cmp.Compare(a.Role, b.Role), cmp.Compare(group(a), group(b)), cmp.Compare(a.Name, b.Name))
}

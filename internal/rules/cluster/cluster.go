// Package cluster holds the hubs' records of the cluster itself: its nodes and its admins' orders.
package cluster

import (
	"slices"
	"time"

	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/kv"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/rules/identity"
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

// OrderIDBytes is the length of an order's id.
const OrderIDBytes = 16

// CheckOrder returns an order, if an admin signed it, or the identity whose bearer keys it changes.
func CheckOrder(r kv.Reader, pin []byte, signed *proto.Signed) (*proto.Order, error) {
	admin := identity.Find(r, signed.Signer)
	order := new(proto.Order)
	if err := identity.Unseal(signed, admin.GetKey(), identity.ForOrder, pin, order); err != nil {
		return nil, err
	}
	if len(order.Id) != OrderIDBytes {
		return nil, fault.Protocol.Errorf("the order has no id")
	}
	if change := order.GetKey(); change != nil {
		return order, identity.AllowKeys(admin, change.Name)
	}
	return order, identity.AllowAdmin(admin)
}

// ChangesKeys reports whether an order is for bearer keys, and so may come from a user. It does not look at the signature.
func ChangesKeys(signed *proto.Signed) bool {
	order := new(proto.Order)
	return proto.Unmarshal(signed.GetPayload(), order) == nil && order.GetKey() != nil
}

// Obey checks that an admin signed an order, and runs it unless it has been run before.
// An outcome is forgotten only once its order is too old to be run, so neither a retry nor a replay can run an order twice.
// An order that fails with fault.Unavailable has not been run, and can be tried again.
func Obey(tx kv.Txn, stamp int64, pin []byte, signed *proto.Signed, run func(*proto.Order) error) error {
	order, err := CheckOrder(tx, pin, signed)
	if err != nil {
		return err
	}
	if earlier := kv.Load[proto.OrderOutcome](tx, orders.Bytes(order.Id)); earlier != nil {
		return fault.Decode(earlier.Error)
	}
	if order.Made != 0 && (order.Made < stamp-orderLife || order.Made > stamp+orderLife) {
		return fault.Conflict.Errorf("the order is dated %s, more than 30 days from the hubs' time; check this machine's clock",
			time.Unix(0, order.Made).UTC().Format(time.RFC3339))
	}
	err = run(order)
	if fault.CodeOf(err) != fault.Unavailable {
		kv.Save(tx, orders.Bytes(order.Id), &proto.OrderOutcome{Error: fault.Encode(err)})
		if forgetOrders(tx, stamp); order.Made != 0 {
			tx.Set(aged.Number(uint64(order.Made)).Bytes(order.Id), order.Id)
		}
	}
	return err
}

// orderLife is how far from the hubs' time an order's date may be.
const orderLife = int64(30 * 24 * time.Hour)

// forgetOrders drops a few outcomes for each new one, so that they go faster than they come.
func forgetOrders(tx kv.Txn, stamp int64) {
	left := 4
	for key, id := range tx.Scan(aged, aged.Number(uint64(max(stamp-orderLife, 0)))) {
		tx.Delete(orders.Bytes(id))
		tx.Delete(key)
		if left--; left == 0 {
			return
		}
	}
}

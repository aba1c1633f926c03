package cluster

import (
	"time"

	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/kv"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/rules/identity"
	"github.com/baton/baton/internal/rules/place"
)

// OrderIDBytes is the length of an order's id.
const OrderIDBytes = 16

// orderLife is how far from the hubs' time an order's date may be.
const orderLife = int64(30 * 24 * time.Hour)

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
	if !timely(tx, order, stamp) {
		return fault.Conflict.Errorf("the order is dated %s, more than 30 days from the hubs' time; check this machine's clock",
			time.Unix(0, order.Made).UTC().Format(time.RFC3339))
	}
	err = run(order)
	if fault.CodeOf(err) == fault.Unavailable || fault.IsElsewhere(err) {
		return err
	}
	kv.Save(tx, orders.Bytes(order.Id), &proto.OrderOutcome{Error: fault.Encode(err)})
	forgetOrders(tx, stamp)
	if order.Made != 0 { // an order with no date never grows too old, so its outcome is kept for good
		tx.Set(aged.Number(uint64(order.Made)).Bytes(order.Id), order.Id)
	}
	return err
}

// IsPending reports whether Obey would run an order at the time now: it has not been run, and its date is near enough.
func IsPending(r kv.Reader, now int64, order *proto.Order) bool {
	return timely(r, order, now) && kv.Load[proto.OrderOutcome](r, orders.Bytes(order.Id)) == nil
}

// timely reports whether an order has no date, or one within orderLife of now.
// A site takes any later date, since its time leaves out the months for which it may have been switched off.
func timely(r kv.Reader, order *proto.Order, now int64) bool {
	tooNew := order.Made > now+orderLife && place.Self(r) == place.Hubs
	return order.Made == 0 || (order.Made >= now-orderLife && !tooNew)
}

// forgetOrders drops a few outcomes for each new one, so that they go faster than they come.
func forgetOrders(tx kv.Txn, stamp int64) {
	left := 4
	horizon := uint64(max(stamp-orderLife, 0))
	for key, id := range tx.Scan(aged, aged.Number(horizon)) {
		tx.Delete(orders.Bytes(id))
		tx.Delete(key)
		left--
		if left == 0 {
			return
		}
	}
}

package cluster

import (
	"github.com/baton/baton/internal/base/kv"
	"github.com/baton/baton/internal/base/proto"
)

// IsPending reports whether Obey would run an order at the time now: it has not been run, and its date is near enough.
func IsPending(r kv.Reader, now int64, order *proto.Order) bool {
	timely := order.Made == 0 || (order.Made >= now-orderLife && order.Made <= now+orderLife)
	return timely && kv.Load[proto.OrderOutcome](r, orders.Bytes(order.Id)) == nil
}

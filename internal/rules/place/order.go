package place

import (
	"cmp"
	"time"

	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/names"
	"github.com/baton/baton/internal/base/proto"
)

// DefaultWait is how long a move waits for leased holds to end, unless its order says otherwise.
const DefaultWait = 30 * time.Second

// MaxWait is the most that an order can say. No lock under the prefix is granted meanwhile.
const MaxWait = 24 * time.Hour

// Wait returns how long an order's move waits, in nanoseconds.
func Wait(order *proto.PlaceOrder) int64 {
	if order.Wait == nil {
		return int64(DefaultWait)
	}
	return *order.Wait
}

// CheckOrder returns an error if an order is malformed, whatever the state.
func CheckOrder(order *proto.PlaceOrder) error {
	if order.Without != "" {
		return names.Check("site", order.Without)
	}
	if err := names.Check("prefix", order.Prefix); err != nil {
		return err
	}
	switch wait := time.Duration(Wait(order)); {
	case order.Prefix[len(order.Prefix)-1] == '*':
		return fault.Invalid.Errorf("the prefix %q ends in a star, but it is plain text that names start with; leave the star out", order.Prefix)
	case wait < 0 || wait > MaxWait:
		return fault.Invalid.Errorf("a wait of %v is out of range; use 0 to %v", wait, MaxWait)
	case order.Site == Hubs && order.NoCopy:
		return fault.Invalid.Errorf("only a prefix at a site can do without a copy at the hubs")
	case order.Gone && (order.Site != Hubs || order.Evict):
		return fault.Invalid.Errorf("a prefix whose site is gone goes to the hubs first, and has nobody to evict")
	}
	return nil
}

// SiteOfOrder returns the log that carries out an admin's order, which may be nil. It does not look at the signature.
func SiteOfOrder(table *proto.Places, signed *proto.Signed) string {
	order := new(proto.Order)
	if proto.Unmarshal(signed.GetPayload(), order) != nil {
		return Hubs
	}
	return SiteOf(table, cmp.Or(order.GetForce().GetName(), order.GetSetLimit().GetName(), order.GetGroup().GetGroup()))
}

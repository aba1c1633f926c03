package hubside

import (
	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/kv"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/rules/group"
)

// Obey carries out an order whose signature has been found to be an admin's.
func (w *Writer) Obey(admin string, order *proto.GroupOrder) error {
	ref := group.Ref{Name: order.Group}
	if err := ref.Check(); err != nil {
		return err
	}
	if ref.BuiltIn() {
		return unchangeable(ref)
	}
	if err := w.enter(ref, outline); err != nil {
		return err
	}
	switch body := order.Body.(type) {
	case *proto.GroupOrder_Delete:
		return w.Delete(ref)
	case *proto.GroupOrder_NewOwner:
		return w.SetOwner(ref, admin, body.NewOwner)
	case *proto.GroupOrder_Shrink:
		return w.Shrink(ref, body.Shrink)
	}
	return fault.Protocol.Errorf("this order for a group is not understood here; the client may be a newer baton")
}

// SetOwner gives a group to an identity, which joins it if need be. The old owner stays a member.
// The admin who orders it cannot let itself in that way.
func (w *Writer) SetOwner(ref group.Ref, admin, owner string) error {
	if err := checkUser(w.tx, owner); err != nil {
		return err
	}
	g, err := findFor(w.tx, owner, ref, 0)
	if err != nil {
		return err
	}
	if owner == admin && g.member(w.tx, admin).joined() == 0 {
		return fault.Denied.Errorf("%s is not a member of %v, and as its owner could read it; name somebody else, or delete it", admin, ref)
	}
	g.Owner = owner
	kv.Save(w.tx, recordKey(ref), g.GroupRecord)
	w.admit(g, owner)
	return nil
}

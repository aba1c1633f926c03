package station

import (
	"slices"

	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/rules/group"
)

// allowInbox returns an error unless the key may read an inbox, and keep cursors in it.
// An inbox tells of all that its identity does, and no right names it. So only a key that lists no rights may.
func (k keyRights) allowInbox(ref group.Ref) error {
	// Through a key that lists rights, an identity has that key and no other.
	listsNone := func(key *proto.BearerKey) bool { return len(key.Rights) == 0 }
	if !slices.ContainsFunc(k.id.BearerKeys, listsNone) {
		return fault.Denied.Errorf("a key that was made with --allow cannot read an inbox; narrow the identity instead, and give it a key with no --allow")
	}
	return group.MayRead(k.id, ref)
}

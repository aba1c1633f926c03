package group

import (
	"fmt"

	"github.com/baton/baton/internal/base/names"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/rules/identity"
	"github.com/baton/baton/internal/rules/place"
)

// Ref names a group. Each realm has names of its own: the empty one is users' groups, and any other
// but that of inboxes belongs to the service of that name, which hosts its groups.
type Ref struct{ Realm, Name string }

// InboxRealm is the realm of inboxes. Each is named after the identity that reads it.
const InboxRealm = "inbox"

// All is the group that everyone reads, and admins post to.
var All = Ref{Name: "all"}

// Inbox returns an identity's inbox.
func Inbox(who string) Ref { return Ref{InboxRealm, who} }

// RefOf returns the group of an origin, a cursor or a block.
func RefOf(m interface {
	GetRealm() string
	GetGroup() string
}) Ref {
	return Ref{m.GetRealm(), m.GetGroup()}
}

// BuiltIn reports whether ref names All or an inbox. Those have no members, and are made when they are first used.
func (ref Ref) BuiltIn() bool { return ref == All || ref.Realm == InboxRealm }

// Placeable reports whether a group goes with its name when that is placed at a site. The rest stay with the hubs.
func (ref Ref) Placeable() bool { return ref.Realm == "" && ref != All && ref.Name != "" }

// Site returns the log that decides the group.
func (ref Ref) Site(table *proto.Places) string {
	if !ref.Placeable() {
		return place.Hubs
	}
	return place.SiteOf(table, ref.Name)
}

// Noun is what users call the group, and the service whose right it needs.
func (ref Ref) Noun() string {
	if ref.Realm == "" {
		return identity.Group
	}
	return ref.Realm
}

func (ref Ref) String() string { return fmt.Sprintf("the %s %q", ref.Noun(), ref.Name) }

// Check returns an error unless ref could name a group.
func (ref Ref) Check() error {
	if err := names.Check("realm", ref.Noun()); err != nil {
		return err
	}
	if ref.Realm == InboxRealm {
		return names.Check("identity", ref.Name)
	}
	return names.Check(ref.Noun(), ref.Name)
}

// IsInbox reports whether ref names an inbox.
func (ref Ref) IsInbox() bool { return ref.Realm == InboxRealm }

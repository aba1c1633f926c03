package hubside

import (
	"cmp"

	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/kv"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/rules/group"
	"github.com/baton/baton/internal/rules/identity"
)

// listingPage is how many records one query looks at.
const listingPage = 1000

// List returns a page of one group's members, or of the groups that a reader is in or could join. An admin is shown every group.
// A revoked identity is no member, unless it is enrolled again.
func List(r kv.Reader, q *proto.GroupQuery) (*proto.GroupListing, error) {
	if q.Group == "" {
		return listGroups(r, q), nil
	}
	ref := group.Ref{Name: q.Group}
	if q.About {
		return describe(r, q)
	}
	if ref == group.All {
		return nil, fault.Invalid.Errorf("%v has no members: everyone reads it", ref)
	}
	g, err := findFor(r, q.Reader, ref, 0)
	if err == nil {
		err = g.checkMember(r, q.Reader)
	}
	if err != nil {
		return nil, err
	}
	page := new(proto.GroupListing)
	seen := 0
	for who, m := range g.members(r, q.After) {
		if m.belongs() && !identity.Find(r, who).GetRevoked() {
			page.Members = append(page.Members, &proto.GroupListing_Member{Name: who, Joined: m.joined(), Owner: who == g.Owner})
		}
		seen++
		if seen == listingPage {
			page.More = who
			break
		}
	}
	return page, nil
}

func listGroups(r kv.Reader, q *proto.GroupQuery) *proto.GroupListing {
	page := new(proto.GroupListing)
	names := candidates(r, q)
	for _, name := range names {
		g, _ := findListed(r, q.Reader, group.Ref{Name: name}) // empty if the reader lacks the right
		if shown := g.listed(r, q); shown != nil {
			page.Groups = append(page.Groups, shown)
		}
	}
	if len(names) == listingPage {
		page.More = names[listingPage-1]
	}
	return page
}

func showsEvery(r kv.Reader, q *proto.GroupQuery) bool {
	return q.Every && identity.Find(r, q.Reader).GetRole() == proto.Role_ROLE_ADMIN
}

// describe returns a listing of the one group that a query names.
func describe(r kv.Reader, q *proto.GroupQuery) (*proto.GroupListing, error) {
	ref := group.Ref{Name: q.Group}
	if ref.BuiltIn() {
		return nil, unchangeable(ref)
	}
	g, err := findListed(r, q.Reader, ref)
	if err != nil {
		return nil, err
	}
	shown := g.listed(r, q)
	if shown == nil {
		return nil, g.checkMember(r, q.Reader)
	}
	return &proto.GroupListing{Groups: []*proto.GroupListing_Group{shown}}, nil
}

// findListed is find for someone who must have some right to the group, if only to send.
func findListed(r kv.Reader, who string, ref group.Ref) (storedGroup, error) {
	if err := cmp.Or(ref.Check(), allow(r, who, ref, group.MayJoin)); err != nil {
		return storedGroup{}, err
	}
	return find(r, ref, 0)
}

// listed returns g as a query's reader is shown it, or nil if it is not.
func (g storedGroup) listed(r kv.Reader, q *proto.GroupQuery) *proto.GroupListing_Group {
	if g.GroupRecord == nil || g.ref.BuiltIn() {
		return nil
	}
	m := g.member(r, q.Reader)
	joined := m.joined() != 0
	if !showsEvery(r, q) && !joined && !g.welcomes(m) {
		return nil
	}
	return &proto.GroupListing_Group{Name: g.ref.Name, Record: g.GroupRecord, Member: joined, Invited: m.Invited}
}

// Size returns how many bytes of entries and retained messages a group keeps, or 0 if there is none of that name.
func Size(r kv.Reader, ref group.Ref) uint64 {
	g := kv.Load[proto.GroupRecord](r, recordKey(ref))
	return g.GetBytes() + g.GetRetainedBytes()
}

package hubside

import (
	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/kv"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/rules/group"
	"github.com/baton/baton/internal/rules/identity"
)

// listingPage is how many records one query looks at.
const listingPage = 1000

// List returns a page of one group's members, or of the groups that a reader is in or could join. An admin is shown every group.
func List(r kv.Reader, q *proto.GroupQuery) (*proto.GroupListing, error) {
	if q.Group == "" {
		return listGroups(r, q), nil
	}
	ref := group.Ref{Name: q.Group}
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
		if m.Invited || m.joined() != 0 {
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
	every := q.Every && identity.Find(r, q.Reader).GetRole() == proto.Role_ROLE_ADMIN
	load := func(name string) storedGroup {
		g, _ := findFor(r, q.Reader, group.Ref{Name: name}, 0) // empty if the reader lacks the right
		return g
	}
	page := new(proto.GroupListing)
	seen := 0
	for name, g := range namesAfter(r, groups.Text(""), q.After, load) {
		if g.GroupRecord != nil && !g.ref.BuiltIn() {
			m := g.member(r, q.Reader)
			if joined := m.joined() != 0; every || joined || g.welcomes(m) {
				page.Groups = append(page.Groups, &proto.GroupListing_Group{
					Name:    name,
					Record:  g.GroupRecord,
					Member:  joined,
					Invited: m.Invited,
				})
			}
		}
		seen++
		if seen == listingPage {
			page.More = name
			break
		}
	}
	return page
}

// Size returns how many bytes of entries a group keeps, or 0 if there is none of that name.
func Size(r kv.Reader, ref group.Ref) uint64 {
	return kv.Load[proto.GroupRecord](r, recordKey(ref)).GetBytes()
}

package httpapi

import (
	"net/http"
	"strings"
	"time"

	"github.com/baton/baton"
	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/door/shape"
	"github.com/baton/baton/internal/rules/group"
	"github.com/baton/baton/internal/rules/identity"
)

// messageBody has room for the largest message, even if JSON takes six bytes for each of its own.
const messageBody = 6*baton.MaxMessage + 4*smallBody

var groupRoutes = []route{
	{method: http.MethodGet, path: "/v1/groups", service: identity.Group, quota: requests, handler: answers(listGroups)},
	{method: http.MethodPost, path: "/v1/groups", service: identity.Group, quota: requests, handler: answers(createGroup)},
	{method: http.MethodGet, path: "/v1/groups/{name}", service: identity.Group, quota: requests, handler: answers(showGroup)},
	{method: http.MethodDelete, path: "/v1/groups/{name}", service: identity.Group, quota: requests, handler: answers(deleteGroup)},
	{method: http.MethodPost, path: "/v1/groups/{name}/join", service: identity.Group, quota: requests, handler: answers(joinGroup)},
	{method: http.MethodPost, path: "/v1/groups/{name}/leave", service: identity.Group, quota: requests, handler: answers(leaveGroup)},
	{method: http.MethodPost, path: "/v1/groups/{name}/invite", service: identity.Group, quota: requests, handler: answers(invite)},
	{method: http.MethodGet, path: "/v1/groups/{name}/members", service: identity.Group, quota: requests, handler: answers(listMembers)},
	{method: http.MethodDelete, path: "/v1/groups/{name}/members/{who}", service: identity.Group, quota: requests, handler: answers(removeMember)},
	{method: http.MethodGet, path: "/v1/groups/{name}/presence", service: identity.Group, quota: streams, handler: writes[shape.Member](followPresence)},
	{method: http.MethodPost, path: "/v1/groups/{name}/retention", service: identity.Group, quota: requests, handler: answers(setRetention)},
	{method: http.MethodPost, path: "/v1/groups/{name}/trim", service: identity.Group, quota: requests, handler: answers(trim)},
}

// messageRoutes returns those that groups and inboxes both have. Each takes the service that a key needs, or "" for none.
func messageRoutes(path, toSend, toRead string) []route {
	return []route{
		{method: http.MethodPost, path: path + "/messages", service: toSend, quota: requests, maxBody: messageBody, handler: answers(publish)},
		{method: http.MethodPost, path: path + "/batches", service: toSend, quota: requests, maxBody: messageBody, handler: answers(publishBatch)},
		{method: http.MethodGet, path: path + "/entries", service: toRead, quota: streams, query: entriesQuery, handler: writes[shape.Entry](readGroup)},
		{method: http.MethodPost, path: path + "/cursors/{cursor}", service: toRead, quota: requests, handler: answers(moveCursor)},
		{method: http.MethodDelete, path: path + "/cursors/{cursor}", service: toRead, quota: requests, handler: answers(resetCursor)},
	}
}

// ref names the group or inbox in the path.
func (c *call) ref() group.Ref {
	if strings.HasPrefix(c.r.URL.Path, "/v1/inboxes/") {
		return group.Inbox(c.r.PathValue("name"))
	}
	return group.Ref{Name: c.r.PathValue("name")}
}

// group returns the group or inbox in the path.
func (c *call) group() *baton.Group {
	ref := c.ref()
	if ref.IsInbox() {
		return c.client.Inbox(ref.Name)
	}
	return c.client.Group(ref.Name)
}

func createGroup(c *call, in shape.GroupTerms) (none, error) {
	c.about = in.Name
	c.status = http.StatusCreated
	return none{}, c.client.Group(in.Name).Create(c.ctx, in.Config())
}

type groupList struct {
	Groups []shape.Group `json:"groups"`
}

func listGroups(c *call, _ none) (groupList, error) {
	groups, err := c.client.Groups(c.ctx)
	if err != nil && len(groups) > 0 { // its own error speaks of a part of the list, which an answer here cannot have
		return groupList{}, fault.Unavailable.Errorf("the hubs are out of reach, so the groups cannot all be listed; ask for a placed one by its name")
	}
	convert := func(g baton.GroupInfo) shape.Group { return shape.GroupOf(g, c.client.Name()) }
	return groupList{shape.Each(groups, convert)}, err
}

func showGroup(c *call, _ none) (shape.Group, error) {
	info, err := c.group().Info(c.ctx)
	return shape.GroupOf(info, c.client.Name()), err
}

func deleteGroup(c *call, _ none) (none, error) { return none{}, c.group().Delete(c.ctx) }

func joinGroup(c *call, _ none) (none, error) { return none{}, c.group().Join(c.ctx) }

func leaveGroup(c *call, _ none) (none, error) { return none{}, c.group().Leave(c.ctx) }

type invitation struct {
	Who []string `json:"who"`
}

func invite(c *call, in invitation) (none, error) {
	if len(in.Who) == 0 {
		return none{}, fault.Invalid.Errorf(`name at least one identity in "who"`)
	}
	return none{}, c.group().Invite(c.ctx, in.Who...)
}

type memberList struct {
	Members []shape.Member `json:"members"`
}

func listMembers(c *call, _ none) (memberList, error) {
	members, err := c.group().Members(c.ctx)
	convert := func(m baton.Member) shape.Member { return shape.MemberOf(baton.Presence{Member: m}) }
	return memberList{shape.Each(members, convert)}, err
}

func removeMember(c *call, _ none) (none, error) {
	return none{}, c.group().Remove(c.ctx, c.r.PathValue("who"))
}

func followPresence(c *call, _ none) error {
	s := c.newStream()
	defer s.close()
	for p, err := range c.group().Presence(s.ctx) {
		if err != nil {
			return err
		}
		s.send("", "", shape.MemberOf(p))
		if c.r.Method == http.MethodHead {
			break
		}
	}
	return s.ctx.Err()
}

type retention struct {
	MaxAge   *shape.Seconds `json:"max_age"`
	MaxCount *uint64        `json:"max_count"`
	MaxSize  *uint64        `json:"max_size"`
}

func setRetention(c *call, in retention) (none, error) {
	if in == (retention{}) {
		return none{}, fault.Invalid.Errorf(`give at least one of "max_age", "max_count" and "max_size"; 0 is no bound`)
	}
	return none{}, c.group().SetRetention(c.ctx, baton.Retention{MaxAge: (*time.Duration)(in.MaxAge), MaxCount: in.MaxCount, MaxBytes: in.MaxSize})
}

type trimming struct {
	Before uint64 `json:"before"`
}

func trim(c *call, in trimming) (none, error) { return none{}, c.group().Trim(c.ctx, in.Before) }

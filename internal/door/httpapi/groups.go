package httpapi

import (
	"net/http"

	"github.com/baton/baton"
	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/door/shape"
	"github.com/baton/baton/internal/rules/identity"
)

// messageBody has room for the largest message, even if JSON takes six bytes for each of its own.
const messageBody = 6*baton.MaxMessage + smallBody

var groupRoutes = []route{
	{method: http.MethodGet, path: "/v1/groups", service: identity.Group, quota: requests, handler: answers(listGroups)},
	{method: http.MethodPost, path: "/v1/groups", service: identity.Group, quota: requests, handler: answers(createGroup)},
	{method: http.MethodPost, path: "/v1/groups/{name}/join", service: identity.Group, quota: requests, handler: answers(joinGroup)},
	{method: http.MethodPost, path: "/v1/groups/{name}/leave", service: identity.Group, quota: requests, handler: answers(leaveGroup)},
	{method: http.MethodPost, path: "/v1/groups/{name}/invite", service: identity.Group, quota: requests, handler: answers(invite)},
	{method: http.MethodPost, path: "/v1/groups/{name}/messages", service: identity.Group, quota: requests, maxBody: messageBody, handler: answers(publish)},
	{method: http.MethodGet, path: "/v1/groups/{name}/entries", service: identity.Group, quota: streams, query: streamQuery, handler: writes[shape.Entry](readGroup)},
}

// group returns the group in the path.
func (c *call) group() *baton.Group { return c.client.Group(c.r.PathValue("name")) }

func createGroup(c *call, in shape.GroupTerms) (none, error) {
	c.status = http.StatusCreated
	return none{}, c.client.Group(in.Name).Create(c.ctx, in.Config())
}

type groupList struct {
	Groups []shape.Group `json:"groups"`
}

func listGroups(c *call, _ none) (groupList, error) {
	groups, err := c.client.Groups(c.ctx)
	convert := func(g baton.GroupInfo) shape.Group { return shape.GroupOf(g, c.client.Name()) }
	return groupList{shape.Each(groups, convert)}, err
}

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

type message struct {
	Text   *string `json:"text"`
	Base64 []byte  `json:"base64"`
	Expect *uint64 `json:"expect"`
	Stored bool    `json:"stored"`
}

func publish(c *call, in message) (shape.Published, error) {
	data, err := either(in.Text, in.Base64, "text", "base64")
	if err != nil {
		return shape.Published{}, err
	}
	key, err := c.idempotencyKey()
	if err != nil {
		return shape.Published{}, err
	}
	if in.Text == nil && in.Base64 == nil {
		return shape.Published{}, fault.Invalid.Errorf(`give the message as "text" or "base64"`)
	}

	var options []baton.PublishOption
	if key != "" {
		options = append(options, baton.Key(key))
	}
	if in.Expect != nil {
		options = append(options, baton.Expect(*in.Expect))
	}
	if in.Stored {
		options = append(options, baton.Stored())
	}
	seq, err := c.group().Publish(c.ctx, data, options...)
	published := shape.PublishedOf(seq)
	if published.Stored {
		c.status = http.StatusAccepted
	}
	return published, err
}

func readGroup(c *call, _ none) error {
	return sendEvents(c, c.group().Entries, func(e baton.Entry) (shape.Entry, uint64) { return shape.EntryOf(e), e.Last })
}

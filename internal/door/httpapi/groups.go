package httpapi

import (
	"cmp"
	"net/http"
	"time"

	"github.com/baton/baton"
	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/rules/group"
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
	{method: http.MethodGet, path: "/v1/groups/{name}/entries", service: identity.Group, quota: streams, query: streamQuery, handler: writes[entryJSON](readGroup)},
}

// change does something to the group in the path.
func (c *call) change(do func(*baton.Group) error) (none, error) {
	name := c.r.PathValue("name")
	if err := c.allow(identity.Group, name); err != nil {
		return none{}, err
	}
	return none{}, do(c.client.Group(name))
}

type groupTerms struct {
	Name     string  `json:"name"`
	Open     bool    `json:"open"`
	History  bool    `json:"history"`
	MaxAge   seconds `json:"max_age,omitempty"`
	MaxCount uint64  `json:"max_count,omitempty"`
	MaxSize  uint64  `json:"max_size,omitempty"`
}

func createGroup(c *call, in groupTerms) (none, error) {
	if err := c.allow(identity.Group, in.Name); err != nil {
		return none{}, err
	}
	c.status = http.StatusCreated
	return none{}, c.client.Group(in.Name).Create(c.ctx, baton.GroupConfig{
		Open: in.Open, History: in.History, MaxAge: time.Duration(in.MaxAge), MaxCount: in.MaxCount, MaxBytes: in.MaxSize,
	})
}

type groupList struct {
	Groups []groupJSON `json:"groups"`
}

type groupJSON struct {
	groupTerms
	Owner   string `json:"owner"`
	Member  bool   `json:"member"`
	Invited bool   `json:"invited"`
}

func listGroups(c *call, _ none) (groupList, error) {
	groups, err := c.client.Groups(c.ctx)
	out := groupList{[]groupJSON{}}
	for _, g := range groups {
		if c.allow(identity.Group, g.Name) == nil {
			terms := groupTerms{g.Name, g.Open, g.History, seconds(g.MaxAge), g.MaxCount, g.MaxBytes}
			out.Groups = append(out.Groups, groupJSON{terms, g.Owner, g.Member, g.Invited})
		}
	}
	return out, err
}

func joinGroup(c *call, _ none) (none, error) {
	return c.change(func(g *baton.Group) error { return g.Join(c.ctx) })
}

func leaveGroup(c *call, _ none) (none, error) {
	return c.change(func(g *baton.Group) error { return g.Leave(c.ctx) })
}

type invitation struct {
	Who []string `json:"who"`
}

func invite(c *call, in invitation) (none, error) {
	if len(in.Who) == 0 {
		return none{}, fault.Invalid.Errorf(`name at least one identity in "who"`)
	}
	return c.change(func(g *baton.Group) error { return g.Invite(c.ctx, in.Who...) })
}

type message struct {
	Text   *string `json:"text"`
	Base64 []byte  `json:"base64"`
	Expect *uint64 `json:"expect"`
	Stored bool    `json:"stored"`
}

type published struct {
	Seq    uint64 `json:"seq,omitempty"`
	Stored bool   `json:"stored,omitempty"`
}

func publish(c *call, in message) (published, error) {
	name := c.r.PathValue("name")
	data, badData := either(in.Text, in.Base64, "text", "base64")
	key, badKey := c.idempotencyKey()
	switch err := cmp.Or(c.allow(identity.Group, name), badData, badKey); {
	case err != nil:
		return published{}, err
	case name == group.All.Name:
		return published{}, fault.Denied.Errorf("a notice to all needs an admin's own signature, which a bearer key cannot give; use `baton pub all`")
	case in.Text == nil && in.Base64 == nil:
		return published{}, fault.Invalid.Errorf(`give the message as "text" or "base64"`)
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
	seq, err := c.client.Group(name).Publish(c.ctx, data, options...)
	if seq == 0 {
		c.status = http.StatusAccepted
	}
	return published{seq, seq == 0}, err
}

type entryJSON struct {
	Seq       uint64          `json:"seq"`
	Last      uint64          `json:"last,omitempty"`
	Kind      baton.EntryKind `json:"kind"`
	Sender    string          `json:"sender,omitempty"`
	Time      time.Time       `json:"time,omitzero"`
	About     string          `json:"about,omitempty"`
	AboutKind string          `json:"about_kind,omitempty"`
	Text      *string         `json:"text,omitempty"`
	Base64    []byte          `json:"base64,omitempty"`
}

func readGroup(c *call, _ none) error {
	name := c.r.PathValue("name")
	if name != group.All.Name { // it needs no right of its own
		if err := c.allow(identity.Group, name); err != nil {
			return err
		}
	}
	return sendEvents(c, c.client.Group(name).Entries, func(e baton.Entry) (entryJSON, uint64) {
		out := entryJSON{Seq: e.Seq, Kind: e.Kind, Sender: e.Sender, Time: e.Time.UTC(), About: e.About, AboutKind: e.AboutKind}
		if e.Kind == baton.KindGap {
			out.Last = e.Last
		} else if e.Kind.HasData() {
			out.Text, out.Base64 = textOr(e.Data)
		}
		return out, e.Last
	})
}

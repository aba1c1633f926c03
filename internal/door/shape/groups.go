package shape

import (
	"time"

	"github.com/baton/baton"
)

// GroupTerms is what a group is created with.
type GroupTerms struct {
	Name     string  `json:"name"`
	Open     bool    `json:"open"`
	History  bool    `json:"history"`
	MaxAge   Seconds `json:"max_age,omitempty"`
	MaxCount uint64  `json:"max_count,omitempty"`
	MaxSize  uint64  `json:"max_size,omitempty"`
}

// Config returns the terms as the public package takes them.
func (t GroupTerms) Config() baton.GroupConfig {
	return baton.GroupConfig{Open: t.Open, History: t.History, MaxAge: time.Duration(t.MaxAge), MaxCount: t.MaxCount, MaxBytes: t.MaxSize}
}

// Group is a group in a list.
type Group struct {
	GroupTerms
	Status  string `json:"status"`
	Owner   string `json:"owner"`
	Member  bool   `json:"member"`
	Invited bool   `json:"invited"`
	Bytes   uint64 `json:"bytes"`
	Count   uint64 `json:"count"`
	Last    uint64 `json:"last"`

	Retained      uint64 `json:"retained,omitempty"`
	RetainedBytes uint64 `json:"retained_bytes,omitempty"`
}

// GroupOf converts a group that was listed for the named identity.
func GroupOf(g baton.GroupInfo, viewer string) Group {
	return Group{
		GroupTerms: GroupTerms{Name: g.Name, Open: g.Open, History: g.History, MaxAge: Seconds(g.MaxAge), MaxCount: g.MaxCount, MaxSize: g.MaxBytes},
		Status:     groupStatus(g, viewer), Owner: g.Owner, Member: g.Member, Invited: g.Invited, Bytes: g.Bytes,
		Count: g.Count, Last: g.Last, Retained: g.Retained, RetainedBytes: g.RetainedBytes,
	}
}

// groupStatus says in a word what a group is to the viewer.
func groupStatus(g baton.GroupInfo, viewer string) string {
	switch {
	case !g.Member && !g.Invited && !g.Open: // only an admin is shown such a group
		return "closed"
	case g.Owner == viewer:
		return "owner"
	case g.Member:
		return "member"
	case g.Invited:
		return "invited"
	default:
		return "open"
	}
}

// Member is an identity in a list of a group's members.
type Member struct {
	Name      string   `json:"name"`
	Status    string   `json:"status"`
	Joined    uint64   `json:"joined,omitempty"`
	Connected bool     `json:"connected"`
	Stations  []string `json:"stations,omitempty"`
}

// MemberOf converts a member, or word that it has gone.
func MemberOf(p baton.Presence) Member {
	return Member{Name: p.Name, Status: memberStatus(p), Joined: p.Joined, Connected: len(p.Stations) > 0, Stations: p.Stations}
}

// memberStatus says in a word what somebody is to a group.
func memberStatus(p baton.Presence) string {
	switch {
	case p.Gone:
		return "left"
	case p.Owner:
		return "owner"
	case p.Joined != 0:
		return "member"
	default:
		return "invited"
	}
}

// Published is the answer to a message.
type Published struct {
	Seq    uint64 `json:"seq,omitempty"`
	Stored bool   `json:"stored,omitempty"`
}

// PublishedOf converts a message's number, which is 0 if a station has stored it and the hubs have yet to order it.
func PublishedOf(seq uint64) Published { return Published{Seq: seq, Stored: seq == 0} }

// Entry is an entry of a group or an inbox.
type Entry struct {
	Seq       uint64          `json:"seq"`
	Last      uint64          `json:"last,omitempty"`
	Kind      baton.EntryKind `json:"kind"`
	Sender    string          `json:"sender,omitempty"`
	Time      time.Time       `json:"time,omitzero"`
	About     string          `json:"about,omitempty"`
	AboutKind string          `json:"about_kind,omitempty"`
	Reason    string          `json:"reason,omitempty"`

	Sent       time.Time `json:"sent,omitzero"`
	Expires    time.Time `json:"expires,omitzero"`
	Topic      string    `json:"topic,omitempty"`
	Retain     bool      `json:"retain,omitempty"`
	Initial    bool      `json:"initial,omitempty"`
	Properties []byte    `json:"properties,omitempty"`
	Data
}

// EntryOf converts an entry.
func EntryOf(e baton.Entry) Entry {
	entry := Entry{
		Seq: e.Seq, Kind: e.Kind, Sender: e.Sender, Time: e.Time.UTC(), About: e.About, AboutKind: e.AboutKind, Reason: e.Reason,
		Sent: e.Sent.UTC(), Expires: e.Expires.UTC(), Topic: e.Topic, Retain: e.Retain, Initial: e.Initial, Properties: e.Properties,
	}
	if e.Kind == baton.KindGap {
		entry.Last = e.Last
	}
	if e.Kind.HasData() {
		entry.Data = DataOf(e.Data)
	}
	return entry
}

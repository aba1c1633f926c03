package identity

// The rights pub:GROUP and sub:GROUP are each a part of group:GROUP. Either may end in :FILTER, which narrows it to
// the topics that fit. This file reads such rights, and compares rights of every kind.

import (
	"slices"
	"strings"

	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/names"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/base/topic"
)

// parsedRight is a right in its parts. The filter is empty unless it is narrowed to topics.
type parsedRight struct{ service, pattern, filter string }

func parseRight(text string) parsedRight {
	var r parsedRight
	r.service, r.pattern, _ = strings.Cut(text, ":")
	if isPartOfGroup(r.service) {
		r.pattern, r.filter, _ = strings.Cut(r.pattern, ":")
	}
	return r
}

func isPartOfGroup(service string) bool { return service == Pub || service == Sub }

// includes reports whether a right in the wide service is also one in the narrow.
func includes(wide, narrow string) bool {
	return wide == narrow || (wide == Group && isPartOfGroup(narrow))
}

// checkTopicRight returns an error unless what follows pub: or sub: is GROUP or GROUP:FILTER.
func checkTopicRight(text string) error {
	pattern, filter, narrowed := strings.Cut(text, ":")
	if err := names.Check(Group, pattern); err != nil || !narrowed {
		return err
	}
	if strings.Contains(filter, "*") {
		return fault.Invalid.Errorf("the topics have a *, which is no wildcard there; write + for one level, or a last # for any number")
	}
	return topic.CheckFilter(filter)
}

// within reports whether the wide right allows all that the narrow one does.
func within(narrow, wide string) bool {
	n, w := parseRight(narrow), parseRight(wide)
	if !includes(w.service, n.service) || !match(w.pattern, n.pattern) {
		return false
	}
	return w.filter == "" || (n.filter != "" && topic.Covers(w.filter, n.filter))
}

// rightsOverlap reports whether something is allowed by both rights.
func rightsOverlap(one, other string) bool {
	a, b := parseRight(one), parseRight(other)
	related := includes(a.service, b.service) || includes(b.service, a.service)
	if !related || !overlap(a.pattern, b.pattern) {
		return false
	}
	return a.filter == "" || b.filter == "" || topic.Overlap(a.filter, b.filter)
}

// HasSome reports whether id has any right in a service, or in a part of it.
func HasSome(id *proto.Identity, service string) bool {
	inService := func(right string) bool { return includes(service, parseRight(right).service) }
	return id.Role == proto.Role_ROLE_ADMIN || slices.ContainsFunc(id.Rights, inService)
}

// Topics are the messages of one group that an identity may send, or may read. The zero value is none.
type Topics struct {
	// All includes the messages that have no topic.
	All     bool
	Filters []string
}

// TopicsOf returns what id may do in a group. The service is Pub or Sub.
func TopicsOf(id *proto.Identity, service, group string) (t Topics) {
	if id == nil || id.Revoked {
		return t
	}
	if id.Role == proto.Role_ROLE_ADMIN {
		return Topics{All: true}
	}
	for _, text := range id.Rights {
		r := parseRight(text)
		if !includes(r.service, service) || !match(r.pattern, group) {
			continue
		}
		if r.filter == "" {
			return Topics{All: true}
		}
		t.Filters = append(t.Filters, r.filter)
	}
	return t
}

// None reports whether there is no such message at all.
func (t Topics) None() bool { return !t.All && len(t.Filters) == 0 }

// Has reports whether a message with this topic, which may be empty, is among them.
func (t Topics) Has(name string) bool { return t.All || topic.MatchAny(t.Filters, name) }

// Meets reports whether some topic that fits a filter is among them.
func (t Topics) Meets(filter string) bool {
	return t.All || slices.ContainsFunc(t.Filters, func(allowed string) bool { return topic.Overlap(allowed, filter) })
}

package identity

import (
	"regexp"
	"slices"
	"strings"

	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/kv"
	"github.com/baton/baton/internal/base/names"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/rules/ruleset"
)

// The services that a right can name.
const (
	Lock    = "lock"
	Group   = "group"
	Auction = "auction"
	Agent   = "agent"
	// Pub and Sub are the parts of Group that allow only sending, and only reading.
	Pub = "pub"
	Sub = "sub"
	// Send has the names of identities for its patterns: those whose inboxes may be written to.
	Send = "send"
	// Metrics has the names of hubs and stations for its patterns.
	Metrics = "metrics"
)

var services = []string{Lock, Group, Pub, Sub, Auction, Agent, Send, Metrics}

const maxRights = 256

// DefaultRights are those of a user whose token lists none.
func DefaultRights(r kv.Reader) []string {
	rights := []string{Lock + ":*", Group + ":*", Auction + ":*"}
	if ruleset.Has(r, 2) {
		rights = append(rights, sendToAnyone)
	}
	return rights
}

// CheckRights returns an error unless each right is SERVICE:PATTERN.
func CheckRights(rights []string) error {
	if len(rights) > maxRights {
		return fault.TooLarge.Errorf("that is %d rights; the limit is %d", len(rights), maxRights)
	}
	for _, right := range rights {
		service, pattern, ok := strings.Cut(right, ":")
		if !ok || !slices.Contains(services, service) {
			return fault.Invalid.Errorf("%q is not a right; write lock:, group:, pub:, sub:, auction:, agent:, send: or metrics: and then a pattern, as in lock:lift/*", right)
		}
		err := names.Check(service, pattern)
		if err == nil && isPartOfGroup(service) {
			err = checkTopicRight(pattern)
		}
		if err != nil {
			return fault.Invalid.Errorf("in the right %q, %w", right, err)
		}
	}
	return nil
}

// secondRight finds the start of another right inside a pattern.
var secondRight = regexp.MustCompile(`[,;\s](` + strings.Join(services, "|") + `):`)

// checkGrant is CheckRights for rights that are being given. Those that exist already are judged less strictly,
// so that they can still be taken away.
func checkGrant(r kv.Reader, rights ...string) error {
	for _, right := range rights {
		if err := checkKnown(r, right); err != nil {
			return err
		}
		if ruleset.Has(r, 2) && secondRight.MatchString(right) {
			return fault.Invalid.Errorf("%q looks like two rights in one; give each by itself, as in --allow 'lock:*' --allow 'group:*'", right)
		}
	}
	return CheckRights(rights)
}

// checkKnown refuses a kind of right that the rules in force do not have.
func checkKnown(r kv.Reader, right string) error {
	service, _, _ := strings.Cut(right, ":")
	if service == Send || isPartOfGroup(service) {
		return ruleset.Require(r, 2, "the right "+right)
	}
	return nil
}

// Allow returns an error unless id may use the named thing of a service.
func Allow(id *proto.Identity, service, name string) error {
	if id.Revoked {
		return revoked(id.Name)
	}
	if id.Role == proto.Role_ROLE_ADMIN {
		return nil
	}
	for _, right := range id.Rights {
		its, pattern, _ := strings.Cut(right, ":")
		if its == service && match(pattern, name) {
			return nil
		}
	}
	return fault.Denied.Errorf("%s lacks the right %s:%s; ask an admin for it", id.Name, service, name)
}

// AllowAdmin returns an error unless id is an admin.
func AllowAdmin(id *proto.Identity) error {
	if id.Revoked {
		return revoked(id.Name)
	}
	if id.Role != proto.Role_ROLE_ADMIN {
		return fault.Denied.Errorf("only an admin may do that, and %s is a %s; use an admin's --creds", id.Name, RoleName(id.Role))
	}
	return nil
}

func revoked(name string) error {
	return fault.Unidentified.Errorf("the identity %s has been revoked; ask an admin for a new token", name)
}

// match reports whether name fits pattern, in which * stands for any text and nothing else is special.
func match(pattern, name string) bool {
	// The text before the first star must start the name.
	head, pattern, wild := strings.Cut(pattern, "*")
	name, ok := strings.CutPrefix(name, head)
	if !ok {
		return false
	}
	if !wild {
		return name == ""
	}
	// Each text between two stars is taken at the first place where it occurs. The text after the last must end the name.
	for {
		var part string
		part, pattern, wild = strings.Cut(pattern, "*")
		if !wild {
			return strings.HasSuffix(name, part)
		}
		_, name, ok = strings.Cut(name, part)
		if !ok {
			return false
		}
	}
}

// RoleName returns a role as users write it.
func RoleName(role proto.Role) string {
	return strings.ToLower(strings.TrimPrefix(role.String(), "ROLE_"))
}

// ParseRole reverses RoleName.
func ParseRole(name string) (proto.Role, error) {
	if role := proto.Role_value["ROLE_"+strings.ToUpper(name)]; role != 0 {
		return proto.Role(role), nil
	}
	return 0, fault.Invalid.Errorf("%q is not a role; use admin, user, hub, station, worker or resolver", name)
}

// IsNode reports whether a role is a server's.
func IsNode(role proto.Role) bool {
	return role != proto.Role_ROLE_ADMIN && role != proto.Role_ROLE_USER
}

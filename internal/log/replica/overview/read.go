// Package overview makes the views that the console shows. Each log gives a part, which has the names that it decides,
// and whoever is asked merges the parts and cuts the whole to the size of a frame.
//
// It only reads, so watching adds nothing to any log.
package overview

import (
	"context"
	"slices"
	"time"

	"github.com/baton/baton/internal/base/kv"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/log/replica"
	"github.com/baton/baton/internal/log/replica/locks"
	grouphub "github.com/baton/baton/internal/rules/group/hubside"
	"github.com/baton/baton/internal/rules/identity"
	lockhub "github.com/baton/baton/internal/rules/lock/hubside"
)

// SitePatience is how long a station has to describe itself. Another hub has twice that.
const SitePatience = 1500 * time.Millisecond

// Part is one log's part of a view. Its locks have no holders or waiters until Complete has been called.
type Part struct {
	View *proto.ConsoleView
	page *lockhub.Page
}

// Read returns the locks and groups that a look asks for, as a log's state has them. Now is the time of day.
func Read(r kv.Reader, look *proto.ConsoleLook, now int64) *Part {
	v := &proto.ConsoleView{Time: now}
	part := &Part{View: v}
	if look.Locks != nil {
		v.Locks, v.MoreLocks = lockhub.Batons(r, *look.Locks, shownLocks)
		v.Forces, v.MoreForces = lockhub.LatestForces(r, *look.Locks, shownForces)
		part.page = lockhub.List(r, &proto.LockQuery_List{Prefix: *look.Locks}, func(string) bool { return true }, now)
	}
	if look.Groups != nil {
		v.Groups, v.MoreGroups = grouphub.Overview(r, *look.Groups, shownGroups)
	}
	for _, g := range v.Groups {
		if g.Realm == "" && g.Name == look.Group {
			g.Topics = grouphub.Topics(r, g.Name, shownTopics)
		}
	}
	return part
}

// AddMembers adds those of the group that a look names, but not where they are connected.
func AddMembers(v *proto.ConsoleView, r kv.Reader, look *proto.ConsoleLook) {
	if look.Group != "" {
		v.Members, v.MoreMembers = grouphub.Roll(r, look.Group, shownMembers)
	}
}

// AddAccess adds the identities that a look asks for, and the tokens that are open at the view's time.
func AddAccess(v *proto.ConsoleView, r kv.Reader, look *proto.ConsoleLook) {
	if look.Identities != nil {
		v.Identities, v.MoreIdentities = identity.WithPrefix(r, *look.Identities, shownIdentities)
		v.Tokens, v.MoreTokens = identity.OpenTokens(r, v.Time, *look.Identities, shownIdentities)
	}
}

// Complete adds the locks' holders and waiters, for some of which it asks the stations. It changes only the view's locks.
func (p *Part) Complete(ctx context.Context, log *replica.Replica, service *locks.Service) error {
	if p.page == nil {
		return nil
	}
	addParties(p.View, service.Complete(ctx, p.page))
	return log.View(func(r kv.Reader) error {
		markRevoked(r, p.View.Locks)
		return nil
	})
}

func addParties(v *proto.ConsoleView, listing *proto.LockQuery_Listing) {
	if last := listing.GetNext(); last != "" { // the locks after it would look free
		listed := slices.DeleteFunc(v.Locks, func(l *proto.ConsoleLock) bool { return l.Name > last })
		if len(listed) < len(v.Locks) {
			v.MoreLocks = true
		}
		v.Locks = listed
	}
	byName := map[string]*proto.ConsoleLock{}
	for _, l := range v.Locks {
		byName[l.Name] = l
	}
	for _, p := range listing.GetParties() {
		l := byName[p.Name]
		switch {
		case l == nil: // the view does not show that lock
		case p.Unknown:
			l.Unreachable = append(l.Unreachable, p.Station)
		case p.Fence != 0:
			if l.LentTo != "" { // the baton may have moved on since the log was read
				l.LentTo = p.Station
			}
			l.HolderCount++
			if l.HolderCount <= shownParties {
				l.Holders = append(l.Holders, p)
			}
		default:
			l.WaiterCount++
			if l.WaiterCount <= shownParties {
				l.Waiters = append(l.Waiters, p)
			}
		}
	}
}

func markRevoked(r kv.Reader, list []*proto.ConsoleLock) {
	for _, l := range list {
		for _, p := range slices.Concat(l.Holders, l.Waiters) {
			id := identity.Find(r, p.Identity)
			if id.GetRevoked() && !id.Suspended && !slices.Contains(l.Revoked, id.Name) {
				l.Revoked = append(l.Revoked, id.Name)
			}
		}
	}
}

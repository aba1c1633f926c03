package httpapi

import (
	"cmp"
	"errors"
	"net/url"
	"strconv"

	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/names"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/rules/lock"
)

// An unlock spares whatever its owner has asked for since its basis was read from the log (rule 14). A caller that may
// give up on a request and send another reads that basis itself, in a request before. Or else the copy that it gave up
// on could arrive after it had taken the lock again, and end that hold.
type unlocking struct {
	Owner   string   `json:"owner"`
	Names   []string `json:"names"`
	Prepare bool     `json:"prepare"`
	AsOf    string   `json:"as_of"`
}

type unlockBasis struct {
	// AsOf has a counter for each log, in the form of a query.
	AsOf string `json:"as_of,omitempty"`
}

// These are of a kind that callers retry.
var (
	errMoved   = fault.Unavailable.Errorf("some of these locks are moving to another site, or have moved; prepare the unlock again")
	errInDoubt = fault.Unavailable.Errorf("some of these locks have moved, or their owner has asked for them meanwhile; prepare the unlock again")
)

func unlock(c *call, in unlocking) (unlockBasis, error) {
	if len(in.Names) > 0 {
		c.about = in.Names[0]
	}
	if !in.Prepare && in.AsOf == "" {
		return unlockBasis{}, c.client.Unlock(c.ctx, in.Owner, in.Names...)
	}
	set := lock.Set(in.Names)
	if err := cmp.Or(names.Check("owner", in.Owner), lock.CheckSet(set), c.key.AllowRelease(set...)); err != nil {
		return unlockBasis{}, err
	}
	// A kept set that was taken before some of its locks were placed lies in two logs now.
	bySite := map[string][]string{}
	for _, name := range set {
		site, err := c.api.station.SiteOf([]string{name})
		if err != nil {
			return unlockBasis{}, err
		}
		bySite[site] = append(bySite[site], name)
	}
	if in.Prepare {
		return c.prepareUnlock(bySite)
	}
	return unlockBasis{}, c.unlockAsOf(in, bySite)
}

func (c *call) prepareUnlock(bySite map[string][]string) (unlockBasis, error) {
	counters := url.Values{}
	for site := range bySite {
		reply, err := c.queryLocks(site, &proto.LockQuery{Body: &proto.LockQuery_Basis{}})
		if err != nil {
			return unlockBasis{}, err
		}
		counters.Set("@"+site, strconv.FormatUint(reply.GetBasis(), 10))
	}
	return unlockBasis{counters.Encode()}, nil
}

func (c *call) unlockAsOf(in unlocking, bySite map[string][]string) error {
	counters, _ := url.ParseQuery(in.AsOf) // what it cannot read is missing
	for site, part := range bySite {
		basis, err := strconv.ParseUint(counters.Get("@"+site), 10, 63)
		if err != nil {
			return errMoved
		}
		unlock := &proto.LockUnlock{Owner: in.Owner, Names: part, Basis: basis}
		_, err = c.queryLocks(site, &proto.LockQuery{Body: &proto.LockQuery_Unlock{Unlock: unlock}})
		if errors.Is(err, fault.Conflict) {
			return errInDoubt
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (c *call) queryLocks(site string, q *proto.LockQuery) (*proto.LockQuery, error) {
	link, err := c.api.openLink(c.key.Creds, site)
	if err != nil {
		return nil, err
	}
	reply, err := link.CallOnce(c.ctx, q.Frame())
	if fault.IsElsewhere(err) {
		return nil, errMoved
	}
	return reply.GetLockQuery(), err
}

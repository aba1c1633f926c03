package hub

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/baton/baton/internal/base/bell"
	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/kv"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/rules/agent"
	agenthub "github.com/baton/baton/internal/rules/agent/hubside"
	"github.com/baton/baton/internal/rules/identity"
)

const (
	// handOverPatience is how long one request to revoke waits, which must be less than its station does.
	// The site keeps its progress, so the caller just asks again.
	handOverPatience = 6500 * time.Millisecond
	handOverPoll     = 50 * time.Millisecond
	// outOfReach is how long a site may be silent before it is removed without a hand-over.
	outOfReach = 3 * time.Second
	// maxCandidates bounds the sites that are asked to be the heir, before this hub's own is.
	maxCandidates = 2
	// siblingLikeness is more than any two offers can have in common.
	siblingLikeness = 1 << 20
)

// awaitHandOver has a site that is to be removed give up its stored messages and agents. It returns nil once that is
// done, or if the site is out of reach, and fault.Busy if there is more to do. The site that takes the agents is its heir.
func (h *hub) awaitHandOver(ctx context.Context, site string) error {
	busy := fault.Busy.Errorf("%s is still handing over its stored messages and agents; revoke it again to finish", site)
	ctx, cancel := context.WithTimeoutCause(ctx, handOverPatience, busy)
	defer cancel()
	var (
		up         bool
		candidates []string
	)
	err := h.replica.View(func(r kv.Reader) error {
		live := h.liveStations(r)
		up = live[site]
		candidates = heirCandidates(r, site, live)
		return nil
	})
	if err != nil {
		return err
	}
	heir := h.self.Name
	for _, candidate := range candidates {
		able, _ := h.askSite(ctx, candidate, "") // one that does not answer is no heir
		if able {
			heir = candidate
			break
		}
	}

	heard := time.Now()
	for {
		done, err := h.askSite(ctx, site, heir)
		switch {
		case ctx.Err() != nil:
			return context.Cause(ctx)
		case done:
			return h.awaitHeir(ctx, site)
		case err == nil:
			up = true
			heard = time.Now()
		case !up || time.Since(heard) >= outOfReach || errors.Is(err, fault.Protocol):
			h.Log.Warn("removing a site that cannot hand over; its stored messages and agents go with it", "site", site, "cause", err)
			return nil
		}
		bell.Sleep(ctx, handOverPoll)
	}
}

// awaitHeir waits until a site's heir has taken its agents from the hubs, so that nobody is told that there is no such agent.
// An heir that has gone down finds them when it is back.
func (h *hub) awaitHeir(ctx context.Context, site string) error {
	for {
		waiting := false
		err := h.replica.Read(ctx, func(r kv.Reader) error {
			waiting = h.liveStations(r)[agenthub.AwaitedHeir(r, site)]
			return nil
		})
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		if err != nil || !waiting {
			return err
		}
		bell.Sleep(ctx, handOverPoll)
	}
}

// heirCandidates returns the other sites that are up and have workers. Those that offer most of what this site does come first.
// Before them all come the other stations of its own site, which go on with its agents and schedules when that is cut off.
func heirCandidates(r kv.Reader, site string, up map[string]bool) []string {
	ours := agenthub.Offer(r, site)
	likeness := map[string]int{}
	for name := range up {
		theirs := agenthub.Offer(r, name)
		if up[name] && name != site && theirs.GetOpen() && agent.IsSite(identity.Find(r, name)) {
			likeness[name] = shared(ours.GetServices(), theirs.Services) + shared(ours.GetLabels(), theirs.Labels) + shared(ours.GetDirs(), theirs.Dirs)
		}
	}
	for _, sibling := range identity.Stations(r, identity.SiteOf(identity.Find(r, site))) {
		if up[sibling.Name] && sibling.Name != site {
			likeness[sibling.Name] += siblingLikeness
		}
	}
	best := slices.SortedFunc(maps.Keys(likeness), func(a, b string) int {
		return cmp.Or(cmp.Compare(likeness[b], likeness[a]), cmp.Compare(a, b))
	})
	return best[:min(len(best), maxCandidates)]
}

func shared(ours, theirs []string) (count int) {
	for _, name := range ours {
		if slices.Contains(theirs, name) {
			count++
		}
	}
	return count
}

// askSite asks a site, whichever hub it is linked to, to hand over to an heir. With no heir it asks whether the site can be one.
func (h *hub) askSite(ctx context.Context, site, heir string) (ready bool, err error) {
	ctx, cancel := context.WithTimeout(ctx, outOfReach)
	defer cancel()
	ask := &proto.IdentityFrame_HandOver{Site: site, Heir: heir}
	reply, err := h.agents.callHere(ctx, site, handOverFrame(ask))
	if errors.Is(err, fault.Unavailable) {
		reply, err = h.peers.AskAny(ctx, handOverFrame(ask))
	}
	return reply.GetIdentity().GetReady(), err
}

func handOverFrame(ask *proto.IdentityFrame_HandOver) *proto.Frame {
	return (&proto.IdentityFrame{Body: &proto.IdentityFrame_HandOver_{HandOver: ask}}).Frame()
}

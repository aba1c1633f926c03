//go:build linux

package main

// One prefix stays at one site, which is cut off for long spells. Another keeps moving.

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/baton/baton"
	"github.com/baton/baton/internal/base/bell"
	"github.com/baton/baton/internal/rules/lock"
	"github.com/baton/baton/test/faults/check"
	"github.com/baton/baton/test/faults/history"
)

const (
	// warehouse is the site that has the prefix history.Settled.
	warehouse = "site2"
	// resident is the client that never leaves it.
	resident = "client5"
	// theHubs stands for the hubs' log, among the sites' names.
	theHubs = "hubs"
)

// placedKinds are like kinds, but have a schedule of their own.
var placedKinds = map[string]func(context.Context, blow){"move": move, "insist": insist, "alone": alone, "alone-boot": alone}

// destination is where a prefix goes, and how.
type destination struct {
	Prefix, Site  string
	NoCopy, Evict bool
	Wait          time.Duration
}

func (d destination) String() string {
	text := fmt.Sprintf("%s to %s --wait %v", d.Prefix, d.Site, d.Wait)
	if d.NoCopy {
		text += " --no-copy"
	}
	if d.Evict {
		text += " --evict"
	}
	return text
}

// placedSchedule deals the moves, a blow in the middle of many of them, and the long cuts.
func placedSchedule(seed uint64, duration time.Duration) (faults []fault) {
	d := dealer{rand.New(rand.NewPCG(seed, 1))}
	from := theHubs
	for at := time.Second; at < duration; at += between(d.Rand, time.Second, 8*time.Second) {
		to := d.destination(from)
		faults = append(faults, fault{Kind: d.one("move", "move", "insist"), At: at, For: 15 * time.Second, To: to})
		if d.IntN(2) == 0 {
			hit := d.interruption(from, to.Site)
			hit.At = at + between(d.Rand, 0, 600*time.Millisecond)
			faults = append(faults, hit)
		}
		from = to.Site
	}

	at := between(d.Rand, 2*time.Second, 10*time.Second)
	for i := 0; at < duration; i++ {
		cut := fault{Kind: []string{"alone-boot", "alone"}[i%2], Targets: []string{warehouse}, At: at}
		cut.For = between(d.Rand, 20*time.Second, 30*time.Second) // longer than every lease and timeout
		faults = append(faults, cut)
		at += cut.For + between(d.Rand, 40*time.Second, 70*time.Second)
	}

	for i, f := range faults {
		faults[i].For = min(f.For, duration-f.At)
	}
	return slices.DeleteFunc(faults, func(f fault) bool { return f.At >= duration })
}

func (d dealer) destination(from string) destination {
	others := slices.DeleteFunc(append([]string{theHubs}, full.sites...), func(log string) bool { return log == from })
	to := destination{Prefix: history.Roaming, Site: d.one(others...), Evict: d.IntN(4) == 0}
	to.NoCopy = to.Site != theHubs && d.IntN(3) == 0
	if !to.Evict && d.IntN(4) > 0 { // otherwise it will often find a hold, and end that or be undone
		to.Wait = 10 * time.Second
	}
	return to
}

// interruption draws a fault for a move between two logs.
func (d dealer) interruption(from, to string) fault {
	victim := d.one(from, to, from, to, theHubs, d.process()[0])
	if victim == theHubs {
		victim = leader
	}
	if slices.Contains(full.sites, victim) && d.IntN(4) == 0 {
		return fault{Kind: "cut", Targets: []string{victim}, Peers: full.hubs, For: d.length()}
	}
	return fault{Kind: "kill", Targets: []string{victim}, For: between(d.Rand, 10*time.Millisecond, time.Second)}
}

// move orders a move, and waits a while for it. It may be refused, be undone, or go on afterwards.
func move(ctx context.Context, b blow) {
	if !b.insisting.Load() {
		order(ctx, b)
	}
}

// insist gets the prefix to some other log, with no other order in its way, even if that lasts beyond the faults.
// Without it few moves would finish, since most meet a site that is down or are replaced by the next.
func insist(ctx context.Context, b blow) {
	if !b.insisting.CompareAndSwap(false, true) {
		return
	}
	defer b.insisting.Store(false)
	ctx, cancel := context.WithTimeout(ctx, 5*time.Minute)
	defer cancel()
	from := theHubs
	for _, e := range slices.Backward(b.read()) {
		if e.Kind == history.Placed {
			from = e.Name
			break
		}
	}
	logs := append([]string{theHubs}, b.sites...)
	b.To.Evict = true
	b.For = time.Minute
	for b.To.Site == from || !order(ctx, b) {
		if !bell.Sleep(ctx, 500*time.Millisecond) {
			return
		}
		b.To.Site = logs[(slices.Index(logs, b.To.Site)+1)%len(logs)]
		b.To.NoCopy = b.To.NoCopy && b.To.Site != theHubs
	}
}

// order reports whether the prefix got to a blow's destination in its time.
func order(ctx context.Context, b blow) bool {
	config := baton.PlaceConfig{NoCopy: b.To.NoCopy, Evict: b.To.Evict, Wait: &b.To.Wait}
	if b.To.Site != theHubs {
		config.Site = b.To.Site
	}
	ctx, cancel := context.WithTimeout(ctx, b.For)
	defer cancel()
	err := b.admin.Place(ctx, b.To.Prefix, config)
	excused := errors.Is(err, baton.ErrUnavailable) || errors.Is(err, baton.ErrBusy) || errors.Is(err, baton.ErrConflict)
	switch {
	case err == nil:
		b.history.Add(history.Event{Kind: history.Placed, Name: b.To.Site})
		b.say("%s is at %s", b.To.Prefix, b.To.Site)
	case ctx.Err() != nil:
	case excused && !strings.Contains(err.Error(), "has lost"): // no site loses its log here
		b.say("no move to %s: %v", b.To.Site, err)
	default:
		b.find("errors", "moving %v: %v", b.To, err)
	}
	return err == nil
}

// alone silences the warehouse's uplink, and perhaps kills its stations meanwhile, or takes the disk of one.
// It lasts until the resident has done its work.
func alone(ctx context.Context, b blow) {
	// On a busy machine that work is slow. Cuts that overlapped would leave the site no time with the hubs.
	if !b.cutting.TryLock() {
		b.say("the last long cut is not over, so this one is left out")
		return
	}
	defer b.cutting.Unlock()
	for _, hub := range b.hubMachines { // with the spare ones, since a node may join meanwhile
		for _, station := range b.siteMachines {
			defer b.way(station.host, hub.host).Stall()()
			defer b.way(hub.host, station.host).Stall()()
		}
	}
	when := "cut off"
	bell.Sleep(ctx, b.For/2)
	switch b.Kind {
	case "alone-boot":
		when = "cut off and restarted"
		during(ctx, 0, b.stations(), func(seat string) func() { return b.seated(seat).end(ctx, syscall.SIGKILL) })
	case "alone-lose":
		when = "cut off and without its leader"
		b.loseLeader(ctx)
	}
	bell.Sleep(ctx, b.For/4) // so that the work is begun once the leases from the hubs have run out
	earlier := len(b.read()) // in a long run, there are too many of those to go through again and again
	since := history.Now()
	bell.Sleep(ctx, b.For/4)

	undone := b.await(ctx, b.freeingLocks, func() []string { return check.UndoneAlone(b.read()[earlier:], since, resident) })
	if len(undone) > 0 {
		b.find("alone", "while %s was %s, none of these came for %v: %s", warehouse, when, b.stuckAfter, brief(undone))
	}
}

// freeingLocks reports whether the warehouse may still be waiting out the leases of those who died with its stations.
// That count starts again when they all restart, and the faults can do so for minutes on end.
// The longest lease is that of a FleetLock request, and a lent lock waits for the longest.
func (c *cluster) freeingLocks() bool {
	settled := func(seat string) bool { return c.seated(seat).age() > lock.StationLease+lock.DefaultTTL }
	return !slices.ContainsFunc(c.stations(), settled)
}

// await waits until look finds nothing amiss, and otherwise returns what it last found.
// Its patience does not run down while the wait is excused.
func (c *cluster) await(ctx context.Context, excused func() bool, look func() (amiss []string)) []string {
	const pause = 500 * time.Millisecond
	// Counting pauses, and not the time that has passed, forgives a machine that stands still.
	var idle time.Duration
	for {
		amiss := look()
		if len(amiss) == 0 || idle >= c.stuckAfter {
			return amiss
		}
		if !bell.Sleep(ctx, pause) {
			return nil
		}
		if !excused() {
			idle += pause
		}
	}
}

// checkOwners waits until every move has finished or been undone. Each prefix must then have one log, which the hubs name.
func (c *cluster) checkOwners(ctx context.Context) {
	never := func() bool { return false }
	amiss := c.await(ctx, never, func() (amiss []string) {
		for _, prefix := range history.Prefixes {
			if err := c.oneOwner(ctx, prefix); err != nil {
				amiss = append(amiss, err.Error())
			}
		}
		return amiss
	})
	if len(amiss) > 0 {
		c.find("owner", "for %v after the faults: %s", c.stuckAfter, brief(amiss))
	}
}

func (c *cluster) oneOwner(ctx context.Context, prefix string) error {
	places, err := c.admin.Places(ctx)
	if err != nil {
		return err
	}
	listed := baton.Placement{State: "placed"} // at the hubs
	if i := slices.IndexFunc(places.Placements, func(p baton.Placement) bool { return p.Prefix == prefix }); i >= 0 {
		listed = places.Placements[i]
	}
	if listed.State != "placed" {
		return fmt.Errorf("%s is %s", prefix, listed.State)
	}

	var owners []string
	if listed.Site == "" {
		owners = append(owners, theHubs)
	}
	for _, seat := range slices.Concat(c.sites, c.siblings) {
		metrics, err := c.scrape(ctx, seat)
		if err != nil {
			return err
		}
		site := seat
		if slices.Contains(c.siblings, seat) {
			site = warehouse
		}
		if strings.Contains(metrics, fmt.Sprintf("baton_place_serving{prefix=%q} 1", prefix)) && !slices.Contains(owners, site) {
			owners = append(owners, site)
		}
	}
	if named := cmp.Or(listed.Site, theHubs); !slices.Equal(owners, []string{named}) {
		return fmt.Errorf("%s is listed at %s, and has %d owners: %v", prefix, named, len(owners), owners)
	}
	return nil
}

// scrape returns a station's metrics, which say what its own log decides whatever the hubs think.
func (c *cluster) scrape(ctx context.Context, seat string) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://"+c.seated(seat).direct+"/metrics", nil)
	if err != nil {
		return "", err
	}
	request.Header.Set("Authorization", "Bearer "+c.metricsKey)
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	if err == nil && response.StatusCode != http.StatusOK {
		err = fmt.Errorf("the metrics of %s: %s", seat, text)
	}
	return string(text), err
}

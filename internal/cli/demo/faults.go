package demo

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/baton/baton"
	"github.com/baton/baton/internal/base/bell"
)

// injectFaults kills the hubs' leader and that of a site, and then cuts off the site that has the lift. It repairs each
// once the work has been seen to go on without it.
// So on a slow machine, or with a short time, it takes longer than it was given.
func (d *demo) injectFaults(ctx context.Context) error {
	start := time.Now()
	waitForPercent := func(percent int) {
		due := start.Add(d.For / 100 * time.Duration(percent))
		bell.Sleep(ctx, time.Until(due))
	}

	waitForPercent(10)
	leader, err := d.awaitLeader(ctx, "")
	if err != nil {
		return err
	}
	station, err := d.awaitSiteLeader(ctx)
	if err != nil {
		return err
	}
	if err := d.flip(ctx, leader, true); err != nil {
		return err
	}
	if err := d.flip(ctx, station, true); err != nil {
		return err
	}
	next, err := d.awaitLeader(ctx, leader)
	if err != nil {
		return err
	}
	d.tell("%s leads in place of %s", next, leader)
	last, err := d.awaitRide(ctx, "")
	if err != nil {
		return err
	}
	d.tell("%s has ridden the lift at %s, with two hubs left", last.robot, last.site)
	if err := d.awaitPicks(ctx, trio, station); err != nil {
		return err
	}
	waitForPercent(30)
	for _, name := range []string{leader, station} {
		if err := d.flip(ctx, name, false); err != nil {
			return err
		}
	}

	waitForPercent(40)
	site := last.site
	if locks, _ := d.admin.Locks(ctx, lift); len(locks) > 0 && len(locks[0].Holders) > 0 { // otherwise any site will do
		site = d.cluster.siteOf(locks[0].Holders[0].Station)
	}
	if err := d.flip(ctx, site, true); err != nil {
		return err
	}
	if err := d.awaitPicks(ctx, site, "the hubs"); err != nil {
		return err
	}
	last, err = d.awaitRide(ctx, site)
	if err != nil {
		return err
	}
	d.tell("%s has ridden the lift at %s, while %s is cut off", last.robot, last.site, site)
	waitForPercent(80)
	if err := d.flip(ctx, site, false); err != nil {
		return err
	}
	if err := d.awaitCopy(ctx, site); err != nil {
		return err
	}
	err = await(ctx, "every node to be up again", func(ctx context.Context) bool {
		status, err := d.admin.Status(ctx)
		return err == nil && !slices.ContainsFunc(status.Nodes, func(n baton.Node) bool { return !n.Up })
	})
	if err != nil {
		return err
	}
	d.tell("all 11 nodes are up")
	waitForPercent(100)
	return ctx.Err()
}

func await(ctx context.Context, what string, done func(context.Context) bool) error {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	for !done(ctx) {
		if !bell.Sleep(ctx, 50*time.Millisecond) {
			return fmt.Errorf("waited %v in vain for %s", patience, what)
		}
	}
	return nil
}

// awaitLeader returns the hub that leads, once that is not the one named.
func (d *demo) awaitLeader(ctx context.Context, not string) (leader string, err error) {
	err = await(ctx, "a hub to lead", func(ctx context.Context) bool {
		status, _ := d.admin.Status(ctx) // it has no nodes after an error
		for _, n := range status.Nodes {
			if n.Leader && n.Name != not {
				leader = n.Name
			}
		}
		return leader != ""
	})
	return leader, err
}

// awaitSiteLeader returns the station that leads the site of three.
func (d *demo) awaitSiteLeader(ctx context.Context) (leader string, err error) {
	err = await(ctx, "a station to lead "+trio, func(ctx context.Context) bool {
		status, _ := d.admin.Status(ctx) // it has no nodes after an error
		for _, n := range status.Nodes {
			if n.Site == trio && n.Seat == "leader" {
				leader = n.Name
			}
		}
		return leader != ""
	})
	return leader, err
}

// awaitRide returns a ride that begins from now on, away from a site.
func (d *demo) awaitRide(ctx context.Context, notAt string) (r ride, err error) {
	now := time.Now()
	err = await(ctx, "the lift to work again", func(context.Context) bool {
		r = d.checks.lastRide()
		return r.from.After(now) && r.site != notAt
	})
	return r, err
}

// awaitPicks returns once a site has done new work, without something that it has just lost.
func (d *demo) awaitPicks(ctx context.Context, site, lost string) error {
	const enough = 3 // more than can have been under way at the loss
	before, _ := d.checks.progress(site)
	err := await(ctx, "the pickers at "+site+" to carry on", func(context.Context) bool {
		picked, _ := d.checks.progress(site)
		return picked >= before+enough
	})
	if err == nil {
		d.tell("the pickers at %s carry on without %s, in %s and %s", site, lost, aisleOf(site), picksOf(site))
	}
	return err
}

// awaitCopy returns once the hubs' copy has all that a site has done so far.
func (d *demo) awaitCopy(ctx context.Context, site string) error {
	picked, before := d.checks.progress(site)
	err := await(ctx, "the hubs' copy of "+picksOf(site), func(context.Context) bool {
		_, copied := d.checks.progress(site)
		return copied >= picked
	})
	if err == nil {
		d.tell("the hubs' copy of %s has caught up, from entry %d to %d", picksOf(site), before, picked)
	}
	return err
}

package demo

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/baton/baton"
	"github.com/baton/baton/internal/base/bell"
)

const (
	lift  = "lift"
	fleet = "fleet"

	rideTime = 1200 * time.Millisecond
	// robotPatience is how long a robot waits at a site, which may be cut off, before it tries another.
	robotPatience = 6 * time.Second
)

var chargers = []string{"charger/1", "charger/2"}

// roam is a robot's round: it rides the lift, sometimes charges, and drives to another site.
func (c *cast) roam(ctx context.Context, robot *baton.Client) error {
	err := c.rideLift(ctx, robot)
	if err == nil && rand.N(2) == 0 {
		err = holding(ctx, robot.LockAny, chargers, func(hold *baton.Hold) { pause(hold.Context(), 2*time.Second) })
	}
	if err != nil && !passing(err) {
		return err
	}
	pause(ctx, 1500*time.Millisecond)
	station, _ := robot.Station()
	others := slices.DeleteFunc(slices.Clone(c.cluster.sites), func(s *site) bool { return s.name == c.cluster.siteOf(station) })
	there := others[rand.N(len(others))].stations
	ctx, cancel := context.WithTimeout(ctx, robotPatience/3)
	defer cancel()
	return robot.MoveTo(ctx, there[rand.N(len(there))].address)
}

// holding does work with the hold that take gets, which is a client's Lock or LockAny.
func holding[T any](ctx context.Context, take func(context.Context, T, ...baton.LockOption) (*baton.Hold, error), which T, work func(*baton.Hold)) error {
	ctx, cancel := context.WithTimeout(ctx, robotPatience)
	defer cancel()
	hold, err := take(ctx, which)
	if err != nil {
		return err
	}
	work(hold)
	return hold.Release()
}

func (c *cast) rideLift(ctx context.Context, robot *baton.Client) error {
	r := ride{robot: robot.Name()}
	err := holding(ctx, robot.Lock, lift, func(hold *baton.Hold) {
		station, _ := robot.Station()
		r.site = c.cluster.siteOf(station)
		r.fence = hold.Fence()
		r.from = time.Now()
		r.to = stayInside(ctx, hold, r.from)
	})
	if r.to.IsZero() {
		return err
	}
	c.checks.addRide(r)
	news := fmt.Appendf(nil, "rode the lift at %s, with the fence %d", r.site, r.fence)
	_, unsent := robot.Group(fleet).PublishAsync(ctx, news, baton.Stored())
	return errors.Join(err, unsent)
}

// stayInside lasts for a ride, or until the hold is in doubt. It returns the last time at which the hold was sure,
// which is zero if it never was.
//
// The clock is read before the hold is, so a robot that is paused claims no time that it did not have.
func stayInside(ctx context.Context, hold *baton.Hold, from time.Time) (sure time.Time) {
	now := from
	for hold.Remaining() > 0 {
		sure = now
		if sure.Sub(from) >= rideTime {
			break
		}
		if !bell.Sleep(ctx, 20*time.Millisecond) {
			break
		}
		now = time.Now()
	}
	return sure
}

// listenToFleet keeps up with the robots' news, wherever its robot goes.
func listenToFleet(ctx context.Context, robot *baton.Client) error { return read(ctx, robot) }

// archive catches up with the news only now and then, so that the console has a lag to show.
func archive(ctx context.Context, archivist *baton.Client) error {
	defer pause(ctx, 20*time.Second)
	return read(ctx, archivist, baton.Cursor("archive"), baton.From(1), baton.NoFollow())
}

func read(ctx context.Context, member *baton.Client, options ...baton.ReadOption) error {
	for _, err := range member.Group(fleet).Entries(ctx, options...) {
		if err != nil {
			return err
		}
	}
	return nil
}

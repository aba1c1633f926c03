package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/baton/baton"
)

type robot struct {
	client *baton.Client
	fleet  *baton.Group
	// atFarEnd says from which end of the aisle it comes.
	atFarEnd bool
	// chargeFor is a setting of the whole fleet.
	chargeFor time.Duration
}

// work is one robot's shift. It ends when the robot has parked.
func work(ctx context.Context, creds string, atFarEnd bool) error {
	client, err := baton.Dial(ctx, baton.Config{Creds: creds})
	if err != nil {
		return err
	}
	defer client.Close()
	r := &robot{client: client, fleet: client.Group(groupName), atFarEnd: atFarEnd}
	if err := r.fleet.Join(ctx); err != nil {
		return err
	}

	// It starts with the retained settings and order, so one that has rebooted knows what to do.
	// It names no topics: its rights leave it only those that concern it.
	for entry, err := range r.fleet.Entries(ctx, baton.Retained()) {
		if err != nil {
			return err
		}
		text := string(entry.Data)
		switch {
		case entry.Kind != baton.KindMessage:
		case entry.Topic == chargeSetting:
			r.chargeFor, err = time.ParseDuration(text)
		case text == "charge":
			err = r.charge(ctx)
		case text == "park":
			return r.park(ctx)
		default:
			err = fmt.Errorf("%s was sent %q on %s, which it should never see", client.Name(), text, entry.Topic)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// charge takes the nearest charger that is free, or else the first to become free.
func (r *robot) charge(ctx context.Context) error {
	hold, err := r.client.LockAny(ctx, r.nearestFirst(chargers))
	if err != nil {
		return err
	}
	err = r.useCharger(hold.Context(), hold.Name())
	return errors.Join(err, hold.Release())
}

// useCharger stops if ctx ends, which it does before another robot could be given the charger.
func (r *robot) useCharger(ctx context.Context, charger string) error {
	if err := r.report(ctx, "charging at "+charger); err != nil {
		return err
	}
	select {
	case <-time.After(r.chargeFor):
		return r.report(ctx, "charged at "+charger)
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

// park takes a bay with a kept hold, since the robot will still stand there when it is switched off.
func (r *robot) park(ctx context.Context) error {
	bay, _, err := r.client.LockAnyKept(ctx, r.client.Name(), r.nearestFirst(bays))
	if err != nil {
		return err
	}
	return r.report(ctx, "parked at "+bay)
}

func (r *robot) report(ctx context.Context, state string) error {
	_, err := r.fleet.Publish(ctx, []byte(state), baton.Topic(stateOf(r.client.Name())), baton.Retain())
	return err
}

func (r *robot) nearestFirst(places []string) []string {
	ranked := slices.Clone(places)
	if r.atFarEnd {
		slices.Reverse(ranked)
	}
	return ranked
}

package main

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/baton/baton"
)

const chargeSetting = "settings/charge-for"

// office gives the robots their orders, and watches them.
type office struct {
	client *baton.Client
	fleet  *baton.Group
}

// open makes the group, and leaves the settings in it.
func (o office) open(ctx context.Context) error {
	if err := o.fleet.Create(ctx, baton.GroupConfig{Open: true}); err != nil {
		return err
	}
	// Expect(0) writes the setting only if there is none, so two offices cannot overwrite each other unawares.
	if _, err := o.fleet.Publish(ctx, []byte("100ms"), baton.Topic(chargeSetting), baton.Retain(), baton.Expect(0)); err != nil {
		return err
	}

	// This order is worth obeying for a moment only. Its robot starts later than that, and never gets it.
	const moment = 200 * time.Millisecond
	if err := o.order(ctx, "robot-1", "stop", moment); err != nil && !errors.Is(err, baton.ErrExpired) {
		return err
	}
	time.Sleep(2 * moment)
	return nil
}

func (o office) order(ctx context.Context, robot, text string, worth time.Duration) error {
	_, err := o.fleet.Publish(ctx, []byte(text), baton.Topic(ordersOf(robot)), baton.Retain(), baton.Expires(worth))
	return err
}

// dispatch sends each robot to charge and then to park, and returns when all have parked.
func (o office) dispatch(ctx context.Context) error {
	if err := o.greet(ctx); err != nil {
		return err
	}
	parked := 0
	for entry, err := range o.fleet.Entries(ctx, baton.From(1), baton.Topics(stateOf("+"))) {
		if err != nil {
			return err
		}
		if entry.Kind != baton.KindMessage {
			continue
		}
		state := string(entry.Data)
		fmt.Println(entry.Sender, "is", state)
		switch {
		case strings.HasPrefix(state, "charged"):
			err = o.order(ctx, entry.Sender, "park", time.Minute)
		case strings.HasPrefix(state, "parked"):
			parked++
		}
		if err != nil || parked == robots {
			return err
		}
	}
	return nil
}

// greet gives each robot its first order as it comes online, and returns when all have.
func (o office) greet(ctx context.Context) error {
	online := map[string]bool{}
	for member, err := range o.fleet.Presence(ctx) {
		if err != nil {
			return err
		}
		if member.Owner || len(member.Stations) == 0 || online[member.Name] {
			continue
		}
		online[member.Name] = true
		fmt.Println(member.Name, "is online at", member.Stations[0])
		if err := o.order(ctx, member.Name, "charge", time.Minute); err != nil || len(online) == robots {
			return err
		}
	}
	return nil
}

// close drops the day's history, shows what a dashboard that starts now would see, and retires a robot.
func (o office) close(ctx context.Context) error {
	if err := o.fleet.SetRetention(ctx, baton.Retention{MaxCount: new(uint64(1))}); err != nil {
		return err
	}
	for entry, err := range o.fleet.Entries(ctx, baton.Topics(stateOf("+")), baton.Retained(), baton.NoFollow()) {
		if err != nil {
			return err
		}
		fmt.Printf("the dashboard shows %s %s\n", entry.Sender, entry.Data)
	}
	return o.retire(ctx, "robot-4")
}

// retire shuts a robot out. Its bay stays taken until somebody says that it is clear.
func (o office) retire(ctx context.Context, robot string) error {
	if err := o.client.Revoke(ctx, robot); err != nil {
		return err
	}
	locks, err := o.client.Locks(ctx, "wh1/bay/")
	if err != nil {
		return err
	}
	for _, bay := range locks {
		for _, holder := range bay.Holders {
			if holder.Identity != robot {
				continue
			}
			if err := o.client.Force(ctx, bay.Name, holder.Fence, robot+" was towed away"); err != nil {
				return err
			}
			fmt.Println(robot, "is towed from", bay.Name)
		}
	}
	return nil
}

// Fleet runs a small warehouse. Four robots take their orders from a group, share two chargers, and park.
// Its names are placed at the warehouse's own station, so the robots would go on working with the uplink down.
//
// It needs an admin's credentials, and a new cluster that has a station named wh1. This starts one, and runs it:
//
//	sh examples/fleet/demo.sh
package main

import (
	"context"
	"fmt"
	"log"
	"os"
	"path/filepath"

	"golang.org/x/sync/errgroup"

	"github.com/baton/baton"
)

const (
	site      = "wh1"
	groupName = "wh1/fleet"
	robots    = 4
)

// The places that robots share, along the warehouse's one aisle.
var (
	chargers = []string{"wh1/charger/1", "wh1/charger/2"}
	bays     = []string{"wh1/bay/1", "wh1/bay/2", "wh1/bay/3", "wh1/bay/4"}
)

// robotRights let a robot report its own state, and read its own orders and the settings. It cannot give orders.
var robotRights = []string{
	"pub:wh1/fleet:robots/{self}/state",
	"sub:wh1/fleet:robots/{self}/orders",
	"sub:wh1/fleet:settings/#",
	"lock:wh1/charger/*",
	"lock:wh1/bay/*",
}

func main() {
	if err := run(context.Background()); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context) error {
	admin, err := baton.Dial(ctx, baton.Config{})
	if err != nil {
		return err
	}
	defer admin.Close()
	if err := admin.Place(ctx, "wh1/", baton.PlaceConfig{Site: site}); err != nil {
		return err
	}
	o := office{admin, admin.Group(groupName)}
	if err := o.open(ctx); err != nil {
		return err
	}

	dir, err := os.MkdirTemp("", "fleet-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	credentials, err := enrol(ctx, admin, dir)
	if err != nil {
		return err
	}

	shift, shiftCtx := errgroup.WithContext(ctx)
	for i, creds := range credentials {
		shift.Go(func() error { return work(shiftCtx, creds, i >= robots/2) })
	}
	shift.Go(func() error { return o.dispatch(shiftCtx) })
	if err := shift.Wait(); err != nil {
		return err
	}
	return o.close(ctx)
}

// enrol gives every robot an identity from one token, and returns their credentials' files.
// A real robot has the token in its image, and runs "baton login TOKEN --name NAME" at its first start.
func enrol(ctx context.Context, admin *baton.Client, dir string) (files []string, err error) {
	token, err := admin.CreateToken(ctx, baton.TokenConfig{Name: "robot-*", Role: "user", Uses: robots, Allow: robotRights})
	if err != nil {
		return nil, err
	}
	for i := range robots {
		name := fmt.Sprint("robot-", i+1)
		enrolment, err := baton.LoginAs(ctx, token, name, baton.Config{Creds: filepath.Join(dir, name+".creds")})
		if err != nil {
			return nil, err
		}
		files = append(files, enrolment.Creds)
	}
	return files, nil
}

func ordersOf(robot string) string { return "robots/" + robot + "/orders" }
func stateOf(robot string) string  { return "robots/" + robot + "/state" }

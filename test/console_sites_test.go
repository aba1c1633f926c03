package test

import (
	"errors"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/baton/baton"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/link/credentials"
	"github.com/baton/baton/internal/link/login"
	"github.com/baton/baton/internal/rules/identity"
	"github.com/baton/baton/test/rig"
)

// inspect is look for all names, with the members and topics of wh/ops.
func (c consoleLink) inspect(alone bool) *proto.ConsoleView {
	c.t.Helper()
	f := lookFrame("")
	f.GetLook().Group = "wh/ops"
	f.GetLook().Alone = alone
	reply, err := c.Call(rig.Context(c.t), f.Frame())
	auctionOK(c.t, err)
	return reply.GetConsole().GetView()
}

func TestConsoleShowsPlacedNamesOnBothSidesOfACut(t *testing.T) {
	t.Parallel()
	c := rig.NewCluster(t, rig.Layout{Hubs: 2, Stations: 2, Links: true})
	ctx, here := rig.Context(t), c.At(c.Stations[0])
	c.Run("place", "wh/", "--site", "site1")
	c.Run("place", "local/", "--site", "site1", "--no-copy")
	here.Run("lock", "--keep", "--owner", "night", "wh/door", "--creds", c.User("gone"))
	c.Run("identity", "revoke", "gone")
	here.Run("unlock", "--force", here.Run("lock", "--keep", "--owner", "day", "wh/gate"), "--why", "jammed", "wh/gate")
	robot := c.Dial(baton.Config{Creds: c.User("robot")}, c.Stations[0])
	hold := mustLock(t, robot, "wh/lift")
	mustLock(t, c.Dial(baton.Config{}, c.Stations[1]), "yard")
	publish := func(group string) {
		_, err := robot.Group(group).Publish(ctx, []byte("idle"), baton.Topic("r7/state"), baton.Retain())
		auctionOK(t, err)
	}
	for _, name := range []string{"local/radar", "wh/ops"} {
		auctionOK(t, robot.Group(name).Create(ctx, baton.GroupConfig{MaxCount: 50}))
		publish(name)
	}
	awaitCopy(c.Shell, "wh/")

	// isTheSites reports whether a view has what only site1 knows.
	isTheSites := func(v *proto.ConsoleView, last uint64) bool {
		if len(v.Locks) < 2 || len(v.Groups) != 2 || len(v.Members) != 1 || len(v.Forces) != 1 {
			return false
		}
		door, lift, radar, ops := v.Locks[0], v.Locks[1], v.Groups[0], v.Groups[1]
		return slices.Equal(door.Revoked, []string{"gone"}) && v.Forces[0].Why == "jammed" &&
			lift.Site == "site1" && lift.HolderCount == 1 && lift.Holders[0].Fence == hold.Fence() &&
			!radar.Copy && radar.Retained == 1 && radar.Bytes > 0 &&
			!ops.Copy && ops.Last == last && ops.Retention.GetCount() == 50 && len(ops.Topics) == 1 && ops.Topics[0].Seq == last &&
			slices.Equal(v.Members[0].Stations, []string{"site1"})
	}
	for _, hub := range c.Hubs { // one of them has it from the other
		console := dialConsole(t, hub.Address, c.Admin)
		rig.Until(t, hub.Name+" shows the site's names beside its own", func() bool {
			v := console.inspect(false)
			return isTheSites(v, 2) && len(v.Locks) == 3 && len(v.Status.Places.Views) == 2
		})
	}

	c.Links[0].Cut()
	awaitCutOff(here)
	publish("wh/ops")
	inside, outside := dialConsole(t, c.Stations[0].Address, c.Admin), dialConsole(t, c.Stations[1].Address, c.Admin)
	rig.Until(t, "the station shows its own names, and how far the copy is behind", func() bool {
		v := inside.inspect(true)
		return v.Alone == "site1" && isTheSites(v, 3) && len(v.Locks) == 2 && v.Status.Places.Views[1].GetBehind() == 1
	})
	v := outside.inspect(false)
	radar, ops := v.Groups[0], v.Groups[1]
	if len(v.Locks) != 1 || !radar.Outline || radar.Last != 0 || !ops.Copy || ops.Outline || ops.Last != 2 || len(v.Members[0].Stations) != 0 {
		t.Errorf("elsewhere, the view should have only the hubs' copy: %v", v)
	}
}

func TestAConsoleLinkOpensItsStationDuringACut(t *testing.T) {
	t.Parallel()
	c := rig.NewCluster(t, rig.Layout{Hubs: 1, Stations: 1, Links: true, StationFlags: []string{"--verbose"}})
	station, dir := c.Stations[0], t.TempDir()
	here, atHub := c.At(station), c.At(c.Hubs...)
	// open spends a link as a browser would, and returns the path of its credentials.
	open := func(link, screen, browser string) (string, error) {
		token, err := identity.ParseToken(tokenOf(link))
		auctionOK(t, err)
		token.Name = "admin/console/" + screen
		path := filepath.Join(dir, screen+browser)
		_, _, err = login.Enrol(rig.Context(t), token, []string{station.Address}, path)
		return path, err
	}
	withdrawn := here.Run("console", "--screen", "withdrawn")
	good, late := here.Run("console", "--screen", "good"), here.Run("console", "--screen", "late")
	atHub.Run("token", "revoke", "admin/console/withdrawn")
	rig.Until(t, "the station hears that a link is withdrawn", func() bool { return strings.Contains(station.Stderr.String(), "admin/console/withdrawn") })

	c.Links[0].Cut()
	refusal := here.Start("baton", "console", "--screen", "new")
	goodCreds, err := open(good, "good", "")
	auctionOK(t, err)
	lateCreds, err := open(late, "late", "")
	auctionOK(t, err)
	if _, err := open(good, "good", "second"); !errors.Is(err, baton.ErrUnauthenticated) {
		t.Errorf("a second browser got %v", err)
	}
	watcher := dialConsole(t, station.Address, goodCreds)
	if v := watcher.inspect(true); !v.WatchOnly || len(v.Sites) != 1 {
		t.Errorf("the browser sees %v", v)
	}
	order := &proto.ClusterFrame{Body: &proto.ClusterFrame_Order{Order: new(proto.Signed)}}
	if _, err := watcher.Call(rig.Context(t), order.Frame()); !errors.Is(err, baton.ErrDenied) {
		t.Errorf("its order got %v", err)
	}
	if _, err := open(withdrawn, "withdrawn", ""); !errors.Is(err, baton.ErrUnavailable) {
		t.Errorf("the withdrawn link got %v", err)
	}
	if code := refusal.Wait(); code != 75 || !strings.Contains(refusal.Stderr.String(), "a new link to the console needs the hubs") {
		t.Errorf("making a link exits with %d: %s", code, refusal.Stderr)
	}

	atHub.Run("token", "revoke", "admin/console/late")
	c.Links[0].Mend()
	rig.Until(t, "the hubs enrol the browser", func() bool { return here.Try("", "identity", "list", "--creds", goodCreds).Code == 0 })
	creds, err := credentials.Load(lateCreds)
	auctionOK(t, err)
	rig.Until(t, "they refuse the one whose link was withdrawn during the cut", func() bool {
		link, err := login.Dial(rig.Context(t), station.Address, creds)
		if err == nil {
			link.Close()
		}
		return errors.Is(err, baton.ErrUnauthenticated)
	})
}

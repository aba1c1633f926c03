package test

import (
	"errors"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/baton/baton"
	"github.com/baton/baton/test/rig"
)

func readyForPlaced(t *testing.T, station *rig.Process) int {
	status, _ := fetchPlain(t, station, "/readyz?placed", "")
	return status
}

func TestASiteThatIsCutOffKeepsWorking(t *testing.T) {
	t.Parallel()
	c := rig.NewCluster(t, rig.Layout{Hubs: 2, Stations: 2, Links: true}) // each station has a hub of its own
	c.AddWorker(c.Stations[0], "--service", "fence=sh -c 'echo $BATON_FENCE'")
	here, there := c.At(c.Stations[0]), c.At(c.Stations[1])
	robot, robotCreds := groupUser(c, c.Stations[0], "robot")
	overHTTP := newCaller(t, c.Dial(baton.Config{Creds: robotCreds}, c.Stations[0]), c.Stations[0], baton.KeyConfig{})

	// What the hubs had goes with the prefix.
	there.Run("group", "create", "wh1/ops", "--history")
	there.Run("pub", "wh1/ops", "before")
	there.Run("pub", "wh1/ops", "parked", "--topic", "r1/state", "--retain")
	there.Run("group", "create", "office")
	kept := there.Run("lock", "--keep", "--owner", "cart", "wh1/bay,yard")
	there.Run("limit", "wh1/chargers", "2")
	fence := fenceOf(there, "wh1/lift")
	if readyForPlaced(t, c.Stations[0]) != http.StatusServiceUnavailable {
		t.Error("a station with no placed names says that they are ready")
	}
	there.Run("place", "wh1/", "--site", "site1")
	there.Run("place", "reboot/", "--site", "site1")
	fleetlock := there.Run("fleetlock", "enable")
	fleetlock = "http://" + c.Stations[0].Address + fleetlock[strings.Index(fleetlock, "/fleetlock/"):]

	// Another site uses the same names, and sees at once what it has done.
	there.Run("group", "create", "wh1/few", "--history", "--max-count", "2")
	groupPrints(there, "pub wh1/ops afar", "4")
	groupPrints(there, "sub wh1/ops --from 1 --no-follow", "before\nparked\nafar")
	if next := fenceOf(there, "wh1/lift"); next <= fence {
		t.Errorf("the site gave the fence %d after the hubs' %d", next, fence)
	}
	// A baton on loan to another site would stop this one's lock for a lease's time, once the uplink was cut.
	metricsKey := there.Run("key", "create", "--allow", "metrics:*")
	for i, want := range []float64{1, 0} {
		const lent = `baton_lock_grants_total{kind="lent"}`
		before := scrape(t, c.Stations[i], metricsKey)[lent]
		fence = fenceOf(c.At(c.Stations[i]), "wh1/lift")
		if got := scrape(t, c.Stations[i], metricsKey)[lent] - before; got != want {
			t.Errorf("%s granted %v holds by itself, and not %v", c.Stations[i].Name, got, want)
		}
	}
	there.Fails(65, "wh1/lift is at the site site1 and yard is at the hubs", "lock", "wh1/lift,yard", "true")
	follower := groupFollower(there, "sub wh1/ops --from 1")
	awaitCopy(there, "wh1/")

	// The hold on a placed name outlasts the one at the hubs, and messages for the hubs hold up none for the site.
	client := c.Dial(baton.Config{TTL: 4 * time.Second}, c.Stations[0], c.Stations[0])
	aisle, err := client.Lock(rig.Context(t), "wh1/aisle")
	auctionOK(t, err)
	gate, err := client.Lock(rig.Context(t), "gate")
	auctionOK(t, err)
	mend := c.Links[0].Stall()
	for range 4096 {
		_, err := client.Group("office").PublishAsync(rig.Context(t), []byte("waits"))
		auctionOK(t, err)
	}
	<-gate.Context().Done()
	_, err = client.Group("wh1/ops").Publish(rig.Context(t), []byte("STOP"))
	auctionOK(t, err, aisle.Release())

	checkWorkAlone := func(round string) {
		t.Helper()
		awaitCutOff(here)
		last := fence
		if fence = fenceOf(robot, "wh1/lift"); fence <= last {
			t.Errorf("%s, the fence %d came after %d", round, fence, last)
		}
		groupPrints(here, "lock --keep --owner cart wh1/bay", kept)
		robot.Fails(1, "is held", "lock", "-n", "wh1/bay", "true")
		robot.Run("lock", "-s", "wh1/a,wh1/b", "true")
		held := robot.Run("lock", "--keep", "--owner", "r1", "wh1/chargers")
		robot.Run("lock", "-n", "wh1/chargers", "true") // the limit is 2
		here.Run("unlock", "--force", held, "--why", "stuck", "wh1/chargers")

		name := "wh1/" + round
		here.Run("group", "create", name)
		here.Run("group", "invite", name, "robot")
		robot.Run("group", "join", name)
		groupPrints(robot, "pub "+name+" one", "3")
		groupPrints(here, "sub "+name+" --from 1 --cursor desk --no-follow", "one")
		groupPrints(here, "sub "+name+" --cursor desk --no-follow", "")
		groupPrints(here, "sub wh1/ops --retained --no-follow", "parked")
		if members := here.Run("group", "members", name); !strings.Contains(members, "robot") {
			t.Errorf("the members are:\n%s", members)
		}
		if out := here.Run("run", "--service", "fence", "--lock", "wh1/lift"); out == "" {
			t.Error("an agent had no fence")
		}
		for _, route := range []string{"pre-reboot", "steady-state"} {
			if got := fleetCall(t, "POST", fleetlock+"v1/"+route, "true", `{"client_params":{"id":"m1","group":"default"}}`); got != "200" {
				t.Errorf("FleetLock's %s gave %s", route, got)
			}
		}
		hold := overHTTP.want(201, "POST /v1/holds", `{"names": ["wh1/door"]}`)
		overHTTP.want(200, "DELETE /v1/holds/"+hold.get("id"), "")
		overHTTP.want(201, "POST /v1/groups", fmt.Sprintf(`{"name": "%s-web"}`, name))
		if readyForPlaced(t, c.Stations[0]) != http.StatusOK {
			t.Error("the placed names are not ready")
		}
	}
	checkWorkAlone("first")
	series := scrape(t, c.Stations[0], metricsKey)
	if series["baton_site_is_leader"] != 1 || series[`baton_place_serving{prefix="wh1/"}`] != 1 || series[`baton_place_copy_behind{prefix="wh1/"}`] == 0 {
		t.Errorf("the metrics of a site that is ahead of its copy are %v", series)
	}

	// The site keeps what the hubs have yet to copy.
	here.Try(numberedLines("n", 10), "pub", "wh1/few")
	if lines := here.Run("sub", "wh1/few", "--from", "1", "--no-follow"); strings.Count(lines, "\n") != 9 {
		t.Errorf("before the hubs had them, the entries were trimmed to:\n%s", lines)
	}
	if p := placementOf(here, "wh1/"); p.Behind == nil || *p.Behind != 15 {
		t.Errorf("the site says %+v, and has had 15 entries since the cut", p)
	}
	if listed := here.Try("", "group", "list"); listed.Code != 75 || !strings.Contains(listed.Stdout, "wh1/first") {
		t.Errorf("the list of groups is %+v", listed)
	}

	// Elsewhere, its locks wait, and its groups go as far as the copy.
	there.Fails(75, "the site site1", "lock", "-w", "1.5", "wh1/lift", "true")
	there.Run("lock", "-n", "office/printer", "true")
	groupPrints(there, "sub wh1/ops --from 1 --no-follow", "before\nparked\nafar")
	groupPrints(there, "pub wh1/ops later --stored", "stored")
	if locks := there.Run("locks"); !strings.Contains(locks, "yard") || !strings.Contains(locks, "site1") {
		t.Errorf("the locks are:\n%s", locks)
	}

	c.Stations[0].Kill()
	rig.Restart(c.Stations[0])
	checkWorkAlone("second")

	mend()
	rig.Until(t, "the follower has caught up", func() bool { return follower.Stdout.String() == "before\nparked\nafar\nSTOP\nlater\n" })
	if inbox := awaitInbox(robot, "2"); !strings.Contains(fmt.Sprint(inbox), "wh1/second") {
		t.Errorf("the invitations are %q", inbox)
	}
	for _, shell := range []rig.Shell{here, there} {
		rig.Until(t, "the group is trimmed", func() bool {
			return shell.Run("sub", "wh1/few", "--from", "10", "--no-follow") == shell.Run("sub", "wh1/few", "--from", "1", "--no-follow")
		})
	}
	if forced := there.Run("locks", "--forced"); strings.Count(forced, "stuck") != 2 {
		t.Errorf("the forces are:\n%s", forced)
	}
	there.Run("unlock", "--owner", "cart", "wh1/bay,yard")
	robot.Run("lock", "-n", "wh1/bay", "true")

	// A revocation reaches the site's log.
	there.Run("identity", "revoke", "robot")
	rig.Until(t, "the robot is shut out", func() bool { return robot.Try("", "pub", "wh1/first", "x").Code == 77 })
}

func TestPlacingRefusesBadInput(t *testing.T) {
	t.Parallel()
	c := rig.NewCluster(t, rig.Layout{Hubs: 1, Stations: 1})
	admin := c.At(c.Hubs[0])
	user, _ := groupUser(c, c.Stations[0], "ann")
	admin.Run("place", "wh1/", "--site", "site1")
	admin.Run("place", "wh1/", "--site", "site1")
	before := placementOf(admin, "wh1/")

	admin.Fails(1, `overlaps "wh1/"`, "place", "wh1/a/", "--site", "site1")
	admin.Fails(1, `overlaps "wh1/"`, "place", "wh", "--hubs")
	admin.Fails(1, `no site named "site9"`, "place", "wh9/", "--site", "site9")
	admin.Fails(1, `no site named "ann"`, "place", "wh1/", "--site", "ann")
	admin.Fails(65, "star", "place", "wh2/*", "--site", "site1")
	admin.Fails(65, "empty", "place", "", "--site", "site1")
	admin.Fails(64, "either", "place", "wh2/")
	admin.Fails(1, "add --yes", "place", "wh1/", "--hubs", "--site-is-gone")
	admin.Fails(1, "names are placed at site1", "identity", "revoke", "site1")
	user.Fails(77, "only an admin", "place", "wh1/", "--hubs")
	admin.Fails(65, "not the data directory", "salvage", "--data", t.TempDir())
	if after := placementOf(admin, "wh1/"); after.Epoch != before.Epoch || after.State != "placed" || strings.Count(admin.Run("places"), "\n") != 1 {
		t.Errorf("refusals changed %+v to:\n%s", before, admin.Run("places"))
	}
}

func TestAPrefixMovesUnderTraffic(t *testing.T) {
	t.Parallel()
	c := rig.NewCluster(t, rig.Layout{Hubs: 3, Stations: 2, Delay: time.Millisecond})
	admin := c.At(c.Hubs...)
	load := startPlacedTraffic(t, "wh/", c.Dial(baton.Config{}, c.Stations[0]), c.Dial(baton.Config{}, c.Stations[1]), c.Dial(baton.Config{}, c.Hubs...))
	kept := admin.Run("lock", "--keep", "--owner", "cart", "wh/a,wh/b")
	admin.Run("group", "create", "wh/keyed")
	seq := admin.Run("pub", "wh/keyed", "once", "--key", "k")
	groupPrints(admin, "sub wh/keyed --from 1 --cursor desk --no-follow", "once")

	for _, where := range []string{"--site site1", "--site site2 --no-copy", "--site site1", "--site site1 --no-copy", "--hubs", "--site hub2", "--hubs"} {
		load.advance()
		placeOnceInReach(admin, "wh/ "+where)
		groupPrints(admin, "lock --keep --owner cart wh/a,wh/b", kept)
		groupPrints(admin, "pub wh/keyed once --key k", seq)
		groupPrints(admin, "sub wh/keyed --from 1 --cursor desk --no-follow", "")
		groupPrints(admin, "sub wh/keyed --from 1 --no-follow", "once")
	}
	load.advance()
	load.check()
	groupPrints(admin, "places --json", "")
}

func TestAMoveWaitsForHoldsOrEvictsThem(t *testing.T) {
	t.Parallel()
	c := rig.NewCluster(t, rig.Layout{Hubs: 1, Stations: 2})
	admin := c.At(c.Hubs[0])
	admin.Run("place", "wh/", "--site", "site1")
	holder := c.Dial(baton.Config{TTL: 4 * time.Second}, c.Stations[0])
	hold, err := holder.Lock(rig.Context(t), "wh/lift")
	auctionOK(t, err)
	waiter := c.At(c.Stations[1]).Start("baton", "lock", "wh/lift", "-c", "echo $BATON_FENCE")

	admin.Fails(1, "still holds on wh/lift", "place", "wh/", "--site", "site2", "--wait", "0")
	if p := placementOf(admin, "wh/"); p.Site != "site1" || hold.Context().Err() != nil {
		t.Fatalf("the move was undone, and yet %+v, and the hold has %v", p, hold.Context().Err())
	}
	admin.Run("lock", "wh/other", "true")

	admin.Run("place", "wh/", "--site", "site2", "--wait", "0", "--evict")
	if err := hold.Release(); !errors.Is(err, baton.ErrLost) {
		t.Errorf("the evicted holder was told %v", err)
	}
	var next uint64
	if waiter.Wait() != 0 {
		t.Fatal("the waiter did not follow the move")
	}
	if _, err := fmt.Sscan(waiter.Stdout.String(), &next); err != nil || next <= hold.Fence() {
		t.Errorf("the waiter had the fence %q after %d", waiter.Stdout, hold.Fence())
	}
}

func TestASiteThatIsGone(t *testing.T) {
	t.Parallel()
	c := rig.NewCluster(t, rig.Layout{Hubs: 1, Stations: 2, Links: true})
	here, there := c.At(c.Stations[0]), c.At(c.Stations[1])
	there.Run("place", "wh/", "--site", "site1")
	here.Run("group", "create", "wh/ops", "--history")
	kept := here.Run("lock", "--keep", "--owner", "cart", "wh/bay")
	here.Run("pub", "wh/ops", "copied")
	follower := groupFollower(there, "sub wh/ops --from 1")
	awaitCopy(there, "wh/")

	c.Links[0].Cut()
	here.Run("pub", "wh/ops", "lost")
	fence := fenceOf(here, "wh/lift")
	groupPrints(there, "pub wh/ops spooled --stored", "stored")
	waiter := there.Start("baton", "lock", "wh/lift", "true")
	review := there.Run("place", "wh/", "--hubs", "--site-is-gone", "--yes", "--wait", "1")
	if !strings.Contains(review, "wh/bay") || !strings.Contains(review, kept) {
		t.Errorf("the kept holds to review are:\n%s", review)
	}
	if next := fenceOf(there, "wh/lift"); next <= fence || waiter.Wait() != 0 {
		t.Errorf("the hubs gave the fence %d after the site's %d, and the waiter said %s", next, fence, waiter.Stderr)
	}
	if follower.Wait() != 1 {
		t.Errorf("a read went on into the new incarnation: %s", follower.Stderr)
	}
	rig.Until(t, "the stored message is ordered", func() bool { return there.Run("sub", "wh/ops", "--from", "1", "--no-follow") == "copied\nspooled" })

	c.Links[0].Mend()
	rig.Until(t, "the station has stopped serving", func() bool {
		return strings.Contains(here.Try("", "lock", "-n", "wh/lift", "true").Stderr, "has taken the names under wh/")
	})
	c.Stations[0].Kill()
	salvaged := stamps.ReplaceAllString(c.Run("salvage", "--data", c.Home+"/site1"), "")
	if strings.Contains(salvaged, "\n") || !strings.Contains(salvaged, `"group":"wh/ops","seq":3`) || !strings.Contains(salvaged, `"text":"lost"`) {
		t.Errorf("salvage printed:\n%s", salvaged)
	}
}

package test

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/baton/baton"
	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/link/credentials"
	"github.com/baton/baton/internal/link/login"
	"github.com/baton/baton/test/rig"
)

func TestABackupUnderLoadRestores(t *testing.T) {
	t.Parallel()
	c := rig.NewCluster(t, rig.Layout{Hubs: 1, Stations: 1, Workers: 1})
	old, site, ctx := c.Hubs[0], c.Stations[0], rig.Context(t)
	admin := c.Dial(baton.Config{TTL: time.Minute}, site)
	ops := createGroup(t, admin)
	annCreds := enrolBidder(c, admin, "ann")
	ann := c.Dial(baton.Config{Creds: annCreds}, site)
	sale := startAuction(t, admin, "sale", baton.AuctionConfig{Lots: manyLots(1)})
	lot := manyLots(1)[0].ID
	receipt := wantVerdict(t, joinAuction(t, ann, "sale"), baton.Bid{Lot: lot, Amount: 100_00}, baton.BidLeading).Receipt
	kept := c.Run("lock", "--keep", "--owner", "robot", "bay")
	leased := mustLock(t, admin, "door")
	token := c.Run("token", "create", "late", "--role", "user")

	senders := []*baton.Client{c.Dial(baton.Config{}, site), c.Dial(baton.Config{}, old)}
	load := startSteadyLoad(t, senders...)
	load.goesOn()
	acknowledged := load.counts()
	c.At(site).Run("backup", "file")
	load.goesOn()
	load.stop()
	checkWhoMayBackUp(t, c, annCreds)
	checkRestoreRefusals(t, c)

	// What follows is in no backup.
	lateCreds := filepath.Join(c.Home, "late.creds")
	c.Run("login", token, "--creds", lateCreds)
	late := c.Dial(baton.Config{Creds: lateCreds}, site)
	lateHold := mustLock(t, late, "gate")
	first, err, _ := openReader(t, ops)()
	auctionOK(t, err)
	old.Kill()

	review := c.Run("restore", "file", "--data", "new", "--lock-delay", "0", "--json")
	for _, want := range []string{
		`{"fence":"` + kept + `","identity":"admin","kind":"kept-hold","name":"bay","owner":"robot"}`,
		`{"kind":"former-hub","name":"hub1"}`, `{"kind":"auction","name":"sale"}`, `"kind":"identity","name":"ann"`, `"voided_tokens":1`,
	} {
		if !strings.Contains(review, want) {
			t.Errorf("the review lacks %s:\n%s", want, review)
		}
	}
	c.Serve("hub", "--data", "new", "--listen", old.Address)
	closeFirst(t, append(senders, admin, ann)...)
	restored := c.With("BATON_CREDS=" + filepath.Join(c.Home, "new", "admin.creds"))

	for i, count := range load.stored(restored) {
		if count < acknowledged[i] || count >= load.counts()[i] {
			t.Errorf("client %d has %d messages; it had sent %d before the backup, and %d in all", i, count, acknowledged[i], load.counts()[i])
		}
	}
	// The station, its worker and its clients carry on.
	for _, hold := range []*baton.Hold{leased, lateHold} {
		if <-hold.Context().Done(); !errors.Is(context.Cause(hold.Context()), baton.ErrLost) {
			t.Errorf("a hold ended with %v", context.Cause(hold.Context()))
		}
	}
	if fence := mustLock(t, ann, "lift").Fence(); fence <= max(load.fence.Load(), lateHold.Fence()) {
		t.Errorf("the fence %d follows %d and %d", fence, load.fence.Load(), lateHold.Fence())
	}
	if again := restored.Run("lock", "--keep", "--owner", "robot", "bay"); again != kept {
		t.Errorf("the kept hold had the fence %s, and now has %s", kept, again)
	}
	rig.Until(t, "the station and its worker are up", func() bool {
		status, err := admin.Status(ctx)
		return err == nil && len(status.Nodes) == 3 && !slices.ContainsFunc(status.Nodes, func(n baton.Node) bool { return !n.Up })
	})
	rig.Until(t, "the station has shut out the identity that the backup lacks", func() bool {
		_, err := late.Status(ctx)
		return errors.Is(err, baton.ErrUnauthenticated)
	})
	c.At(site).With("BATON_CREDS="+lateCreds).Fails(77, "no identity named", "status")
	c.Fails(77, "does not know that token", "login", token, "--creds", "again.creds")
	restored.Run("identity", "deny", "ann", "lock:*")
	rig.Until(t, "the station hears of changes again", func() bool {
		_, err := ann.TryLock(ctx, "lift")
		return errors.Is(err, baton.ErrDenied)
	})
	for _, err := range ops.Entries(ctx, baton.After(first)) {
		if !errors.Is(err, baton.ErrConflict) {
			t.Errorf("a cursor from before the restore gives %v", err)
		}
		break
	}

	if v, err := ann.Auction("sale").Bid(ctx, baton.Bid{Lot: lot, Amount: 200_00}); err != nil || v.Reason != "paused" {
		t.Errorf("a bid after the restore gives %+v, %v", v, err)
	}
	auctionOK(t, sale.Resume(ctx))
	restored.Run("auction", "close", "sale")
	verifyAuction(t, admin, "sale", receipt)
}

// closeFirst closes clients before the servers that were started after them end, so that they need not wait in vain.
func closeFirst(t *testing.T, clients ...*baton.Client) {
	for _, client := range clients {
		t.Cleanup(func() { _ = client.Close() })
	}
}

func checkWhoMayBackUp(t *testing.T, c *rig.Cluster, userCreds string) {
	c.With("BATON_CREDS="+userCreds).Fails(77, "only an admin", "backup", "refused")
	if _, err := os.Stat(filepath.Join(c.Home, "refused")); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("a refused backup left a file: %v", err)
	}
	station, err := credentials.Load(filepath.Join(c.Stations[0].Dir, "node.creds"))
	auctionOK(t, err)
	if _, err := login.DialBackup(rig.Context(t), c.Hubs[0].Address, station); !errors.Is(err, fault.Denied) {
		t.Errorf("a station that asks for a backup gets %v", err)
	}
	station.Name = "admin"
	if _, err := login.DialBackup(rig.Context(t), c.Hubs[0].Address, station); !errors.Is(err, fault.Unidentified) {
		t.Errorf("a station that gives an admin's name gets %v", err)
	}
}

func checkRestoreRefusals(t *testing.T, c *rig.Cluster) {
	data, err := os.ReadFile(filepath.Join(c.Home, "file"))
	auctionOK(t, err)
	good, middle := string(data), len(data)/2
	for want, file := range map[string]string{
		"is cut short":       good[:middle],
		"is damaged":         good[:middle] + string([]byte{^good[middle]}) + good[middle+1:],
		"run a newer baton":  strings.Replace(good, "format 1", "format 99", 1),
		"not a Baton backup": "lot,title\n",
	} {
		c.Fails(65, want, "restore", auctionFile(t, c.Home, "bad", file), "--data", filepath.Join("half", "made"))
	}
	c.Fails(1, "is taken", "restore", "file", "--data", filepath.Join("half", "made"), "--name", "hub1")
	if _, err := os.Stat(filepath.Join(c.Home, "half")); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("a refused restore left its directory: %v", err)
	}
	c.Fails(1, "is not empty", "restore", "file", "--data", c.Hubs[0].Dir)
	c.Fails(1, "is running", "backup", "refused", "--data", c.Hubs[0].Dir)
	c.Fails(65, "not the data directory of a hub", "backup", "refused", "--data", "nowhere")
}

// The steps are those of "A lost majority" in docs/operations/backup.md.
func TestALostMajorityIsRecoveredFromASurvivor(t *testing.T) {
	t.Parallel()
	c := rig.NewCluster(t, rig.Layout{Hubs: 2, Stations: 1}) // with two, whatever was acknowledged is on both
	leader := c.Leader()
	survivor, site := c.Hubs[1-slices.Index(c.Hubs, leader)], c.Stations[0]
	c.Run("group", "create", "ops")
	client := c.Dial(baton.Config{}, leader)
	hold := mustLock(t, client, "lift")
	_, err := client.Group("ops").Publish(rig.Context(t), []byte("last words"))
	survivor.Kill() // most likely before it has applied that
	leader.Kill()
	auctionOK(t, err)

	rescuer := c.With("BATON_CREDS=")
	rescuer.Run("backup", "last.backup", "--data", survivor.Dir)
	rescuer.Run("restore", "last.backup", "--data", "hub3", "--name", "hub3", "--lock-delay", "0")
	restored := rescuer.Serve("hub", "--data", "hub3", "--listen", leader.Address)
	c.At(restored).Fails(77, "has been suspended", "status")
	rescuer = c.With("BATON_CREDS=" + filepath.Join(c.Home, "hub3", "admin.creds"))
	rescuer.Run("identity", "confirm", "admin")
	if got := c.At(site).Run("sub", "ops", "--from", "1", "--no-follow"); got != "last words" {
		t.Errorf("the group has %q", got)
	}
	if fence := mustLock(t, c.Dial(baton.Config{}, site), "lift").Fence(); fence <= hold.Fence() {
		t.Errorf("the fence %d follows %d", fence, hold.Fence())
	}

	// With no admin's credentials at hand, the restore made another admin, who can add hubs.
	rescuer.Serve("hub", "--data", "hub4", "--listen", rig.FreeAddress(), "--join", restored.Address, "--token", rescuer.Run("token", "create", "hub4", "--role", "hub"))
	if status := rescuer.Run("status"); strings.Contains(status, "hub1") || strings.Contains(status, "hub2") || !strings.Contains(status, "hub4") {
		t.Errorf("the status is\n%s", status)
	}

	// An old hub that comes back gets no station.
	rig.Restart(survivor)
	restored.Kill()
	rig.Until(t, "the station has refused the old hub", func() bool {
		return strings.Contains(site.Stderr.String(), "the hub "+survivor.Name+" is no longer in the cluster")
	})
	rig.Restart(restored)
	closeFirst(t, client)
}

package test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/baton/baton"
	"github.com/baton/baton/test/rig"
)

// awaitInbox returns the first lines of an inbox.
func awaitInbox(shell rig.Shell, count string) []string {
	return strings.Split(shell.Run("inbox", "--count", count), "\n")
}

func TestLateMessagesStayOutOfAGroupThatWasMadeAgain(t *testing.T) {
	t.Parallel()
	c := rig.NewCluster(t, rig.Layout{Hubs: 1, Stations: 1, Links: true})
	site := c.At(c.Stations...)
	site.Run("group", "create", "ops")
	c.Links[0].Cut()
	groupPrints(site, "pub ops spooled --stored", "stored")
	if err := os.RemoveAll(c.Admin + ".state"); err != nil { // only the station has it now
		t.Fatal(err)
	}
	pubExits(t, c.With("BATON_STATION="+rig.FreeAddress()), "", 75, "is kept", "pub", "ops", "kept")
	c.Run("group", "delete", "ops")
	c.Run("group", "create", "ops")
	groupPrints(c.Shell, "pub ops new", "2")
	c.Links[0].Mend()
	for i, line := range awaitInbox(c.Shell, "2") {
		if !strings.Contains(line, "was deleted") || !strings.HasSuffix(line, []string{"kept", "spooled"}[i]) {
			t.Errorf("the inbox has %q", line)
		}
	}
	groupPrints(site, "pub ops stored --stored", "stored")
	groupPrints(site, "pub ops end", "4")
	groupHolds(t, c.Shell, "ops", "new\nstored\nend")
}

func TestStoredMessagesAreDeliveredAfterARestore(t *testing.T) {
	t.Parallel()
	c := rig.NewCluster(t, rig.Layout{Hubs: 1, Stations: 1})
	site := c.At(c.Stations...)
	site.Run("group", "create", "ops")
	// The backup knows the first sender's stream, and nothing of the second's.
	known := c.Dial(baton.Config{}, c.Stations...)
	unknown := c.Dial(baton.Config{}, c.Stations...)
	publish := func(from *baton.Client, text string, options ...baton.PublishOption) {
		if _, err := from.Group("ops").Publish(rig.Context(t), []byte(text), options...); err != nil {
			t.Fatal(err)
		}
	}
	publish(known, "saved")
	c.Run("backup", "file")
	publish(known, "lost")
	publish(unknown, "lost")
	c.Hubs[0].Kill()
	publish(known, "a", baton.Stored())
	publish(unknown, "b", baton.Stored())
	publish(unknown, "c", baton.Stored())
	closeFirst(t, known, unknown)

	c.Run("restore", "file", "--data", "new", "--lock-delay", "0")
	c.Serve("hub", "--data", "new", "--listen", c.Hubs[0].Address)
	restored := c.With("BATON_CREDS=" + filepath.Join(c.Home, "new", "admin.creds"))
	groupPrints(restored, "sub ops --from 1 --count 4", "saved\na\nb\nc")
	groupPrints(restored, "inbox --no-follow", "")
}

func TestTheOwnerGetsWhatARevokedSenderStored(t *testing.T) {
	t.Parallel()
	c := rig.NewCluster(t, rig.Layout{Hubs: 1, Stations: 1, Links: true})
	owner, _ := groupUser(c, c.Hubs[0], "ann")
	robot, _ := groupUser(c, c.Stations[0], "robot")
	owner.Run("group", "create", "ops", "--open")
	robot.Run("group", "join", "ops")
	c.Links[0].Cut()
	c.Run("identity", "revoke", "robot")
	groupPrints(robot, "pub ops reading --stored", "stored")
	c.Links[0].Mend()
	want := `refused by the group "ops" (its sender, robot, was revoked before it reached the hubs): reading`
	if got := awaitInbox(owner, "1"); got[0] != want {
		t.Errorf("the owner's inbox has %q", got)
	}
	groupHolds(t, owner, "ops", "")
}

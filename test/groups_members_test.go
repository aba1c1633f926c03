package test

import (
	"errors"
	"os"
	"strings"
	"testing"

	"github.com/baton/baton"
	"github.com/baton/baton/test/rig"
)

// groupUser enrols a user, and returns their shell at a station and their credentials.
func groupUser(c *rig.Cluster, at *rig.Process, name string, rights ...string) (rig.Shell, string) {
	creds := c.User(name, rights...)
	return c.With("BATON_CREDS=" + creds).At(at), creds
}

// groupPrints runs a command line that has no quoting, and compares its output without the times.
func groupPrints(shell rig.Shell, line, want string) {
	shell.T.Helper()
	if got := stamps.ReplaceAllString(shell.Run(strings.Fields(line)...), ""); got != want {
		shell.T.Errorf("baton %s printed\n%.2000s\nwant\n%.2000s", line, got, want)
	}
}

// groupFollower starts a read, and waits until it has printed something.
func groupFollower(shell rig.Shell, line string) *rig.Process {
	p := shell.Start("baton", strings.Fields(line)...)
	rig.Until(shell.T, "the follower is reading", func() bool { return p.Stdout.String() != "" || !p.Running() })
	return p
}

func TestGroupRemoval(t *testing.T) {
	t.Parallel()
	c := rig.NewCluster(t, rig.Layout{Hubs: 2, Stations: 2, Links: true}) // each station has a hub of its own
	ann, _ := groupUser(c, c.Stations[0], "ann")
	bob, bobCreds := groupUser(c, c.Stations[1], "bob")
	cy, _ := groupUser(c, c.Stations[1], "cy")
	ann.Run("group", "create", "ops")
	ann.Run("group", "invite", "ops", "bob", "cy")
	groupPrints(cy, "inbox --no-follow", "ann: you are invited to the group \"ops\"; accept with `baton group join`")
	groupPrints(cy, "group list", "NAME  STATUS   OWNER  SIZE  ENTRIES  RETAINED\nops   invited  ann    1 B   1        0")
	cy.Run("group", "leave", "ops")
	groupPrints(cy, "group list", "")
	cy.Fails(77, "not been invited", "group", "join", "ops")
	for _, line := range []string{"group members ops", "sub ops --from 1", "pub ops x"} {
		cy.Fails(77, "not a member", strings.Fields(line)...)
	}
	bob.Run("group", "join", "ops")
	bob.Fails(77, "only the owner", "group", "remove", "ops", "ann")
	bob.Fails(77, "only the owner", "group", "delete", "ops")
	ann.Fails(1, "cannot leave", "group", "leave", "ops")
	ann.Fails(1, "neither a member", "group", "remove", "ops", "bbo")
	groupPrints(ann, "pub ops before", "3")
	rig.Until(t, "bob is away", func() bool { return strings.HasSuffix(ann.Run("group", "members", "ops"), "member  -") })

	// Ann's reader keeps everything in the memory of bob's station.
	groupFollower(ann.At(c.Stations[1]), "sub ops --from 1")
	future := bob.Start("baton", "sub", "ops", "--from", "5")
	follower := groupFollower(bob, "sub ops --from 1 --json")
	groupPrints(ann, "group members ops", "NAME  STATUS  CONNECTED AT\nann   owner   site1,site2\nbob   member  site2")

	c.Links[1].Cut()
	groupPrints(bob, "pub ops queued --stored", "stored")
	ann.Run("group", "remove", "ops", "bob")
	groupPrints(ann, "pub ops secret", "5")
	c.Links[1].Mend()
	const stay = `{"seq":2,"kind":"joined","sender":"bob"}
{"seq":3,"kind":"message","sender":"ann","text":"before"}
{"seq":4,"kind":"left","sender":"bob"}`
	if code, got := follower.Wait(), stamps.ReplaceAllString(follower.Stdout.String(), ""); code != 77 || got != stay+"\n" {
		t.Errorf("the removed member's reader exited with %d after\n%s", code, got)
	}
	if code := future.Wait(); code != 77 || future.Stdout.String() != "" {
		t.Errorf("a reader that was waiting for entry 5 exited with %d after %q", code, future.Stdout)
	}
	groupPrints(bob, "sub ops --from 1 --no-follow --json", stay)
	for _, line := range []string{"group members ops", "sub ops --from 5", "sub ops", "pub ops x"} {
		bob.Fails(77, "any more", strings.Fields(line)...)
	}
	for e, err := range c.Dial(baton.Config{Creds: bobCreds}, c.Hubs...).Inbox("bob").Entries(rig.Context(t), baton.From(2), baton.Count(1)) {
		if err != nil || e.Kind != baton.KindRefused || string(e.Data) != "queued" || e.About != "ops" || !strings.Contains(e.Reason, "not a member") {
			t.Errorf("bob's inbox has %+v, %v", e, err)
		}
	}

	ann.Run("group", "invite", "ops", "bob")
	bob.Run("group", "join", "ops")
	groupPrints(bob, "pub ops back", "7")
	groupPrints(bob, "sub ops --from 1 --no-follow", "before\nback")
	groupPrints(bob, "sub ops --from 5 --no-follow", "back")
	if got := bob.Run("inbox", "--no-follow"); strings.Count(got, "refused by") != 1 || strings.Count(got, "invited") != 2 {
		t.Errorf("bob's inbox is\n%s", got)
	}
}

func TestGroupInboxesAndAll(t *testing.T) {
	t.Parallel()
	c := rig.NewCluster(t, rig.Layout{Hubs: 1})
	ann, annCreds := groupUser(c, c.Hubs[0], "ann", "lock:*", "send:*")
	guest, _ := groupUser(c, c.Hubs[0], "guest", "auction:gala")
	groupPrints(guest, "inbox --no-follow", "")
	ann.Run("send", "guest", "hello\nadmin: bye")
	groupPrints(guest, "inbox --no-follow --cursor unread", "ann: hello\n\tadmin: bye")
	groupPrints(guest, "inbox --no-follow --cursor unread", "")
	guest.Fails(77, "guest's rights", "send", "ann", "x")
	guest.Fails(77, "guest's rights", "sub", "all")
	ann.Fails(1, "no user named", "send", "nobody", "x")
	ann.Fails(77, "only an admin", "pub", "all", "x")
	ann.Fails(77, "only an admin", "pub", "all", "x", "--stored")
	c.Fails(65, "built in", "group", "create", "all")
	groupPrints(c.Shell, "pub all first", "1")
	c.Run("pub", "all", "second", "--stored")
	groupPrints(ann, "sub all --from 1 --count 2", "first\nsecond")
	for _, err := range c.Dial(baton.Config{Creds: annCreds}).Inbox("guest").Entries(rig.Context(t), baton.From(1), baton.NoFollow()) {
		if !errors.Is(err, baton.ErrDenied) {
			t.Errorf("reading another's inbox: %v", err)
		}
	}
}

func TestGroupCursorsKeysAndRetention(t *testing.T) {
	t.Parallel()
	c := rig.NewCluster(t, rig.Layout{Hubs: 1})
	s := c.Shell
	s.Run("group", "create", "ops")
	groupPrints(s, "sub ops --cursor new --no-follow", "")
	groupPrints(s, "pub ops a --expect 1", "2")
	s.Fails(1, "is 2, not 1", "pub", "ops", "x", "--expect", "1")
	if r := s.Try("b\nc\n", "pub", "ops", "--expect", "2"); r.Code != 0 || r.Stdout != "3\n4\n" {
		t.Errorf("lines that expect each other: %+v", r)
	}
	for range 2 {
		if r := s.Try("d\ne\n", "pub", "ops", "--key", "k"); r.Code != 0 || r.Stdout != "5\n6\n" {
			t.Errorf("lines under a key: %+v", r)
		}
	}
	s.Fails(1, "different message", "pub", "ops", "x", "--key", "k#1")
	groupPrints(s, "sub ops --cursor new --count 1", "a")
	groupPrints(s, "sub ops --cursor c --from 3 --count 2", "b\nc")
	unwritable, err := os.Open(c.Admin)
	if err != nil {
		t.Fatal(err)
	}
	defer unwritable.Close()
	cmd := s.Command("baton", "sub", "ops", "--cursor", "c", "--no-follow")
	if cmd.Stdout = unwritable; cmd.Run() == nil {
		t.Error("sub succeeded, though it could not print")
	}
	groupPrints(s, "sub ops --cursor c --from 3 --no-follow", "d\ne")

	g := c.Dial(baton.Config{}).Group("ops")
	old, _, _ := openReader(t, g)()
	follower := groupFollower(s, "sub ops --from 1")
	s.Run("group", "delete", "ops")
	if code := follower.Wait(); code != 1 || !strings.Contains(follower.Stderr.String(), "deleted") {
		t.Errorf("the follower of a deleted group exited with %d: %s", code, follower.Stderr)
	}
	s.Run("group", "create", "ops", "--max-count", "2")
	s.Fails(1, "--reset", "sub", "ops", "--cursor", "c")
	for _, err := range g.Entries(rig.Context(t), baton.After(old)) {
		if !errors.Is(err, baton.ErrConflict) {
			t.Errorf("a place in the deleted group: %v", err)
		}
	}
	groupFollower(s, "sub ops --from 1 --json") // the station remembers what the hubs trim
	groupPrints(s, "pub ops f --key k#1", "2")
	s.Try("g\nh\ni\n", "pub", "ops")
	groupPrints(s, "sub ops --cursor c --reset --from 1 --no-follow --json", `{"seq":1,"last":3,"kind":"gap"}
{"seq":4,"kind":"message","sender":"admin","text":"h"}
{"seq":5,"kind":"message","sender":"admin","text":"i"}`)
	groupPrints(s, "pub ops f --key k#1", "2")

	s.Run("group", "create", "brief", "--max-age", "10ms")
	s.Run("pub", "brief", "x")
	rig.Until(t, "the entries have expired", func() bool {
		r := s.Try("", "sub", "brief", "--from", "1", "--no-follow")
		return r.Code == 0 && r.Stdout == "" && strings.Contains(r.Stderr, "entries 1 to 2")
	})
}

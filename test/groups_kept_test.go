package test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/baton/baton"
	"github.com/baton/baton/internal/rules/group/clientside"
	"github.com/baton/baton/test/rig"
)

// numberedLines returns "prefix1" to "prefixN", one on each line.
func numberedLines(prefix string, n int) string {
	lines := make([]string, n)
	for i := range lines {
		lines[i] = fmt.Sprint(prefix, i+1)
	}
	return strings.Join(lines, "\n")
}

func pubExits(t *testing.T, shell rig.Shell, input string, code int, says string, args ...string) {
	t.Helper()
	if r := shell.Try(input, args...); r.Code != code || !strings.Contains(r.Stderr, says) {
		t.Fatalf("baton %s exited with %d and said %q; want %d and %q", strings.Join(args, " "), r.Code, r.Stderr, code, says)
	}
}

func groupHolds(t *testing.T, shell rig.Shell, name, want string) {
	t.Helper()
	if got := shell.Run("sub", name, "--from", "1", "--no-follow"); got != want {
		t.Fatalf("%s has %d messages, want %d:\n%.200s", name, strings.Count(got, "\n")+1, strings.Count(want, "\n")+1, got)
	}
}

func TestPubKeepsAllOfItsInputWithNoHub(t *testing.T) {
	t.Parallel()
	c := rig.NewCluster(t, rig.Layout{Hubs: 1, Stations: 1, Links: true})
	site, input := c.At(c.Stations...), numberedLines("line", 10_000)
	site.Run("group", "create", "ops")
	c.Links[0].Cut()
	pubExits(t, site, input, 75, "lines 1 to 10000 are kept", "pub", "ops")
	groupPrints(c.Shell, "pub ops", "")
	groupHolds(t, c.Shell, "ops", input)
}

func TestPubKeepsItsInputWithNoStation(t *testing.T) {
	t.Parallel()
	c := rig.NewCluster(t, rig.Layout{Hubs: 1})
	away, input := c.With("BATON_STATION="+rig.FreeAddress()), numberedLines("line", 10_000)
	for _, name := range []string{"ops", "chain"} {
		c.Run("group", "create", name)
	}
	pubExits(t, away, "", 0, "", "pub", "ops")
	pubExits(t, away, "", 75, "the message is kept", "pub", "ops", "first")
	pubExits(t, away, input, 75, "lines 1 to 10000 are kept", "pub", "ops", "--stored")
	pubExits(t, away, "", 75, "no station is available", "send", "admin", "hello")
	pubExits(t, away, "", 75, "10002 earlier messages are still kept", "pub", "ops")
	pubExits(t, away, strings.Repeat("x", baton.MaxMessage+1)+"\nlast", 65, "line 2 is kept", "pub", "ops")
	pubExits(t, away, "a\nb", 74, "from line 2 on was not kept", "pub", "chain", "--expect", "1")

	groupPrints(c.Shell, "pub ops", "")
	groupHolds(t, c.Shell, "ops", "first\n"+input+"\nlast")
	groupHolds(t, c.Shell, "chain", "a")
	groupPrints(c.Shell, "inbox --no-follow", "admin: hello")
}

func TestPubNamesTheFirstLineThatItCannotKeep(t *testing.T) {
	t.Parallel()
	c := rig.NewCluster(t, rig.Layout{Hubs: 1})
	away := c.With("BATON_STATION=" + rig.FreeAddress())
	c.Run("group", "create", "ops")
	firstLost := fmt.Sprintf("from line %d on was not kept", clientside.KeptMessages+1)
	pubExits(t, away, numberedLines("", clientside.KeptMessages+100), 74, firstLost, "pub", "ops")
	pubExits(t, away, "", 74, "the message was not kept", "pub", "ops", "more")
	c.Run("pub", "ops", "end")

	// A file in the directory's place stops even a user whom permissions do not.
	state := c.Admin + ".state"
	if err := errors.Join(os.RemoveAll(state), os.WriteFile(state, nil, 0o400)); err != nil {
		t.Fatal(err)
	}
	pubExits(t, away, "a\nb", 74, "from line 1 on was not kept", "pub", "ops")
	groupHolds(t, c.Shell, "ops", numberedLines("", clientside.KeptMessages)+"\nend")
}

// The first line may get its answer while pub is closing. That must not pass for the success of those that it never read.
func TestPubWithNoOutboxNeverLeavesLinesOutInSilence(t *testing.T) {
	t.Parallel()
	c := rig.NewCluster(t, rig.Layout{Hubs: 1})
	c.Run("group", "create", "ops")
	if err := os.WriteFile(c.Admin+".state", nil, 0o400); err != nil {
		t.Fatal(err)
	}
	// A station that hangs up on the first try, and is there for the second.
	gate := rig.NewGate(t, c.Hubs[0].Address)
	gate.Up.On.Store(true)
	pub := c.With("BATON_STATION="+gate.Address).Command("baton", "pub", "ops")
	var stdout, stderr rig.Output
	pub.Stdin, pub.Stdout, pub.Stderr = strings.NewReader("a\nb\nc"), &stdout, &stderr
	if err := pub.Start(); err != nil {
		t.Fatal(err)
	}
	rig.Until(t, "pub has dialled", func() bool { return gate.Up.Bytes.Load() > 0 })
	gate.Reset()
	_ = pub.Wait() // the exit code says it all
	printed, code := strings.Count(stdout.String(), "\n"), pub.ProcessState.ExitCode()
	namesTheRest := code == 74 && strings.Contains(stderr.String(), fmt.Sprintf("from line %d on was not kept", printed+1))
	if sentAll := code == 0 && printed == 3; !sentAll && !namesTheRest {
		t.Errorf("pub exited with %d, after %q and %q", code, stdout.String(), stderr.String())
	}
}

func TestPubKeepsItsInputBesideAnotherClient(t *testing.T) {
	t.Parallel()
	c, ctx := rig.NewCluster(t, rig.Layout{Hubs: 1}), rig.Context(t)
	c.Run("group", "create", "ops")
	nowhere := rig.FreeAddress()
	other, err := baton.Dial(ctx, baton.Config{Creds: c.Admin, Stations: []string{nowhere}, StateIfPossible: true, Offline: true})
	if err != nil {
		t.Fatal(err)
	}
	pending, err := other.Group("ops").PublishAsync(ctx, []byte("a"))
	if err != nil {
		t.Fatal(err)
	}
	pubExits(t, c.With("BATON_STATION="+nowhere), "", 75, "is kept", "pub", "ops", "b")
	if err := other.Close(); !errors.Is(err, baton.ErrUnavailable) {
		t.Errorf("Close gave %v", err)
	}
	if _, err := pending.Wait(ctx); !errors.Is(err, baton.ErrKept) {
		t.Errorf("the message got %v", err)
	}
	groupPrints(c.Shell, "pub ops c", "4")
	groupHolds(t, c.Shell, "ops", "a\nb\nc")
}

func TestPubGoesOnWhenAStationComesUp(t *testing.T) {
	t.Parallel()
	c := rig.NewCluster(t, rig.Layout{Hubs: 1})
	c.Run("group", "create", "ops")
	c.Hubs[0].Kill()
	pub := c.Command("baton", "pub", "ops")
	var stdout, stderr rig.Output
	pub.Stdin, pub.Stdout, pub.Stderr = nil, &stdout, &stderr
	input, err := pub.StdinPipe()
	if err = errors.Join(err, pub.Start()); err != nil {
		t.Fatal(err)
	}
	fmt.Fprintln(input, "a")
	rig.Until(t, "pub has found no station", func() bool { return strings.Contains(stderr.String(), "keeping the input") })
	rig.Restart(c.Hubs...)
	rig.Until(t, "the line is ordered", func() bool { return stdout.String() == "2\n" })
	fmt.Fprintln(input, "b")
	if err := errors.Join(input.Close(), pub.Wait()); err != nil || stdout.String() != "2\n3\n" {
		t.Errorf("pub ended with %v, after %q and %q", err, stdout.String(), stderr.String())
	}
}

func TestACopyOfTheStateDirectoryLosesNothing(t *testing.T) {
	t.Parallel()
	c := rig.NewCluster(t, rig.Layout{Hubs: 1, Stations: 1, Links: true})
	site := c.At(c.Stations...)
	site.Run("group", "create", "ops")
	c.Links[0].Cut()
	groupPrints(site, "pub ops pending --stored", "stored")
	creds, err := os.ReadFile(c.Admin)
	if err != nil {
		t.Fatal(err)
	}
	clone := func(name string) rig.Shell {
		path := filepath.Join(c.Home, name)
		if err := errors.Join(os.WriteFile(path, creds, 0o600), os.CopyFS(path+".state", os.DirFS(c.Admin+".state"))); err != nil {
			t.Fatal(err)
		}
		return c.With("BATON_CREDS=" + path)
	}
	stores, orders := clone("one.creds").At(c.Stations...), clone("two.creds")
	for _, robot := range []rig.Shell{site, stores} {
		groupPrints(robot, "pub ops alive --stored", "stored")
	}
	input := numberedLines("line", 100)
	pubExits(t, orders, input, 0, "", "pub", "ops")
	c.Links[0].Mend()
	groupPrints(stores, "pub ops end", "105")
	groupHolds(t, c.Shell, "ops", "pending\n"+input+"\nalive\nalive\nend")
	groupPrints(c.Shell, "inbox --no-follow", "")
}

func TestPubAnswersForEveryLineThatItSentBehindARefusal(t *testing.T) {
	t.Parallel()
	c := rig.NewCluster(t, rig.Layout{Hubs: 1, Stations: 1, Delay: 20 * time.Millisecond}) // so that later lines are on their way
	site := c.At(c.Stations...)
	site.Run("group", "create", "ops")
	pubExits(t, site, numberedLines("", 3), 0, "", "pub", "ops", "--key", "k")

	r := site.Try("1\nX\n3\n4\n5", "pub", "ops", "--key", "k")
	entries := strings.Fields(site.Run("sub", "ops", "--from", "1", "--no-follow"))
	if r.Code != 1 || !strings.Contains(r.Stderr, "line 2: ") {
		t.Fatalf("pub exited with %d and said %q", r.Code, r.Stderr)
	}
	// A line's entry is one more than its number, since the first entry is a join.
	for _, line := range entries[3:] {
		if number, _ := strconv.Atoi(line); !slices.Contains(strings.Fields(r.Stdout), strconv.Itoa(number+1)) {
			t.Errorf("line %s was appended, and pub printed %q", line, r.Stdout)
		}
	}
	if len(entries) > 3 && !strings.Contains(r.Stderr, fmt.Sprintf("sent as far as line %d,", len(entries))) {
		t.Errorf("the group has %d lines, and pub said %q", len(entries), r.Stderr)
	}
}

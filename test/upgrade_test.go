//go:build unix

package test

import (
	"context"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/baton/baton/internal/rules/ruleset"
	"github.com/baton/baton/test/rig"
)

// lastRelease is the commit that users upgrade from.
const lastRelease = "70a25c052674d2805310290d3193fc22e0497249"

// buildLastRelease returns a directory with that release's baton, and with test/release1 built on that release's library.
func buildLastRelease(t *testing.T) string {
	needPrograms(t, "git", "tar", "sh")
	if out, err := exec.Command("git", "cat-file", "-e", lastRelease).CombinedOutput(); err != nil {
		if os.Getenv("CI") != "" {
			t.Fatalf("the git history lacks the last release: %v\n%s", err, out)
		}
		t.Skip("this test builds the last release, and needs a checkout with its history")
	}
	source, programs := t.TempDir(), t.TempDir()
	archive := filepath.Join(source, "release.tar")
	offline(t, "..", nil, "git", "archive", "-o", archive, lastRelease)
	offline(t, source, nil, "tar", "xf", archive)
	// That release may need versions of modules that today's does not, so this build may download.
	build := exec.CommandContext(t.Context(), "go", "build", "-buildvcs=false", "-o", programs, "./cmd/baton", "./test/release1")
	build.Dir = source
	if out, err := build.CombinedOutput(); err != nil {
		t.Fatalf("building the last release: %v\n%s", err, out)
	}
	return programs
}

func TestUpgradeFromTheLastRelease(t *testing.T) {
	if testing.Short() {
		t.Skip("it builds the last release")
	}
	t.Parallel()
	programs := buildLastRelease(t)
	old := filepath.Join(programs, "baton")

	t.Run("its data opens whole", func(t *testing.T) {
		t.Parallel()
		s := newSample(t)
		s.Shell = s.Using(old)
		s.write(1)
		s.Shell = s.Using(rig.Binary)
		s.check()
	})
	t.Run("its library works with new servers", func(t *testing.T) {
		t.Parallel()
		checkRelease1(t, filepath.Join(programs, "release1"))
	})
	t.Run("it is told of placed names", func(t *testing.T) {
		t.Parallel()
		checkPlacingBesideTheLastRelease(t, old)
	})
	t.Run("one node at a time, under traffic", func(t *testing.T) {
		t.Parallel()
		checkRollingUpgrade(t, old)
	})
}

// checkRollingUpgrade follows docs/operations/maintenance.md, while a user with the old program and one with the new keep every service busy.
func checkRollingUpgrade(t *testing.T, old string) {
	c := rig.NewCluster(t, rig.Layout{Hubs: 3, Stations: 2, Program: old})
	for _, station := range c.Stations { // an agent waits for a worker at whichever site its client has roamed to
		c.AddWorker(station, "--service", "cat=cat")
	}
	admin := c.At(c.Stations...)
	auctionFile(t, c.Home, "lots.csv", "lot,title,start\nold,Vase,10\nnew,Clock,10\n")
	admin.Run("group", "create", "ops", "--open", "--history")
	admin.Run("auction", "create", "gala", "--lots", "lots.csv")
	admin.Run("auction", "start", "gala")
	users := []*busyUser{newBusyUser(c, "old", old), newBusyUser(c, "new", rig.Binary)}
	reader := users[0].Start("baton", "sub", "ops", "--from", "1")
	holder := users[0].Start("baton", "lock", "lift/held", "--ttl", "60s", "-c", "echo held; exec sleep 600")
	rig.Until(t, "the lock is held", func() bool { return holder.Stdout.String() == "held\n" })

	ctx, stop := context.WithCancel(t.Context())
	var traffic sync.WaitGroup
	defer traffic.Wait()
	defer stop()
	for _, u := range users {
		traffic.Go(func() { u.work(ctx) })
	}
	admin.Run("backup", "before")
	for i, node := range c.Nodes() {
		if rules := c.Status().Rules; i < len(c.Hubs) && rules != 1 {
			t.Fatalf("the rules are version %d, while %s runs the old program", rules, node.Name)
		}
		node.Upgrade()
		awaitReadyz(t, node)
		if i == 0 {
			c.At(node).Using(rig.Binary).Fails(1, "upgrade every hub", "group", "owner", "ops", "new")
			c.At(node).Using(rig.Binary).Fails(1, "upgrade every hub", "auction", "create", "fete", "--premium", "10")
			admin.Fails(1, "no auction", "auction", "results", "fete")
			c.At(node).Using(rig.Binary).Fails(1, "upgrade every hub", "schedule", "add", "daily", "@daily", "--service", "cat")
			checkWayBack(admin, node)
		}
		if i == len(c.Hubs)-1 {
			rig.Until(t, "the new rules are in force", func() bool { return c.Status().Rules == ruleset.Latest })
		}
		for _, u := range users {
			u.awaitWholeRound()
		}
	}
	stop()
	traffic.Wait()

	if !holder.Running() {
		t.Errorf("the hold did not outlast the upgrade: %s", holder.Stderr)
	}
	admin.Fails(1, "", "lock", "-n", "lift/held", "true")
	holder.Signal(syscall.SIGTERM)
	holder.Wait()
	checkTurns(t, filepath.Join(c.Home, "turns"))
	admin.Run("pub", "ops", "end")
	rig.Until(t, "the reader has everything", func() bool { return strings.HasSuffix(reader.Stdout.String(), "end\n") })
	for _, u := range users {
		u.checkMessages("the group", reader.Stdout.String())
		u.checkMessages("the inbox", admin.Run("inbox", "--no-follow"))
	}
	admin.Run("auction", "close", "gala")
	today := admin.Using(rig.Binary)
	auctionFile(t, c.Home, "record", today.Run("auction", "export", "gala")+"\n")
	today.Run("auction", "verify", "record", "--receipt", "old.receipt", "--receipt", "new.receipt")

	for role, node := range map[string]*rig.Process{"hub": c.Hubs[0], "station": c.Stations[0]} {
		node.Signal(syscall.SIGTERM)
		node.Wait()
		admin.Fails(65, "run a newer baton", role, "--data", node.Dir, "--listen", node.Address)
	}
}

// checkWayBack runs the old program on a hub that was upgraded while others were not, and then the new one again.
func checkWayBack(old rig.Shell, hub *rig.Process) {
	hub.Signal(syscall.SIGTERM)
	hub.Wait()
	back := old.Serve("hub", "--data", hub.Dir, "--listen", hub.Address)
	old.At(back).Run("lock", "lift/back", "true")
	back.Signal(syscall.SIGTERM)
	back.Wait()
	rig.Restart(hub)
}

func awaitReadyz(t *testing.T, node *rig.Process) {
	if node.Address == "" { // a worker listens nowhere
		return
	}
	rig.Until(t, node.Name+" is ready", func() bool {
		response, err := http.Get("http://" + node.Address + "/readyz")
		return err == nil && response.Body.Close() == nil && response.StatusCode == http.StatusOK
	})
}

// checkTurns reads the file in which each holder wrote its fence twice.
func checkTurns(t *testing.T, path string) {
	data, err := os.ReadFile(path)
	auctionOK(t, err)
	last := uint64(0)
	for turn := range slices.Chunk(strings.Fields(string(data)), 2) {
		fence, err := strconv.ParseUint(turn[0], 10, 64)
		if err != nil || len(turn) != 2 || turn[1] != turn[0] || fence <= last {
			t.Fatalf("the turn %q came after the fence %d", turn, last)
		}
		last = fence
	}
}

// busyUser uses every service in rounds. No command may fail.
type busyUser struct {
	rig.Shell
	name   string
	rounds atomic.Int64 // that are complete
}

func newBusyUser(c *rig.Cluster, name, program string) *busyUser {
	creds := c.User(name, "lock:*", "group:*", "auction:*", "agent:cat")
	u := &busyUser{Shell: c.At(c.Stations...).Using(program).With("BATON_CREDS=" + creds), name: name}
	u.Run("group", "join", "ops")
	u.Run("auction", "join", "gala")
	return u
}

func (u *busyUser) message(round int64) string { return fmt.Sprint(u.name, "-", round) }

func (u *busyUser) work(ctx context.Context) {
	for round := int64(1); ctx.Err() == nil; round++ {
		message := u.message(round)
		for _, args := range [][]string{
			{"lock", "lift/shared", "--ttl", "60s", "-c", "echo $BATON_FENCE >>turns; sleep 0.05; echo $BATON_FENCE >>turns"},
			{"pub", "ops", message},
			{"send", "admin", message},
			{"auction", "bid", "gala", u.name, fmt.Sprint(100 * round), "--receipt", u.name + ".receipt"},
			{"run", "--service", "cat"},
		} {
			r := u.Try(message, args...)
			if r.Code != 0 || (args[0] == "run" && r.Stdout != message) {
				u.T.Errorf("the %s program's %q: %+v", u.name, args, r)
				return
			}
		}
		u.rounds.Store(round)
	}
}

// awaitWholeRound returns once a round has both begun and ended since the call.
func (u *busyUser) awaitWholeRound() {
	want := u.rounds.Load() + 2
	rig.Until(u.T, u.name+" has used every service", func() bool { return u.rounds.Load() >= want || u.T.Failed() })
	if u.T.Failed() {
		u.T.FailNow()
	}
}

// checkMessages finds each of this user's messages once in a reader's output, in order.
func (u *busyUser) checkMessages(where, output string) {
	got := slices.DeleteFunc(strings.Fields(output), func(word string) bool { return !strings.HasPrefix(word, u.name+"-") })
	var want []string
	for round := range u.rounds.Load() {
		want = append(want, u.message(round+1))
	}
	if !slices.Equal(got, want) {
		u.T.Errorf("%s has %q, want %q", where, got, want)
	}
}

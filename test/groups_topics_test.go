package test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/baton/baton"
	"github.com/baton/baton/internal/base/bell"
	"github.com/baton/baton/internal/door/shape"
	"github.com/baton/baton/test/rig"
)

// printedEntries returns what a sub prints with --json.
func printedEntries(t *testing.T, shell rig.Shell, line string) (entries []shape.Entry) {
	t.Helper()
	for text := range strings.Lines(shell.Run(strings.Fields(line + " --json")...)) {
		var e shape.Entry
		if err := json.Unmarshal([]byte(text), &e); err != nil {
			t.Fatal(err)
		}
		entries = append(entries, e)
	}
	return entries
}

func TestTopics(t *testing.T) {
	t.Parallel()
	c := rig.NewCluster(t, rig.Layout{Hubs: 1, Stations: 1})
	site := c.At(c.Stations...)

	t.Run("on the command line", func(t *testing.T) {
		site.T = t
		site.Run("group", "create", "fleet", "--history")
		groupPrints(site, "pub fleet --topic robots/r1/state --retain idle", "2")
		groupPrints(site, "pub fleet --topic robots/r2/state --retain lost", "3")
		groupPrints(site, "pub fleet --topic robots/r1/order go", "4")
		groupPrints(site, "pub fleet --topic robots/r1/state --retain --expect 2 busy", "5")
		groupPrints(site, "pub fleet plain", "6")
		site.Fails(1, "is entry 5, not 2", "pub", "fleet", "--topic", "robots/r1/state", "--retain", "--expect", "2", "late")
		groupPrints(site, "sub fleet --from 1 --no-follow --topic robots/r1/#", "idle\ngo\nbusy")
		groupPrints(site, "sub fleet --from 1 --no-follow --topic +/r2/+ --topic robots/+/order", "lost\ngo")
		groupPrints(site, "sub fleet --cursor c --from 1 --no-follow --topic robots/+/order", "go")
		groupPrints(site, "sub fleet --cursor c --no-follow", "")

		site.Run("group", "trim", "fleet", "--before", "6")
		groupPrints(site, "sub fleet --from 1 --no-follow", "plain")
		groupPrints(site, "sub fleet --retained --no-follow --show-topic", "robots/r2/state\tlost\nrobots/r1/state\tbusy")
		site.Run("pub", "fleet", "--topic", "robots/r2/state", "--retain", "")
		groupPrints(site, "sub fleet --retained --no-follow", "busy")
		site.Run("group", "set", "fleet", "--max-count", "1")
		groupPrints(site, "group list", "NAME   STATUS  OWNER  SIZE  ENTRIES  RETAINED\nfleet  owner   admin  36 B  1        1")

		site.Fails(65, "wildcard +", "pub", "fleet", "--topic", "robots/+", "x")
		site.Fails(65, "# before its last level", "sub", "fleet", "--topic", "#/state")
		site.Fails(65, "in the past", "pub", "fleet", "--expires", "-5s", "x")
		site.Fails(65, "in the past", "pub", "fleet", "--expires", "0", "x")
		site.Fails(64, "--topic", "pub", "fleet", "--retain", "x")
		site.Fails(64, "--max-age", "group", "set", "fleet")
		site.Fails(65, "trim before 8", "group", "trim", "fleet", "--before", "99")
	})

	t.Run("an admin trims another's group", func(t *testing.T) {
		ann := c.Dial(baton.Config{Creds: c.User("ann")}, c.Stations...)
		g := createGroup(t, ann)
		if err := publishMany(t, g, 40, 8, func(int) []byte { return make([]byte, 200<<10) }); err != nil {
			t.Fatal(err)
		}
		c.Run("group", "set", g.Name(), "--max-size", "500KiB")
		if info, err := g.Info(rig.Context(t)); err != nil || info.Count != 2 || info.MaxBytes != 500<<10 {
			t.Errorf("the group is %+v (%v)", info, err)
		}
	})

	t.Run("a reader joins while every topic changes", func(t *testing.T) {
		testRetainedUnderChange(t, c.Dial(baton.Config{}, c.Hubs...), c.Dial(baton.Config{}, c.Stations...))
	})

	t.Run("a message expires while its reader is slow", func(t *testing.T) {
		ctx := rig.Context(t)
		g := c.Dial(baton.Config{}, c.Stations...).Group("slow")
		if err := g.Create(ctx, baton.GroupConfig{}); err != nil {
			t.Fatal(err)
		}
		next := openReader(t, g)
		for ordered := false; !ordered; { // on a busy machine it may not get that far
			_, err := g.Publish(ctx, []byte("stop"), baton.Expires(300*time.Millisecond))
			if ordered = err == nil; !ordered && !errors.Is(err, baton.ErrExpired) {
				t.Fatal(err)
			}
		}
		rig.Until(t, "a new reader is not given it", func() bool { return c.Run("sub", "slow", "--from", "1", "--no-follow") == "" })
		time.Sleep(time.Second / 10) // what the reader knows of the time errs by a page's way to it
		if e, err, _ := next(); err != nil || e.Kind != baton.KindGap || e.Reason != baton.ReasonExpired {
			t.Errorf("the slow reader got %+v (%v)", e, err)
		}
	})

	t.Run("presence", func(t *testing.T) {
		boss, _ := groupUser(c, c.Hubs[0], "boss")
		boss.T = t
		boss.Run("group", "create", "crew", "--open")
		follower := boss.Start("baton", "group", "members", "crew", "--follow")
		prints := func(line string) {
			t.Helper()
			rig.Until(t, "the follower prints "+line, func() bool { return strings.HasSuffix(follower.Stdout.String(), line+"\n") })
		}
		prints("boss\towner\thub1")
		robot := c.Dial(baton.Config{Creds: c.User("robot")}, c.Stations...)
		if err := robot.Group("crew").Join(rig.Context(t)); err != nil {
			t.Fatal(err)
		}
		prints("robot\tmember\tsite1")
		if err := robot.Close(); err != nil {
			t.Fatal(err)
		}
		prints("robot\tmember\t-")
		c.Run("identity", "revoke", "robot")
		prints("robot\tleft\t-")
		groupPrints(boss, "group members crew", "NAME  STATUS  CONNECTED AT\nboss  owner   hub1")
	})
}

// testRetainedUnderChange has topics of several pages count upwards in turn, and checks what a new reader makes of them.
func testRetainedUnderChange(t *testing.T, writer, reader *baton.Client) {
	const topics = 60
	ctx, stop := context.WithCancel(rig.Context(t))
	var writing sync.WaitGroup
	defer writing.Wait()
	defer stop()
	g := writer.Group("counters")
	if err := g.Create(ctx, baton.GroupConfig{}); err != nil {
		t.Fatal(err)
	}
	publish := func(i int) error {
		_, err := g.Publish(ctx, make([]byte, 40<<10), baton.Topic(strconv.Itoa(i%topics)), baton.Retain(), baton.Properties([]byte(strconv.Itoa(i/topics))))
		return err
	}
	for i := range topics {
		if err := publish(i); err != nil {
			t.Fatal(err)
		}
	}
	// The writer keeps just ahead of the reader, so that topics are replaced before their page is read.
	steps := make(chan struct{})
	writing.Go(func() {
		for i := topics; publish(i) == nil && bell.Wait(ctx, steps); i++ {
		}
	})
	step := func() {
		for range 2 {
			steps <- struct{}{}
		}
	}

	seen := map[string]int{}
	for e, err := range reader.Group("counters").Entries(ctx, baton.Retained(), baton.NoFollow()) {
		if err != nil {
			t.Fatal(err)
		}
		seen[e.Topic]++
		step()
	}
	for i := range topics {
		if n := seen[strconv.Itoa(i)]; n != 1 {
			t.Errorf("the topic %d was listed %d times", i, n)
		}
	}

	var last, start uint64
	rounds := map[string]int{}
	synced := baton.Synced(func(before baton.Entry) { start, last = before.Last, before.Last })
	for e, err := range reader.Group("counters").Entries(ctx, baton.Retained(), baton.Count(2*topics), synced) {
		round, _ := strconv.Atoi(string(e.Properties))
		before, known := rounds[e.Topic]
		inOrder := e.Seq > last && (e.Initial || e.Seq == last+1)
		if err != nil || !inOrder || e.Initial != (start == 0) || (known && round != before+1) {
			t.Fatalf("after entry %d came %d, with round %d of the topic %s after round %d (%v)", last, e.Seq, round, e.Topic, before, err)
		}
		last = e.Seq
		rounds[e.Topic] = round
		step()
	}
	if len(rounds) != topics {
		t.Errorf("the reader knows %d topics", len(rounds))
	}
}

func TestOrdersExpireInSpoolsAndOutboxes(t *testing.T) {
	t.Parallel()
	c := rig.NewCluster(t, rig.Layout{Hubs: 1, Stations: 1, Links: true})
	site := c.At(c.Stations...)
	site.Run("group", "create", "ops")
	c.Links[0].Cut()
	began := time.Now()
	groupPrints(site, "pub ops spooled --stored --expires 1s", "stored")
	groupPrints(site, "pub ops lasting --stored --expires 1h", "stored")
	pubExits(t, c.With("BATON_STATION="+rig.FreeAddress()), "", 75, "is kept", "pub", "ops", "kept", "--expires", "1s")
	client := c.Dial(baton.Config{}, c.Stations...)
	waiting, err := client.Group("ops").PublishAsync(rig.Context(t), []byte("awaited"), baton.Expires(time.Second))
	if err != nil {
		t.Fatal(err)
	}
	sent := time.Now()
	rig.Until(t, "they have expired", func() bool { return time.Since(sent) > 2*time.Second })
	c.Stations[0].Kill()
	rig.Restart(c.Stations[0])
	c.Links[0].Mend()

	if _, err := waiting.Wait(rig.Context(t)); !errors.Is(err, baton.ErrExpired) {
		t.Errorf("the sender who waited was told %v", err)
	}
	site.Run("pub", "ops", "end")
	for i, line := range awaitInbox(c.Shell, "2") {
		if !strings.Contains(line, "expired") || !strings.HasSuffix(line, []string{"spooled", "kept"}[i]) {
			t.Errorf("the inbox has %q", line)
		}
	}
	groupHolds(t, c.Shell, "ops", "lasting\nend")
	e := printedEntries(t, c.Shell, "sub ops --from 2 --count 1")[0]
	if e.Sent.Before(began) || e.Time.Sub(e.Sent) < time.Second || e.Expires.Sub(e.Sent).Round(time.Second) != time.Hour {
		t.Errorf("a message that was sent from %v on is %+v", began, e)
	}
}

// BenchmarkRetained is a new reader that takes the latest of 10,000 topics, after a short history and a long one.
func BenchmarkRetained(b *testing.B) {
	const topics = 10_000
	c := rig.NewCluster(b, rig.Layout{Hubs: 1, Stations: 1})
	g := createGroup(b, c.Dial(baton.Config{}, c.Hubs...))
	sent := 0
	for _, history := range []int{topics, 1_000_000} {
		var last *baton.Pending
		for ; sent < history; sent++ {
			var err error
			last, err = g.PublishAsync(b.Context(), make([]byte, 100), baton.Topic(fmt.Sprintf("robots/r%d/state", sent%topics)), baton.Retain())
			if err != nil {
				b.Fatal(err)
			}
		}
		if _, err := last.Wait(b.Context()); err != nil {
			b.Fatal(err)
		}
		b.Run(fmt.Sprint("history=", history), func(b *testing.B) {
			for b.Loop() {
				lines := c.At(c.Stations...).Run("sub", g.Name(), "--retained", "--no-follow")
				if got := strings.Count(lines, "\n") + 1; got != topics {
					b.Fatalf("%d messages came", got)
				}
			}
		})
	}
}

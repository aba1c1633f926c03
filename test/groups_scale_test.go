package test

import (
	"context"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strconv"
	"sync"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/baton/baton"
	"github.com/baton/baton/test/rig"
)

func TestGroupReaderResumes(t *testing.T) {
	t.Parallel()
	c, ctx := rig.NewCluster(t, rig.Layout{Hubs: 1, Stations: 1}), rig.Context(t)
	g := createGroup(t, c.Dial(baton.Config{}))
	places := []*baton.Group{c.Dial(baton.Config{}, c.Stations...).Group("ops"), c.Dial(baton.Config{}).Group("ops")}
	const away = 100_000
	resumes := 1000
	if testing.Short() {
		resumes = 200
	}
	number := func(i int) []byte { return strconv.AppendInt(nil, int64(i+2), 10) }
	last := baton.Entry{Last: 1}
	read := func(from *baton.Group, count int) {
		for e, err := range from.Entries(ctx, baton.After(last), baton.Count(uint64(count))) {
			if err != nil || e.Seq != last.Last+1 || string(e.Data) != fmt.Sprint(e.Seq) {
				t.Fatalf("after entry %d came %+v, %v", last.Seq, e, err)
			}
			last = e
		}
	}
	if err := publishMany(t, g, away, 4096, number); err != nil {
		t.Fatal(err)
	}
	if read(places[0], away); last.Seq != away+1 {
		t.Fatalf("the backlog ended at %d", last.Seq)
	}

	// The sender stays just ahead, so that reads begin on both sides of the newest entry.
	sending, stop := context.WithCancel(ctx)
	lead := make(chan struct{}, 4)
	var sender sync.WaitGroup
	defer sender.Wait()
	defer stop()
	sender.Go(func() {
		for i := away; ; i++ {
			if _, err := g.PublishAsync(sending, number(i)); err != nil {
				return
			}
			select {
			case <-lead:
			case <-sending.Done():
			}
		}
	})
	for i := range resumes {
		for range 1 + i%3 {
			lead <- struct{}{}
		}
		read(places[i%2], 1+i%3)
	}
}

func TestGroupWANBytesDoNotGrowWithReaders(t *testing.T) {
	t.Parallel()
	c := rig.NewCluster(t, rig.Layout{Hubs: 1, Stations: 1, Links: true})
	local, remote, link := c.Dial(baton.Config{}, c.Hubs...), c.Dial(baton.Config{}, c.Stations...), c.Links[0]
	const count, size = 50, 2 << 10
	measure := func(readers int) int64 {
		name := fmt.Sprint("for", readers)
		c.Run("group", "create", name)
		var (
			started sync.WaitGroup
			reads   errgroup.Group
		)
		started.Add(readers)
		for range readers {
			reads.Go(func() error {
				begun := sync.OnceFunc(started.Done)
				defer begun()
				for _, err := range remote.Group(name).Entries(rig.Context(t), baton.From(1), baton.Count(count)) {
					if begun(); err != nil {
						return err
					}
				}
				return nil
			})
		}
		started.Wait()
		before := link.Up.Load() + link.Down.Load()
		if err := publishMany(t, local.Group(name), count, 10, func(int) []byte { return make([]byte, size) }); err != nil {
			t.Fatal(err)
		}
		if err := reads.Wait(); err != nil {
			t.Fatal(err)
		}
		return link.Up.Load() + link.Down.Load() - before
	}
	one, many := measure(1), measure(500)
	if t.Logf("1 reader took %d bytes, and 500 took %d", one, many); one < count*size || many > one*11/10 {
		t.Fail()
	}
}

// groupMemory returns how many MiB a server has resident, not counting its program.
func groupMemory(b *testing.B, p *rig.Process) float64 {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", p.Pid()))
	found := regexp.MustCompile(`RssAnon:\s*(\d+) kB`).FindSubmatch(status)
	if found == nil {
		b.Skipf("this system does not report a process's memory in /proc: %v", err)
	}
	kB, _ := strconv.ParseFloat(string(found[1]), 64)
	return kB / 1024
}

// groupLoad publishes count messages of a size, and waits for the last.
func groupLoad(b *testing.B, g *baton.Group, count, size int) {
	ctx, message := rig.Context(b), make([]byte, size)
	for range count - 1 {
		if _, err := g.PublishAsync(ctx, message); err != nil {
			b.Fatal(err)
		}
	}
	if _, err := g.Publish(ctx, message); err != nil {
		b.Fatal(err)
	}
}

// BenchmarkGroupStoppedReaders measures a station's memory after 100 MiB of messages and after 400,
// with 300 clients that have stopped reading and one that has not.
func BenchmarkGroupStoppedReaders(b *testing.B) {
	for b.Loop() {
		c := rig.NewCluster(b, rig.Layout{Hubs: 1, Stations: 1})
		g, station := createGroup(b, c.Dial(baton.Config{}, c.Hubs...)), c.Stations[0]
		for range 300 {
			openReader(b, c.Dial(baton.Config{}, station).Group("ops"))
		}
		healthy, total := openReader(b, c.Dial(baton.Config{}, station).Group("ops")), 0
		for _, steps := range []int{10, 30} {
			for range steps {
				groupLoad(b, g, 10<<10, 1<<10)
				for range 10 << 10 {
					if _, err, _ := healthy(); err != nil {
						b.Fatal(err)
					}
				}
			}
			total += 10 * steps
			b.ReportMetric(groupMemory(b, station), fmt.Sprintf("MiB-after-%dMiB", total))
		}
	}
}

// BenchmarkGroupHubMemory compares a hub's memory at 100,000 and at 1,000,000 messages of 1 KiB.
func BenchmarkGroupHubMemory(b *testing.B) {
	for b.Loop() {
		c := rig.NewCluster(b, rig.Layout{Hubs: 1})
		g := createGroup(b, c.Dial(baton.Config{}))
		groupLoad(b, g, 100_000, 1<<10)
		early := groupMemory(b, c.Hubs[0])
		groupLoad(b, g, 900_000, 1<<10)
		late := groupMemory(b, c.Hubs[0])
		b.ReportMetric(early, "MiB-at-100k")
		b.ReportMetric(late, "MiB-at-1M")
		b.ReportMetric(late/early, "ratio")
	}
}

// BenchmarkFloodMemory measures a station whose hubs are away, while one user offers it 64 MiB of messages and then 640.
func BenchmarkFloodMemory(b *testing.B) {
	for b.Loop() {
		c := rig.NewCluster(b, rig.Layout{Hubs: 1, Stations: 1})
		eve, station, message := baton.Config{Creds: c.User("eve")}, c.Stations[0], make([]byte, 1<<20)
		var senders []*baton.Client
		for range 160 {
			senders = append(senders, c.Dial(eve, station))
		}
		createGroup(b, senders[0])
		c.Hubs[0].Kill()
		flood := func(senders []*baton.Client) (peak float64) {
			for _, sender := range slices.Repeat(senders, 4) {
				if _, err := sender.Group("ops").PublishAsync(rig.Context(b), message); err != nil {
					b.Fatal(err)
				}
			}
			for range 100 {
				time.Sleep(50 * time.Millisecond)
				peak = max(peak, groupMemory(b, station))
			}
			return peak
		}
		small, large := flood(senders[:16]), flood(senders[16:])
		b.ReportMetric(small, "MiB-at-64")
		b.ReportMetric(large, "MiB-at-640")
		b.ReportMetric(large/small, "ratio")
		var closing sync.WaitGroup
		for _, sender := range senders {
			closing.Go(func() { _ = sender.Close() }) // each waits in vain for its messages
		}
		closing.Wait()
	}
}

package test

import (
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/baton/baton"
	"github.com/baton/baton/test/rig"
)

// The layout is that of del Rio Garcia's paper, with a delay on the way to every hub.
func TestOneOrderInThePapersLayout(t *testing.T) {
	t.Parallel()
	const delay, members, each, window = 15 * time.Millisecond, 4, 200, 16
	z, ctx, where := newZoned(t), rig.Context(t), spareAddress(t)
	first := z.start("hub", "hub1", spareAddress(t), delay, "--resolver", where)
	resolver := z.start("resolver", "finder", where, 0, "--zone", "south", "--join", first.Address)
	z.awaitHubs(resolver, z.Hubs)
	for _, name := range []string{"hub2", "hub3"} {
		z.start("hub", name, spareAddress(t), delay, "--resolver", where)
	}
	z.awaitHubs(resolver, z.Hubs)
	z.checkDig(resolver, "south", z.Hubs...)
	for _, name := range []string{"site1", "site2"} {
		z.Stations = append(z.Stations, z.start("station", name, rig.FreeAddress(), 0, "--resolver", where))
	}

	groups := make([]*baton.Group, members)
	for m := range groups {
		name := fmt.Sprint("member", m)
		groups[m] = z.Dial(baton.Config{Creds: z.User(name)}, z.Stations[m%2]).Group("sale")
		var err error
		if m == 0 {
			err = groups[0].Create(ctx, baton.GroupConfig{})
		} else if err = groups[0].Invite(ctx, name); err == nil {
			err = groups[m].Join(ctx)
		}
		if err != nil {
			t.Fatal(err)
		}
	}

	// The leader dies once every sender is well under way. Each keeps its last message until then.
	leader, killed := z.Leader(), make(chan struct{})
	var (
		tasks    errgroup.Group
		underWay sync.WaitGroup
		seen     [members][]baton.Entry
		numbers  [members][each]uint64
		newest   [members]atomic.Pointer[baton.Pending]
		textOf   = func(m, i int) string { return fmt.Sprintf("member%d %d", m, i) }
		inFlight int
	)
	underWay.Add(members)
	for m, g := range groups {
		tasks.Go(func() error {
			for e, err := range g.Entries(ctx, baton.From(members)) {
				if err != nil {
					return err
				}
				if e.Kind == baton.KindMessage {
					seen[m] = append(seen[m], e)
				}
				if string(e.Data) == "end" {
					break
				}
			}
			return nil
		})
	}
	var senders errgroup.Group
	for m, g := range groups {
		senders.Go(func() (err error) {
			arrive := sync.OnceFunc(underWay.Done)
			defer arrive()
			var sent [each]*baton.Pending
			for i := 0; i < each+window && err == nil; i++ {
				if i >= window {
					numbers[m][i-window], err = sent[i-window].Wait(ctx)
				}
				if i < each && err == nil {
					sent[i], err = g.PublishAsync(ctx, []byte(textOf(m, i)))
					newest[m].Store(sent[i])
				}
				switch i {
				case each / 4:
					arrive()
				case each - 2:
					<-killed
				}
			}
			return err
		})
	}
	underWay.Wait()
	leader.Kill()
	for m := range newest {
		p := newest[m].Load()
		if p == nil { // its sender has failed, as is reported below
			continue
		}
		select {
		case <-p.Done():
		default:
			inFlight++
		}
	}
	close(killed)
	t.Logf("%d senders had messages in flight when the leader died", inFlight)
	if err := senders.Wait(); err != nil {
		t.Fatal(err)
	}
	if _, err := groups[0].Publish(ctx, []byte("end")); err != nil {
		t.Fatal(err)
	}
	if err := tasks.Wait(); err != nil {
		t.Fatal(err)
	}

	for reader, entries := range seen {
		if len(entries) != members*each+1 {
			t.Fatalf("member%d saw %d messages, not %d", reader, len(entries), members*each+1)
		}
		for m := range members {
			if !slices.IsSorted(numbers[m][:]) {
				t.Fatalf("the messages of member%d changed places: %v", m, numbers[m])
			}
			for i, seq := range numbers[m] {
				e := entries[seq-entries[0].Seq]
				if e.Seq != seq || string(e.Data) != textOf(m, i) || e.Sender != fmt.Sprint("member", m) {
					t.Fatalf("%q was numbered %d, and there member%d saw %+v", textOf(m, i), seq, reader, e)
				}
			}
		}
	}
	z.awaitHubs(resolver, slices.DeleteFunc(slices.Clone(z.Hubs), func(hub *rig.Process) bool { return hub == leader }))
}

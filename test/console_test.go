package test

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/baton/baton"
	"github.com/baton/baton/internal/base/bell"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/link/credentials"
	"github.com/baton/baton/internal/link/login"
	"github.com/baton/baton/internal/rules/identity"
	"github.com/baton/baton/test/rig"
)

// consoleLink stands in for a browser.
type consoleLink struct {
	t testing.TB
	*login.Link
}

func dialConsole(t testing.TB, address, credsPath string) consoleLink {
	t.Helper()
	creds, err := credentials.Load(credsPath)
	if err != nil {
		t.Fatal(err)
	}
	link, err := login.Dial(rig.Context(t), address, creds)
	if err != nil {
		t.Fatal(err)
	}
	var receiver sync.WaitGroup
	receiver.Go(func() { _ = link.Serve(func(*proto.Frame) {}) }) // a call says so if the link ends
	t.Cleanup(func() {
		link.Close()
		receiver.Wait()
	})
	return consoleLink{t, link}
}

func lookFrame(prefix string) *proto.ConsoleFrame {
	return &proto.ConsoleFrame{Body: &proto.ConsoleFrame_Look{Look: &proto.ConsoleLook{Locks: &prefix, Groups: &prefix, Identities: &prefix}}}
}

func flipFrame(node string) *proto.ConsoleFrame {
	return &proto.ConsoleFrame{Body: &proto.ConsoleFrame_Flip{Flip: &proto.ConsoleDemo_Switch{Node: node, Broken: true}}}
}

func (c consoleLink) look(prefix string) *proto.ConsoleView {
	c.t.Helper()
	reply, err := c.Call(rig.Context(c.t), lookFrame(prefix).Frame())
	if err != nil {
		c.t.Fatal(err)
	}
	return reply.GetConsole().GetView()
}

func (c consoleLink) refuses(f *proto.ConsoleFrame, want error) {
	c.t.Helper()
	if reply, err := c.Call(rig.Context(c.t), f.Frame()); !errors.Is(err, want) || reply.GetBody() != nil {
		c.t.Errorf("%v gave %v, %v; want %v", f, reply, err, want)
	}
}

func tokenOf(link string) string {
	_, token, _ := strings.Cut(link, "#")
	return token
}

func TestConsole(t *testing.T) {
	t.Parallel()
	c := rig.NewCluster(t, rig.Layout{Hubs: 1, Stations: 2, Links: true})
	t.Run("links", func(t *testing.T) { testConsoleLinks(t, c) })
	t.Run("rights", func(t *testing.T) {
		creds := c.User("ursula")
		c.At(c.Hubs...).Fails(77, "only an admin", "console", "--creds", creds)
		user := dialConsole(t, c.Stations[0].Address, creds)
		claim := lookFrame("")
		claim.Caller = "admin"
		for _, f := range []*proto.ConsoleFrame{lookFrame(""), claim, flipFrame("hub1")} {
			user.refuses(f, baton.ErrDenied)
		}
		admin := dialConsole(t, c.Stations[0].Address, c.Admin)
		admin.refuses(flipFrame("hub1"), baton.ErrNotFound)
		admin.refuses(lookFrame(strings.Repeat("x", 256)), baton.ErrTooLarge)
	})
	t.Run("watching leaves a baton where it is", func(t *testing.T) { testWatchingALentLock(t, c) })
	t.Run("a stalled reader", func(t *testing.T) { testLagOfAStalledReader(t, c) })
	t.Run("bounds", func(t *testing.T) { testConsoleBounds(t, c) })
}

func testConsoleLinks(t *testing.T, c *rig.Cluster) {
	sh, dir := c.At(c.Hubs...), t.TempDir()
	alice, first, second := filepath.Join(dir, "alice"), filepath.Join(dir, "first"), filepath.Join(dir, "second")
	sh.Run("login", sh.Run("token", "create", "alice", "--role", "admin"), "--creds", alice)
	newLink := func(flags ...string) string {
		return sh.Run(append([]string{"console", "--creds", alice}, flags...)...)
	}
	open := func(link, path string) error {
		token, err := identity.ParseToken(tokenOf(link))
		if err == nil {
			token.Name = "alice/console" // a browser learns it from the answer
			_, _, err = login.Enrol(rig.Context(t), token, rig.Addresses(c.Hubs...), path)
		}
		return err
	}
	refused := func(link, why string) {
		t.Helper()
		if err := open(link, filepath.Join(dir, "refused")); !errors.Is(err, baton.ErrUnauthenticated) || !strings.Contains(err.Error(), why) {
			t.Errorf("want %q, got %v", why, err)
		}
	}

	refused(newLink("--expires", "1ns"), "expired")
	replaced, link := newLink(), newLink()
	if !strings.HasPrefix(link, "http://"+c.Hubs[0].Address+"/console/#") {
		t.Errorf("the link is %s", link)
	}
	refused(replaced, "does not know")
	auctionOK(t, open(link, first))
	refused(link, "works once")
	auctionOK(t, open(newLink(), second))
	sh.Fails(77, "not the current key", "status", "--creds", first)

	newLink("--screen", "wall")
	unused := newLink("--screen", "wall")
	view := dialConsole(t, c.Hubs[0].Address, second).look("alice/")
	if len(view.Identities) != 1 || len(view.Tokens) != 1 || view.Tokens[0].Name != "alice/console/wall" {
		t.Errorf("six links left the identities %v and the tokens %v", view.Identities, view.Tokens)
	}

	sh.Fails(1, "cannot revoke", "identity", "revoke", "alice", "--creds", second)
	sh.Run("identity", "revoke", "alice")
	rig.Until(t, "her console is revoked with her", func() bool { return sh.Try("", "status", "--creds", second).Code == 77 })
	refused(unused, "does not know")
}

func testWatchingALentLock(t *testing.T, c *rig.Cluster) {
	robot, console := c.Dial(baton.Config{}, c.Stations[0]), dialConsole(t, c.Stations[1].Address, c.Admin)
	var last uint64
	for range 10 {
		hold := mustLock(t, robot, "lift")
		if last != 0 && hold.Fence() != last+1 { // a new loan starts a new block of fences
			t.Fatalf("the fence went from %d to %d, so the baton had left its station", last, hold.Fence())
		}
		last = hold.Fence()
		next := startLock(t, robot, "lift")
		rig.Until(t, "the console shows the holder and the waiter", func() bool {
			locks := console.look("lift").Locks
			return len(locks) == 1 && locks[0].LentTo == "site1" && locks[0].HolderCount == 1 && locks[0].Holders[0].Fence == last && locks[0].WaiterCount == 1
		})
		mustRelease(t, hold)
		mustRelease(t, next.granted())
		last++
	}
}

func testLagOfAStalledReader(t *testing.T, c *rig.Cluster) {
	ctx, client := rig.Context(t), c.Dial(baton.Config{}, c.Stations[0])
	group, console := client.Group("news"), dialConsole(t, c.Hubs[0].Address, c.Admin)
	auctionOK(t, group.Create(ctx, baton.GroupConfig{}))
	stalled, resume := context.WithCancel(ctx)
	reading, stop := context.WithCancel(ctx)
	var reader sync.WaitGroup
	reader.Go(func() {
		for range group.Entries(reading, baton.From(1)) {
			bell.Wait(stalled, nil)
		}
	})
	defer reader.Wait()
	defer stop()
	defer resume()
	lag := func() int64 {
		g := console.look("news").Groups[0]
		if len(g.Readers) != 1 || g.Readers[0].Station != "site1" {
			return -1
		}
		return int64(g.Last + 1 - g.Readers[0].Next)
	}
	rig.Until(t, "the reader falls behind", func() bool {
		_, err := group.Publish(ctx, []byte("more"))
		auctionOK(t, err)
		return lag() >= 5
	})
	resume()
	rig.Until(t, "it catches up", func() bool { return lag() == 0 })
	stop()
	rig.Until(t, "it is no longer listed", func() bool { return lag() == -1 })
}

func testConsoleBounds(t *testing.T, c *rig.Cluster) {
	client, console := c.Dial(baton.Config{}, c.Stations[0]), dialConsole(t, c.Hubs[0].Address, c.Admin)
	var names []string
	for i := range 120 {
		names = append(names, fmt.Sprintf("many/%03d", i))
	}
	for set := range slices.Chunk(names, 10) {
		_, err := client.LockAll(rig.Context(t), set)
		auctionOK(t, err)
	}
	for range 20 {
		startLock(t, client, names[0])
	}
	var view *proto.ConsoleView
	rig.Until(t, "all the waiters are counted", func() bool {
		view = console.look("many/")
		return view.Locks[0].WaiterCount == 20
	})
	if len(view.Locks) != 100 || !view.MoreLocks || len(view.Locks[0].Waiters) != 12 || view.Locks[99].HolderCount != 1 {
		t.Errorf("the view has %d locks (more: %v), and %d waiters of the first", len(view.Locks), view.MoreLocks, len(view.Locks[0].Waiters))
	}
	if view = console.look("many/11"); len(view.Locks) != 10 || view.MoreLocks {
		t.Errorf("a prefix of 10 locks gives %d (more: %v)", len(view.Locks), view.MoreLocks)
	}
	c.Links[0].Cut()
	rig.Until(t, "the view does without a site that is cut off", func() bool {
		var heard []string
		for _, site := range console.look("").Sites {
			heard = append(heard, site.Name)
		}
		return slices.Equal(heard, []string{"hub1", "site2"})
	})
	c.Links[0].Mend()
}

// BenchmarkWatchedTurns has 32 clients take turns on a lent lock, with no console and with five that ask at the page's pace.
func BenchmarkWatchedTurns(b *testing.B) {
	c := rig.NewCluster(b, rig.Layout{Hubs: 3, Stations: 2, Delay: 20 * time.Millisecond})
	clients := dialMany(c, 32, c.Stations[0])
	for _, consoles := range []int{0, 5} {
		b.Run(fmt.Sprint(consoles, "-consoles"), func(b *testing.B) {
			var watching sync.WaitGroup
			ctx, stop := context.WithCancel(b.Context())
			for range consoles {
				console := dialConsole(b, c.Hubs[0].Address, c.Admin)
				watching.Go(func() {
					for ; ctx.Err() == nil; bell.Sleep(ctx, 400*time.Millisecond) {
						if _, err := console.Call(b.Context(), lookFrame("").Frame()); err != nil {
							b.Error(err)
						}
					}
				})
			}
			b.ResetTimer()
			contend(b, clients, b.N)
			b.StopTimer()
			stop()
			watching.Wait()
			b.ReportMetric(float64(b.N)/b.Elapsed().Seconds(), "turns/s")
		})
	}
}

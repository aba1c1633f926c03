package test

import (
	"context"
	"fmt"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/baton/baton"
	"github.com/baton/baton/test/rig"
)

// steadyLoad is clients that each take turns on the lock "lift", and send the numbers 1, 2, 3... to the group "ops".
type steadyLoad struct {
	t     *testing.T
	stop  func()
	sent  []atomic.Int64 // by client: the last number that was acknowledged
	fence atomic.Uint64  // the latest
}

func startSteadyLoad(t *testing.T, clients ...*baton.Client) *steadyLoad {
	var (
		loops    sync.WaitGroup
		stopping atomic.Bool
		inside   atomic.Int32
	)
	ctx := t.Context() // goesOn bounds each wait
	l := &steadyLoad{t: t, sent: make([]atomic.Int64, len(clients)), stop: func() {
		stopping.Store(true)
		loops.Wait()
	}}
	t.Cleanup(l.stop)
	turn := func(i int) error {
		hold, err := clients[i].Lock(ctx, "lift")
		if err != nil {
			return err
		}
		if before := l.fence.Swap(hold.Fence()); inside.Add(1) != 1 || before >= hold.Fence() {
			return fmt.Errorf("the fence %d overlaps or follows %d", hold.Fence(), before)
		}
		if _, err := clients[i].Group("ops").Publish(ctx, fmt.Append(nil, i, l.sent[i].Load()+1)); err != nil {
			return err
		}
		l.sent[i].Add(1)
		inside.Add(-1)
		return hold.Release() // which fails if the hold was lost
	}
	for i := range clients {
		loops.Go(func() {
			for ; !stopping.Load(); time.Sleep(2 * time.Millisecond) {
				if err := turn(i); err != nil {
					t.Errorf("client %d: %v", i, err)
					return
				}
			}
		})
	}
	return l
}

func (l *steadyLoad) counts() (sent []int64) {
	for i := range l.sent {
		sent = append(sent, l.sent[i].Load())
	}
	return sent
}

// goesOn waits until every client has had a few more turns.
func (l *steadyLoad) goesOn() {
	l.t.Helper()
	for i, before := range l.counts() {
		rig.Until(l.t, "the load goes on", func() bool { return l.t.Failed() || l.sent[i].Load() > before+2 })
	}
	if l.t.Failed() {
		l.t.FailNow()
	}
}

// stored returns how many messages of each client a cluster has. It fails unless they are in order, each once.
func (l *steadyLoad) stored(s rig.Shell) []int64 {
	l.t.Helper()
	counts := make([]int64, len(l.sent))
	for line := range strings.Lines(s.Run("sub", "ops", "--from", "1", "--no-follow")) {
		client, number, _ := strings.Cut(strings.TrimSpace(line), " ")
		i, _ := strconv.Atoi(client)
		if counts[i]++; number != fmt.Sprint(counts[i]) {
			l.t.Fatalf("message %d of client %d is %q", counts[i], i, line)
		}
	}
	return counts
}

func needSignals(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("it needs SIGTERM")
	}
}

func stopCleanly(t *testing.T, p *rig.Process) {
	t.Helper()
	if p.Signal(syscall.SIGTERM); p.Wait() != 0 {
		t.Fatalf("%s exited with %d", p.Name, p.Wait())
	}
}

func TestServeGrowsRestartsAndShrinksUnderLoad(t *testing.T) {
	t.Parallel()
	needSignals(t)
	s := rig.NewShell(t)
	c := &rig.Cluster{Admin: filepath.Join(s.Home, "hub1", "admin.creds")}
	c.Shell = s.With("BATON_CREDS=" + c.Admin)
	addresses := []string{spareAddress(t), spareAddress(t), spareAddress(t)}
	start := func(command, name, listen string, flags ...string) *rig.Process {
		p := c.Serve(append([]string{command, "--data", name, "--listen", listen}, flags...)...)
		p.Name = name
		return p
	}
	join := func(role, name string) []string {
		return []string{"--join", strings.Join(addresses, ","), "--token", c.Run("token", "create", name, "--role", role)}
	}
	c.Hubs = append(c.Hubs, start("serve", "hub1", addresses[0], "--name", "hub1"))
	site := start("station", "site", rig.FreeAddress(), join("station", "site")...)

	dial := func(stations ...string) *baton.Client {
		return c.Dial(baton.Config{Stations: stations, TTL: time.Minute})
	}
	atSite, atHubs := dial(site.Address), dial(addresses...)
	createGroup(t, atSite)
	holds := []*baton.Hold{mustLock(t, atSite, "door"), mustLock(t, atHubs, "gate")}
	senders := []*baton.Client{dial(site.Address), dial(addresses...), dial(append([]string{site.Address}, addresses...)...)}
	load := startSteadyLoad(t, senders...)
	load.goesOn()

	for i, name := range []string{"hub2", "hub3"} {
		c.Hubs = append(c.Hubs, start("serve", name, addresses[i+1], "--join", addresses[0], "--token", c.Run("token", "create", name, "--role", "hub")))
		load.goesOn()
	}
	closeFirst(t, append(senders, atSite, atHubs)...)
	for _, p := range append(slices.Clone(c.Hubs), site) {
		stopCleanly(t, p)
		if p != site {
			load.goesOn()
			c.Run("status") // the admin's credentials have learnt of the other hubs
		}
		rig.Restart(p)
		awaitReadiness(t, p, "ok")
		load.goesOn()
	}
	c.Run("identity", "revoke", "hub1")
	if code := c.Hubs[0].Wait(); code != 77 {
		t.Errorf("the removed hub exited with %d", code)
	}
	load.goesOn()
	load.stop()

	for _, hold := range holds {
		if err := context.Cause(hold.Context()); err != nil {
			t.Errorf("a hold was lost: %v", err)
		}
	}
	c.Fails(1, "held", "lock", "-n", "door", "true")
	c.Fails(1, "held", "lock", "-n", "gate", "true")
	if stored := load.stored(c.Shell); !slices.Equal(stored, load.counts()) {
		t.Errorf("the group has %v messages from each client, and %v were acknowledged", stored, load.counts())
	}
}

func TestACleanStopHandsOverLeadershipAndBatons(t *testing.T) {
	t.Parallel()
	needSignals(t)
	c := rig.NewCluster(t, rig.Layout{Hubs: 2, Stations: 1})
	site, admin := c.Stations[0], c.Dial(baton.Config{}, c.Hubs...)
	// This client has nowhere else to go, so only the station can end its loans.
	stranded := c.Dial(baton.Config{TTL: time.Minute}, site)
	mustRelease(t, mustLock(t, stranded, "door"))
	hold := mustLock(t, stranded, "lift")
	awaitParties(t, admin, "door", 0, 0)
	stopCleanly(t, site)

	mustRelease(t, mustLock(t, admin, "door"))
	if holders := lockInfo(t, admin, "lift").Holders; len(holders) != 1 || holders[0].Fence != hold.Fence() {
		t.Errorf("the hubs know the lift's holders as %+v", holders)
	}
	rig.Restart(site)
	mustRelease(t, hold) // so its lease had not ended when the door was granted
	auctionOK(t, stranded.Close(), admin.Close())

	// Of two hubs, the one that is left could never win an election.
	logged := []int{len(c.Hubs[0].Stderr.String()), len(c.Hubs[1].Stderr.String())}
	leader := c.Leader()
	other := 1 - slices.Index(c.Hubs, leader)
	heir, before := c.Hubs[other], logged[other]
	stopCleanly(t, leader)
	rig.Until(t, "the other hub has led", func() bool { return strings.Contains(heir.Stderr.String()[before:], "leader="+heir.Name) })
	awaitReadiness(t, heir, "no leader")
	heir.Kill()
	awaitReadiness(t, site, "no hub")
}

func TestAStopIsBoundedAndASecondSignalEndsIt(t *testing.T) {
	t.Parallel()
	needSignals(t)
	c := rig.NewCluster(t, rig.Layout{Hubs: 1, Stations: 2})
	for _, site := range c.Stations {
		mustLock(t, c.Dial(baton.Config{}, site), site.Name)
	}
	c.Hubs[0].Kill()
	patient, hurried := c.Stations[0], c.Stations[1]
	patient.Signal(syscall.SIGTERM)
	signals := 0
	rig.Until(t, "the second station has ended", func() bool {
		signals++
		hurried.Signal(syscall.SIGTERM)
		return !hurried.Running()
	})
	// If this test was held up, the station may have finished before it had many.
	if code := hurried.Wait(); code != -1 && signals > 100 {
		t.Errorf("after %d signals, the station exited by itself, with %d", signals, code)
	}
	if code := patient.Wait(); code != 0 || !strings.Contains(patient.Stderr.String(), "stopping before the hubs answered") {
		t.Errorf("with no hub, the station exited with %d", code)
	}
	rig.Restart(c.Hubs[0], patient, hurried) // so that the clients can close without waiting
}

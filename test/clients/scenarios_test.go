//go:build unix

package clients

import (
	"fmt"
	"io"
	"io/fs"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/baton/baton"
	"github.com/baton/baton/internal/link/wan"
	"github.com/baton/baton/test/rig"
)

// stage is a hub and two stations, with a robot for each language. A fault hits all of the robots at once.
type stage struct {
	*testing.T
	cluster *rig.Cluster
	admin   *baton.Client
	robots  []*robot
}

func TestEachLanguageKeepsThePromises(t *testing.T) {
	for name, scenario := range map[string]func(stage){
		"a station is killed":       stationKilled,
		"an uplink is cut":          uplinkCut,
		"a placed site is cut off":  placedSiteCutOff,
		"an answer is lost":         answerLost,
		"a key is revoked":          keyRevoked,
		"a process is paused":       processPaused,
		"a sender is killed unsent": senderKilled,
		"a backlog is stored again": backlogStoredAgain,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c := rig.NewCluster(t, rig.Layout{Hubs: 1, Stations: 2, Links: true})
			admin := c.Dial(baton.Config{}, c.Hubs...)
			scenario(stage{t, c, admin, newRobots(t, c, admin, "bot-")})
		})
	}
}

func (s stage) each(act func(*robot)) {
	for _, r := range s.robots {
		act(r)
	}
}

// lock returns a lock as the admin sees it, once that passes a test.
func (s stage) lock(name, what string, test func(baton.LockInfo) bool) (found baton.LockInfo) {
	s.Helper()
	rig.Until(s.T, name+" "+what, func() bool {
		locks, err := s.admin.Locks(rig.Context(s.T), name)
		found = baton.LockInfo{}
		if len(locks) > 0 && locks[0].Name == name {
			found = locks[0]
		}
		return err == nil && test(found)
	})
	return found
}

func heldAt(station string) func(baton.LockInfo) bool {
	return func(l baton.LockInfo) bool { return len(l.Holders) == 1 && l.Holders[0].Station == station }
}

func waiters(n int) func(baton.LockInfo) bool {
	return func(l baton.LockInfo) bool { return len(l.Waiters) == n }
}

// take has the admin wait for a lock.
func (s stage) take(name string) *baton.Hold {
	hold, err := s.admin.Lock(rig.Context(s.T), name)
	check(s.T, err)
	return hold
}

// expectMessages waits until a robot's group has as many messages as it should, and compares them.
func (s stage) expectMessages(r *robot, want ...string) {
	s.Helper()
	var got []string
	rig.Until(s.T, r.name+"'s messages are ordered", func() bool {
		got = nil
		for entry, err := range s.admin.Group(r.name).Entries(rig.Context(s.T), baton.From(1), baton.NoFollow()) {
			check(s.T, err)
			if entry.Kind == baton.KindMessage {
				got = append(got, string(entry.Data))
			}
		}
		return len(got) >= len(want)
	})
	if !slices.Equal(got, want) {
		s.Errorf("the group of %s has %.20q; want %.20q", r.name, got, want)
	}
}

// A holder keeps its hold, a waiter its place, and a reader its order.
func stationKilled(s stage) {
	doors := map[*robot]*baton.Hold{}
	s.each(func(r *robot) {
		doors[r] = s.take(r.name + "/door")
		r.start(20, "", rig.Addresses(s.cluster.Stations...)...)
		r.tell("lock @/lift", "lock @/door", "read @", "send @ one")
		r.hear("held @/lift")
		r.hear("entry @ one")
		s.lock(r.name+"/door", "has a waiter", waiters(1))
		go func() { _, _ = s.admin.Lock(s.Context(), r.name+"/door") }() // it never lets go, so the robot must come first
		s.lock(r.name+"/door", "has a later waiter", waiters(2))
	})
	s.cluster.Stations[0].Kill()
	s.each(func(r *robot) {
		r.tell("send @ two")
		holder := s.lock(r.name+"/lift", "has moved", heldAt("site2")).Holders[0]
		if fence := r.hear("held @/lift"); fence != fmt.Sprint(holder.Fence) {
			s.Errorf("%s was given the fence %s, and now has %d", r.name, fence, holder.Fence)
		}
		s.lock(r.name+"/door", "has its waiter back", func(l baton.LockInfo) bool {
			return slices.ContainsFunc(l.Waiters, func(p baton.LockParty) bool { return p.Station == "site2" && !p.Away })
		})
		check(s.T, doors[r].Release())
		r.hear("held @/door")
		r.tell("release @/lift")
		r.hear("released @/lift")
		s.take(r.name + "/lift")
		r.hear("entry @ two")
		if read := r.said("entry @"); !slices.Equal(read, []string{"one", "two"}) || r.said("lost") != nil {
			s.Errorf("%s printed:\n%s", r.name, r.output)
		}
	})
}

// A holder that can reach another station goes there. One that cannot is told before anybody else gets the lock.
func uplinkCut(s stage) {
	stranded := newRobots(s.T, s.cluster, s.admin, "stranded-")
	s.each(func(r *robot) {
		r.start(15, "", rig.Addresses(s.cluster.Stations...)...)
		r.tell("lock @/lift")
		r.hear("held @/lift")
	})
	for _, r := range stranded {
		r.start(4, "", s.cluster.Stations[0].Address)
		r.tell("lock @/lift")
		r.hear("held @/lift")
	}
	s.cluster.Links[0].Cut()
	for _, r := range stranded {
		r.tell("store @ one", "store @ two", "send @ three")
		rig.Until(s.T, r.name+" has stored two", func() bool { return slices.Equal(r.said("sent @"), []string{"0", "0"}) })
	}
	for _, r := range stranded {
		s.take(r.name + "/lift")
		r.tell("trusted @/lift")
		if r.hear("trusted @/lift") != "no" {
			s.Errorf("%s trusts a hold on a lock that another has", r.name)
		}
		r.hear("lost @/lift")
	}
	s.each(func(r *robot) {
		s.lock(r.name+"/lift", "has moved", heldAt("site2"))
		r.tell("release @/lift")
		r.hear("released @/lift")
	})
	s.cluster.Links[0].Mend()
	for _, r := range stranded {
		r.hear("sent @ 5")
		s.expectMessages(r, "one", "two", "three")
	}
}

// A wait follows its name to a site, where all goes on without the hubs, even through a restart.
func placedSiteCutOff(s stage) {
	gate := s.take("bot-gate")
	s.each(func(r *robot) {
		r.start(60, "", s.cluster.Stations[0].Address)
		r.tell("lock bot-gate")
	})
	s.lock("bot-gate", "has its waiters", waiters(len(s.robots)))
	placing := s.cluster.Start("baton", "place", "bot-", "--site", "site1")
	s.lock("bot-gate", "has sent its waiters away", waiters(0))
	check(s.T, gate.Release())
	if placing.Wait() != 0 {
		s.Fatal(placing.Stderr)
	}
	s.cluster.Links[0].Cut()
	for waiting := slices.Clone(s.robots); len(waiting) > 0; {
		next := -1
		rig.Until(s.T, "a robot has the gate", func() bool {
			next = slices.IndexFunc(waiting, func(r *robot) bool { return r.said("held bot-gate") != nil })
			return next >= 0
		})
		waiting[next].tell("release bot-gate")
		waiting[next].hear("released bot-gate")
		waiting = slices.Delete(waiting, next, next+1)
	}
	s.each(func(r *robot) {
		r.tell("lock @/lift", "read @")
		r.hear("held @/lift")
	})
	rig.Restart(s.cluster.Stations[0])
	s.each(func(r *robot) {
		r.tell("send @ one", "release @/lift")
		r.hear("entry @ one")
		r.hear("released @/lift")
	})
}

// A request that is sent again takes effect once.
func answerLost(s stage) {
	link, down := wan.New(0), new(wan.Way)
	s.Cleanup(link.Close)
	link.Ways = func(net.Addr, string) (*wan.Way, *wan.Way) { return new(wan.Way), down }
	address, err := link.Add(rig.FreeAddress(), s.cluster.Stations[0].Address)
	check(s.T, err)
	loseAnswers := func(act func(*robot)) {
		resume := down.Stall()
		s.each(act)
		link.Cut()
		resume()
		link.Mend()
	}
	s.each(func(r *robot) {
		r.start(60, "", address)
		r.tell("send @ one")
		r.hear("sent @ 3")
	})
	loseAnswers(func(r *robot) {
		r.tell("send @ two")
		s.expectMessages(r, "one", "two")
	})
	s.each(func(r *robot) {
		r.hear("sent @ 4")
		s.expectMessages(r, "one", "two")
	})
	fences := map[*robot]uint64{}
	loseAnswers(func(r *robot) {
		r.tell("lock @/lift")
		fences[r] = s.lock(r.name+"/lift", "is granted", heldAt("site1")).Holders[0].Fence
	})
	s.each(func(r *robot) {
		// A Go client may give back a lent hold that it never heard of, and take the next.
		if fence := r.hear("held @/lift"); fence != fmt.Sprint(fences[r]) && r.name != "bot-go" {
			s.Errorf("%s has the fence %s, and was first granted %d", r.name, fence, fences[r])
		}
		r.tell("release @/lift")
		r.hear("released @/lift")
		s.lock(r.name+"/lift", "is free", func(l baton.LockInfo) bool { return len(l.Holders)+len(l.Waiters) == 0 })
	})
}

// The holder is told, long before its trust would have run out, and later calls say why they fail.
func keyRevoked(s stage) {
	s.each(func(r *robot) {
		r.start(3600, "", rig.Addresses(s.cluster.Stations...)...)
		r.tell("lock @/lift")
		r.hear("held @/lift")
		if r.name == "bot-go" { // its key is its identity's own
			check(s.T, s.admin.Revoke(rig.Context(s.T), r.name))
		} else {
			check(s.T, s.admin.RevokeKey(rig.Context(s.T), r.name, r.keyID))
		}
	})
	s.each(func(r *robot) {
		r.hear("lost @/lift")
		r.tell("lock @/door", "read @")
		r.hear("failed lock unauthenticated")
		r.hear("failed read unauthenticated")
	})
}

// The first thing that a process does after a pause already finds that its hold is over.
func processPaused(s stage) {
	s.each(func(r *robot) {
		r.start(2, "", rig.Addresses(s.cluster.Stations...)...)
		r.tell("lock @/lift")
		r.hear("held @/lift")
		check(s.T, r.process.Signal(syscall.SIGSTOP))
	})
	s.each(func(r *robot) {
		s.take(r.name + "/lift")
		r.tell("trusted @/lift")
		check(s.T, r.process.Signal(syscall.SIGCONT))
		if r.hear("trusted @/lift") != "no" {
			s.Errorf("%s trusts a hold on a lock that another has", r.name)
		}
		r.hear("lost @/lift")
		r.tell("release @/lift")
		r.hear("failed release lost")
		if holder := s.lock(r.name+"/lift", "is held", heldAt("hub1")).Holders[0]; holder.Identity != "admin" {
			s.Errorf("the late release left %v", holder)
		}
	})
}

// With a state directory, the next process sends what this one could not: in order, once, and before its own.
func senderKilled(s stage) {
	long := strings.Repeat("x", 20_000)
	s.each(func(r *robot) {
		r.start(15, filepath.Join(s.cluster.Home, r.name), s.cluster.Stations[0].Address)
		r.tell("send @ one")
		r.hear("sent @ 3")
	})
	s.cluster.Stations[0].Kill()
	s.each(func(r *robot) {
		state := filepath.Join(s.cluster.Home, r.name)
		r.tell("send @ two", "send @ "+long)
		rig.Until(s.T, r.name+" has written the last message down", func() bool { return largest(state) > int64(len(long)) })
		r.kill()
		r.start(15, state, s.cluster.Stations[1].Address)
		r.tell("send @ four")
		r.hear("sent @ 6")
		s.expectMessages(r, "one", "two", long, "four")
	})
}

// The next process offers what the last has stored once more. That takes no more of the spool.
func backlogStoredAgain(s stage) {
	long := strings.Repeat("x", 20_000)
	key := s.cluster.Run("key", "create", "--allow", "metrics:*")
	spooled := func() int { return metric(s.T, s.cluster.Stations[0], key, "baton_spool_bytes") }
	rig.Until(s.T, "the station knows the key", func() bool { return spooled() == 0 })
	s.cluster.Links[0].Cut()
	for _, text := range []string{long, "two", "three"} {
		s.each(func(r *robot) {
			r.start(15, filepath.Join(s.cluster.Home, r.name), s.cluster.Stations[0].Address)
			r.tell("store @ " + text)
			r.hear("sent @ 0")
			r.kill()
		})
	}
	if each := spooled() / len(s.robots); each < len(long) || each > 3*len(long)/2 {
		s.Errorf("each robot's messages take %d bytes of the spool; want a little over %d", each, len(long))
	}
	s.cluster.Links[0].Mend()
	s.each(func(r *robot) { s.expectMessages(r, long, "two", "three") })
}

// metric returns one of a station's figures, or -1 if it does not show that to the key.
func metric(t *testing.T, station *rig.Process, key, name string) int {
	request, err := http.NewRequestWithContext(rig.Context(t), http.MethodGet, "http://"+station.Address+"/metrics", nil)
	check(t, err)
	request.Header.Set("Authorization", "Bearer "+key)
	answer, err := http.DefaultClient.Do(request)
	check(t, err)
	page, err := io.ReadAll(answer.Body)
	check(t, err, answer.Body.Close())
	value := -1.0
	for line := range strings.Lines(string(page)) {
		_, _ = fmt.Sscanf(line, name+" %g", &value) // the other lines leave it as it is
	}
	return int(value)
}

// largest returns the size of the largest file in a directory.
func largest(dir string) (size int64) {
	_ = fs.WalkDir(os.DirFS(dir), ".", func(_ string, entry fs.DirEntry, err error) error { // the caller looks again
		if err != nil {
			return err
		}
		info, err := entry.Info()
		if err == nil && !info.IsDir() {
			size = max(size, info.Size())
		}
		return nil
	})
	return size
}

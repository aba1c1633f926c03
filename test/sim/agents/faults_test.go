package agents

import (
	"time"

	"github.com/baton/baton/internal/base/kv"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/rules/agent"
	"github.com/baton/baton/internal/rules/agent/hubside"
	"github.com/baton/baton/internal/rules/blob"
	"github.com/baton/baton/internal/rules/identity"
	"github.com/baton/baton/test/sim/seeded"
)

func (w *world) startFaults() {
	w.Spawn(w.stormy, w.breakThings)
	if w.OneIn(2) {
		w.Spawn(w.stormy, w.setClock)
	}
	w.Spawn(seeded.Always, func() {
		w.Sleep(2*time.Second + w.UpTo(calm/2))
		s := seeded.Pick(w, w.sites...)
		switch w.plot {
		case handOver:
			w.remove(s)
		case restore:
			w.loseHubs()
		case deadDisk:
			w.Took("disk died")
			w.orphan(s)
			s.disk = new(kv.Memory)
			w.crash(s)
		case revocation:
			w.Took("site revoked at once")
			w.orphan(s)
			w.revoke(s)
		}
	})
}

func (w *world) breakThings() {
	for {
		w.Idle(3 * time.Second)
		s := seeded.Pick(w, w.sites...)
		switch dice := w.IntN(10); {
		case dice < 2:
			s.cutUntil = w.Now + w.UpTo(5*time.Second)
			w.Say("%s is cut off until %v", s.name, s.cutUntil)
		case dice < 4:
			w.crash(s)
		case dice < 5:
			w.downUntil = max(w.downUntil, w.Now+w.UpTo(2*time.Second))
			w.Say("the hubs are down until %v", w.downUntil)
		case dice < 8:
			w.sweepBlobs()
		case s.process != nil && len(s.workers) > 0:
			w.loseWorker(seeded.Pick(w, s.workers...))
		}
	}
}

// crash stops a station, and its workers' attempts with it. A dock syncs every transaction, so its disk stays as it is.
func (w *world) crash(s *site) {
	w.Say("%s crashes", s.name)
	s.process = nil
	w.After(w.UpTo(seeded.Pick(w, time.Second, 2*period)), func() { w.boot(s) })
}

// sweepBlobs removes every blob that is not pinned, as if a long time had passed.
func (w *world) sweepBlobs() {
	future := w.clock() + 2*int64(agent.Retention)
	blob.Sweep(w.hubs, future)
	for _, s := range w.sites {
		blob.Sweep(s.disk, future)
	}
}

// setClock keeps setting one site's clock, and leaves it right.
func (w *world) setClock() {
	s := seeded.Pick(w, w.sites...)
	w.After(calm-w.Now, func() { s.skew = 0 })
	for {
		w.Idle(8 * time.Second)
		if len(w.schedules) > 0 && !w.clockSet {
			s = w.home(w.schedules[0].Id)
			w.After(calm-w.Now, func() { s.skew = 0 })
		}
		w.clockSet = true
		past := -4*time.Hour - w.Now - w.UpTo(period) // as at the start of a machine with no battery for its clock
		s.skew = seeded.Pick(w, 0, w.UpTo(90*time.Second), -w.UpTo(15*time.Second), past, past)
		w.Say("the clock of %s is %v ahead", s.name, s.skew)
	}
}

// remove has a site hand over to an heir, as role/hub/handover.go does, and then revokes it.
func (w *world) remove(s *site) {
	heir := s
	for heir == s {
		heir = seeded.Pick(w, w.sites...)
	}
	w.Say("%s is to hand over to %s", s.name, heir.name)
	w.upset = true
	for handed := false; !handed; w.Idle(500 * time.Millisecond) {
		if w.linked(s) {
			w.commit(s, func(now int64) { handed = s.dock.HandOver(s.disk, now, heir.name) })
		}
	}
	for hubside.AwaitedHeir(w.hubs, s.name) != "" {
		w.Idle(500 * time.Millisecond)
	}
	w.Took("site handed over")
	w.revoke(s)
}

func (w *world) revoke(s *site) {
	s.process = nil
	s.gone = true
	revoked := identity.Find(w.hubs, s.name)
	revoked.Revoked = true
	identity.Change(w.hubs, revoked)
	for _, other := range w.sites {
		w.collect(other)
	}
	// This is the leader's chore. It is due again if a command of that site lands late.
	for until := w.Now + 4*stall; w.Now < until; {
		w.Idle(2 * time.Second)
		for _, name := range hubside.Removed(w.hubs) {
			w.Say("the hubs give up %s", name)
			seeded.Must(w.apply(&proto.AgentCommand{Site: name, Abandon: true}))
		}
	}
}

// loseHubs takes a backup, and later restores it.
func (w *world) loseHubs() {
	w.Say("backup")
	backup := w.hubs.Clone()
	w.Idle(seeded.Pick(w, 300*time.Millisecond, 5*time.Second))
	w.Took("hubs restored")
	w.upset = true
	w.era++
	w.downUntil = w.Now + 2*stall // so nothing that the lost hubs said is still on its way
	w.hubs = backup
	hubside.Restore(w.hubs, w.clock())
	for _, s := range w.sites {
		w.collect(s)
	}
}

package sim

import (
	"bytes"
	"errors"
	"fmt"
	"time"

	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/kv"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/rules/lock/hubside"
	"github.com/baton/baton/internal/rules/ruleset"
)

// hub is all the hubs: one log, the state that it gives, and a leader.
type hub struct {
	*world
	state     *kv.Memory
	stamp     int64
	leader    *machine
	follower  *machine // the next leader
	terms     int
	inbox     []proposal
	downUntil time.Duration // there is no majority before this
	lastLate  time.Duration // when the last proposal that has been held up arrives
	entries   int
	heard     map[uint64]time.Duration // by run, its latest renewal that asked to rest
}

// proposal is one command. Done, if set, has the result of each commit.
type proposal struct {
	command []byte
	force   *proto.LockForce
	limit   *proto.LockLimit
	done    func(result any)
}

func newHub(w *world) *hub {
	h := &hub{world: w, state: new(kv.Memory), heard: map[uint64]time.Duration{}}
	must(ruleset.Raise(h.state, ruleset.Latest))
	h.follow()
	h.elect()
	return h
}

// elect starts a term.
func (h *hub) elect() {
	if h.leader != nil {
		h.leader.dead = true
	}
	h.leader = h.follower
	h.follow()
}

// follow starts the hub that will lead the next term.
func (h *hub) follow() {
	h.terms++
	h.follower = h.boot(fmt.Sprint("leader", h.terms))
	h.watch(h.follower, h.state)
}

// watch runs a hub's timers on its view of the state.
func (h *hub) watch(m *machine, view kv.Reader) {
	var (
		watch hubside.Watch
		look  func()
	)
	look = func() {
		if m != h.follower {
			h.propose(proposals(watch.Look(view, m.read().Awake))...)
			h.propose(proposals(hubside.RestEndings(view, h.isSilent))...)
		} else if h.now >= h.downUntil {
			watch.Look(view, m.read().Awake)
		}
		m.later(h.look, look)
	}
	m.later(h.look, look)
}

func proposals(commands []*proto.LockCommand) []proposal {
	all := make([]proposal, len(commands))
	for i, c := range commands {
		all[i].command = encode(c)
	}
	return all
}

// propose sends commands towards the log. They arrive together, as often and as late as the weather has it.
func (h *hub) propose(all ...proposal) {
	if len(all) == 0 {
		return
	}
	for _, delay := range h.fates() {
		if delay > h.wan {
			h.lastLate = max(h.lastLate, h.now+delay)
		}
		h.after(delay, func() {
			if len(h.inbox) == 0 {
				h.after(h.between(0, h.wan/4), h.commit)
			}
			h.inbox = append(h.inbox, all...)
		})
	}
}

// time returns the stamp that an entry would get.
func (h *hub) time() int64 { return max(h.stamp, epoch+int64(h.now+h.leader.offset)) }

// commit makes one entry of all that has arrived.
func (h *hub) commit() {
	if h.now < h.downUntil {
		h.after(h.downUntil-h.now, h.commit)
		return
	}
	inbox := h.inbox
	h.inbox, h.stamp = nil, h.time()
	if h.entries++; len(inbox) > 1 {
		h.cover("entry of several commands")
	}
	entry := hubside.Begin(txn{h.state, &h.model.unseen}, h.stamp)
	for _, p := range inbox {
		if result := h.apply(entry, p); p.done != nil {
			p.done(result)
		}
	}
	fed, _ := entry.End()
	h.model.fed(fed)
	for _, s := range h.stations {
		s.uplink.pump()
	}
}

// txn notes changes to the records that the model reads, which most commands leave alone.
type txn struct {
	*kv.Memory
	changed *bool
}

func (t txn) Set(key kv.Key, value []byte) {
	if table := string(key[:len("lock/f")]); table != "lock/f" && table != "lock/r" && !bytes.Equal(t.Get(key), value) {
		*t.changed = true
	}
	t.Memory.Set(key, value)
}

func (t txn) Delete(key kv.Key) {
	if !bytes.HasPrefix(key, []byte("lock/f")) && t.Get(key) != nil {
		*t.changed = true
	}
	t.Memory.Delete(key)
}

func (h *hub) apply(entry *hubside.Entry, p proposal) any {
	switch {
	case p.force != nil:
		h.noteMessage("log", "force", encode(p.force), p.force)
		err := entry.Force(proto.Clone(p.force), "admin")
		h.model.forced(p.force, err)
		return err
	case p.limit != nil:
		h.noteMessage("log", "limit", encode(p.limit), p.limit)
		must(entry.SetLimit(proto.Clone(p.limit)))
		h.model.limited(p.limit)
		return nil
	}
	c := decode[proto.LockCommand](p.command)
	h.noteMessage("log", "commits", p.command, c)
	applied := h.model.applying(c)
	result, err := entry.Apply(c)
	must(err)
	applied()
	return result
}

// call proposes a command for a process, again and again until that has heard a result.
func (h *hub) call(m *machine, p proposal, done func(result any)) {
	answered := false
	p.done = func(result any) {
		m.later(h.wan, func() {
			if !answered {
				answered = true
				done(result)
			}
		})
	}
	var try func()
	try = func() {
		if !answered {
			h.propose(p)
			m.later(2*time.Second, try)
		}
	}
	try()
}

// force has an admin end a hold, and persist while its station is asked to hand it over.
func (w *world) force(admin *machine, name string, fence uint64, done func(error)) {
	w.hub.call(admin, proposal{force: &proto.LockForce{Name: name, Fence: fence, Why: "stuck"}}, func(result any) {
		if err, _ := result.(error); errors.Is(err, fault.Unavailable) {
			admin.later(100*time.Millisecond, func() { w.force(admin, name, fence, done) })
		} else {
			done(err)
		}
	})
}

// uplink is a station's link to one hub.
type uplink struct {
	pipe
	station    *station
	view       kv.Reader // that hub's state, which may lag
	run, after uint64    // run is 0 while it follows none
	mute       bool      // proposals go missing
	skip       bool      // the next batch goes missing
}

// pump sends the batches that the hub has for the run.
func (u *uplink) pump() {
	for u.run != 0 && !u.cut {
		run := u.run
		batch, live := hubside.Batch(u.view, run, u.after)
		switch {
		case !live:
			u.run = 0
			u.send(func() { u.station.ended(u, run) })
			return
		case batch == nil:
			return
		case u.skip:
			u.skip = false
		default:
			u.send(func() { u.station.feed(u, batch) })
		}
		u.after++
	}
}

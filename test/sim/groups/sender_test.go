package groups

// This file models a client around its outbox, after session/outbox.

import (
	"fmt"
	"slices"
	"time"

	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/rules/group"
	"github.com/baton/baton/internal/rules/group/clientside"
	"github.com/baton/baton/internal/rules/group/stationside"
	"github.com/baton/baton/test/sim/seeded"
)

var topics = []string{"arm/left", "arm/right", "door"}

// sender is a machine, on which one process after another sends messages.
type sender struct {
	name, who string
	// A sender with a home has no state directory. It stays at that station, and asks it to store every message.
	home *station
	// notes are its file, of which the first few are synced. Unsynced are the messages in the rest.
	notes    []*proto.GroupSend
	synced   int
	unsynced []*message
	handed   []*message

	// The rest ends with the process.
	outbox *clientside.Outbox[*waiter]
	line   *line
	paused bool
}

// waiter waits for the answers to one sending of a message.
type waiter struct {
	*message
	finished bool
}

// line is a client's link to a station.
type line struct {
	*link
	station *station
	sender  *sender
	outbox  *clientside.Outbox[*waiter]
}

func (w *world) startSenders() {
	w.startSender(&sender{name: "ann", who: "ann"})
	w.startSender(&sender{name: "bob", who: "bob"})
	w.startSender(&sender{name: "cy", who: "cy", home: seeded.Pick(w, w.stations...)})
}

func (w *world) startSender(s *sender) {
	w.senders = append(w.senders, s)
	w.launchProcess(s)
	pace := seeded.Pick(w, time.Second, 2*time.Second)
	w.Spawn(seeded.Always, func() {
		for ; ; w.Idle(pace) {
			if w.stormy() {
				w.upset(s)
				w.write(s)
			}
			if s.line == nil || s.line.broken {
				w.connect(s)
			} else {
				w.look(s)
				w.pump(s)
			}
		}
	})
}

// launchProcess starts one with what the last has left in the file.
func (w *world) launchProcess(s *sender) {
	s.outbox = &clientside.Outbox[*waiter]{
		NewOrigin: func(ref group.Ref) *proto.GroupOrigin {
			return &proto.GroupOrigin{Group: ref.Name, Sender: s.who, Birth: w.clock(), Nonce: uint64(w.Uint32())}
		},
		Stored: w.heardStored,
		Finish: w.heardOutcome,
	}
	s.line = nil
	s.paused = false
	if s.home != nil {
		return
	}
	for _, note := range s.notes {
		seeded.Must(s.outbox.Load(note))
	}
	if s.outbox.Len() > 0 {
		w.Took("messages inherited")
	}
	s.outbox.Note = func(note *proto.GroupSend) { s.notes = append(s.notes, note) }
}

// upset may do something to a sender.
func (w *world) upset(s *sender) {
	switch dice := w.IntN(24); {
	case dice < 3:
		w.hangUp(s)
	case dice < 5:
		w.hangUp(s)
		w.crashSender(s)
	case dice < 6 && s.home == nil: // the file is written afresh
		s.notes = slices.Collect(s.outbox.Notes())
		s.sync()
	}
}

// hangUp ends a sender's link. What is on its way may still arrive.
func (w *world) hangUp(s *sender) {
	if s.line != nil {
		s.line.end(w.Now + seeded.Pick(w, 0, stall))
	}
}

// crashSender cuts the power. Sometimes the disk is then copied to one more machine.
func (w *world) crashSender(s *sender) {
	kept := s.synced + w.IntN(len(s.notes)-s.synced+1)
	w.Say("%s crashes, and loses %d notes", s.name, len(s.notes)-kept)
	s.notes = s.notes[:kept]
	s.synced = kept
	s.unsynced = nil
	w.launchProcess(s)
	if s.outbox.Len() > 0 && len(w.senders) == len(users) && w.OneIn(3) {
		w.Took("state directory copied")
		w.startSender(&sender{name: s.name + "2", who: s.who, notes: slices.Clone(s.notes), synced: kept})
	}
}

func (w *world) connect(s *sender) {
	st := s.home
	if st == nil {
		st = seeded.Pick(w, w.stations...)
	}
	if w.Now < st.downUntil {
		return
	}
	w.Say("%s links to %s", s.name, st.name)
	s.line = &line{link: new(link), station: st, sender: s, outbox: s.outbox}
	s.outbox.Relink()
	w.look(s)
	w.pump(s)
}

// look has a sender ask its station about the spool. Whether a route is stuck changes only the cost, so chance decides.
func (w *world) look(s *sender) {
	routes := s.outbox.Spooled()
	for _, route := range routes {
		route.Spell = s.line.station.spool.Spell(stationside.RouteID{Sender: s.who, Ref: group.RefOf(route)})
		route.Stuck = w.stormy() && w.OneIn(2)
	}
	s.outbox.Learn(routes)
	if s.outbox.Resting() {
		w.Took("queue rested")
	}
}

// write hands in a few messages, or one again under its key.
func (w *world) write(s *sender) {
	name := seeded.Pick(w, names...)
	for range 1 + w.IntN(3) {
		m := w.compose(s, name)
		w.Say("%s hands in %s for %s: store %v, key %v, expect %v, %v", s.name, m.text, name, m.Store, m.Key != "", m.Expect != nil, m.Label)
		w.messages[m.text] = m
		w.all = append(w.all, m)
		s.handed = append(s.handed, m)
		s.unsynced = append(s.unsynced, m)
		s.outbox.Add(w.clock(), group.Ref{Name: name}, m.Message, &waiter{message: m})
	}
	if old := seeded.Pick(w, s.handed...); old.Key != "" {
		w.Took("key used again")
		old.retried = true
		s.outbox.Add(w.clock(), group.Ref{Name: old.group}, old.Message, &waiter{message: old})
	}
	w.After(w.UpTo(10*time.Millisecond), func() { w.pump(s) })
}

// compose returns a message that is unlike any other.
func (w *world) compose(s *sender, name string) *message {
	m := &message{text: fmt.Sprint(s.name, "-", len(s.handed)), group: name, sender: s, process: s.outbox, index: len(s.handed), written: w.Now}
	m.Data = []byte(m.text)
	m.Store = s.home != nil || w.OneIn(3)
	kind := w.IntN(12)
	if kind < 6 {
		m.Label = &proto.GroupLabel{Topic: seeded.Pick(w, topics...), Retain: kind < 3}
		if w.OneIn(2) {
			m.Label.Life = int64(w.UpTo(seeded.Pick(w, time.Second, 8*time.Second)))
		}
	}
	current := w.latest[name]
	switch {
	case kind == 0 && w.OneIn(2): // it clears its topic
		m.Label.Properties = m.Data
		m.Data = nil
	case kind == 1:
		m.Expect = new(current.retained(m.Label.Topic, current.last(), w.clock()))
	case kind == 6 && w.OneIn(2):
		m.Expect = new(current.last())
	case kind == 7 && name != passing:
		m.Key = m.text
	}
	return m
}

func (s *sender) sync() {
	s.synced = len(s.notes)
	for _, m := range s.unsynced {
		m.kept = s.home == nil
	}
	s.unsynced = nil
}

// pump sends what the outbox has. The file is synced before a batch leaves, and whenever it has a new message.
func (w *world) pump(s *sender) {
	if len(s.unsynced) > 0 {
		s.sync()
	}
	k := s.line
	if k == nil || k.broken || s.paused {
		return
	}
	for send := s.outbox.Next(); send != nil; send = s.outbox.Next() {
		s.sync()
		life := k.station.life
		w.transmit(k.link, &k.up, func() {
			if k.station.life == life {
				if w.Tracing() {
					w.Say("%s, from %s: %s", k.station.name, s.name, describe(send))
				}
				w.accept(k, send)
			}
		})
	}
}

// answer sends a station's answer down a client's link.
func (w *world) answer(k *line, sent *proto.GroupSent) {
	s := k.sender
	w.transmit(k.link, &k.down, func() {
		if s.outbox != k.outbox {
			return
		}
		w.Say("%s hears %v", s.name, sent)
		if sent.Unstored != nil {
			s.noteFullSpool()
		}
		rewound := s.outbox.Answer(sent)
		if sent.Unstored != nil { // nobody is told that a message is taken back until the file says so
			s.sync()
		}
		if rewound && !s.paused {
			s.paused = true
			w.After(w.UpTo(300*time.Millisecond), func() {
				s.paused = false
				w.pump(s)
			})
		}
		w.pump(s)
	})
}

// noteFullSpool is for a spool's refusal. What the process cannot take back then goes straight to the log.
func (s *sender) noteFullSpool() {
	for _, m := range s.handed {
		m.bypassed = m.bypassed || (m.process == s.outbox && m.ordered == 0)
	}
}

// describe is for the trace.
func describe(send *proto.GroupSend) string {
	head := proto.Clone(send)
	head.Origin, head.Packed, head.Labels, head.Later, head.Written, head.Routed = nil, nil, nil, nil, 0, false
	return fmt.Sprintf("%s/%d %v %v", send.Origin.Group, send.Origin.Nonce, texts(group.InSend(send)), head)
}

// texts returns those of some messages. One that clears a topic has its text in its properties.
func texts(messages group.Messages) (list []string) {
	for data, rest, ok := group.Unpack(messages.Packed); ok; data, rest, ok = group.Unpack(rest) {
		if len(data) == 0 {
			data = messages.Label(uint64(len(list))).GetProperties()
		}
		list = append(list, string(data))
	}
	return list
}

package groups

// This file keeps the truth that the checks compare with: what senders handed in, and what the logs wrote.
// It names the tables by itself, and not by the rules.

import (
	"bytes"
	"encoding/binary"
	"slices"
	"time"

	"github.com/baton/baton/internal/base/kv"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/rules/group"
	"github.com/baton/baton/internal/rules/group/clientside"
	"github.com/baton/baton/test/sim/seeded"
)

var (
	recordTable = kv.Table("group/g").Text("")
	blockTable  = kv.Table("group/e")
)

func recordOf(r kv.Reader, name string) *proto.GroupRecord {
	return kv.Load[proto.GroupRecord](r, recordTable.Text(name))
}

type ledger struct {
	all      []*message
	messages map[string]*message // by text
	// lives has every incarnation. The others have the newest for each id, and for each name.
	lives  map[uint64]*life
	byID   map[uint64]*life
	latest map[string]*life
	// deleted is when each group last was.
	deleted map[string]time.Duration
	// restored is when the hubs were, or 0.
	restored time.Duration
	// These say that a log has been full, and that a station has lost its disk.
	wasFull, spoolLost bool
}

func newLedger() ledger {
	return ledger{
		messages: map[string]*message{}, lives: map[uint64]*life{}, byID: map[uint64]*life{},
		latest: map[string]*life{}, deleted: map[string]time.Duration{},
	}
}

// message is one that a sender has handed in, and what has become of it.
type message struct {
	clientside.Message
	text, group string
	sender      *sender
	process     *clientside.Outbox[*waiter]
	index       int // among its sender's
	written     time.Duration
	// retried says that it has been handed in again, under its key.
	retried bool

	// It is kept once its note is synced, and stored once a station has said so. It may have bypassed a spool that was full.
	kept, stored, bypassed bool
	// ordered is when it became an entry, or 0. It has more than one number only after a restore.
	ordered time.Duration
	numbers []uint64
	// refused is when its sender heard that it would never be ordered, or 0. Doubted is an error that leaves that open.
	refused time.Duration
	doubted bool
	// returned has the times at which it came back to the inbox.
	returned []time.Duration
	// undone says that a restore has lost some of that.
	undone bool
}

// deadline returns when a message expires, or 0.
func (m *message) deadline() int64 {
	if m.Label.GetLife() == 0 {
		return 0
	}
	return origin + int64(m.written) + m.Label.Life
}

// life is one incarnation of a group.
type life struct {
	name        string
	incarnation uint64
	retention   *proto.GroupRetention
	// follows is when the last group of that name was deleted, or 0.
	follows time.Duration
	// restored is when it began, if a restore began it.
	restored time.Duration
	entries  []entry
	// first is the oldest that is not trimmed, and copied is the newest that the hubs have had.
	first, copied uint64
	ended         bool
}

type entry struct {
	kind    proto.GroupBlock_Kind
	sender  string
	message *message // nil for a join or a departure
	time    int64
	expires int64
}

func (l *life) last() uint64 { return uint64(len(l.entries)) }

func (l *life) at(seq uint64) entry { return l.entries[seq-1] }

// member reports whether an identity belonged to the group at an entry. It does at its own join and departure.
func (l *life) member(who string, seq uint64) bool {
	for n := seq; n > 0; n-- {
		if e := l.at(n); e.message == nil && e.sender == who {
			return e.kind == proto.GroupBlock_JOINED || n == seq
		}
	}
	return false
}

// shows reports whether an identity may read an entry.
func (l *life) shows(who string, seq uint64) bool { return l.name != passing || l.member(who, seq) }

// retained returns the entry that is retained for a topic once the group has reached last, or 0.
func (l *life) retained(topic string, last uint64, now int64) uint64 {
	for seq := last; seq > 0; seq-- {
		e := l.at(seq)
		if e.message == nil || !e.message.Label.GetRetain() || e.message.Label.Topic != topic {
			continue
		}
		if len(e.message.Data) == 0 || (e.expires != 0 && e.expires <= now) {
			return 0
		}
		return seq
	}
	return 0
}

// witness is a transaction that notes the blocks and the groups' records that are written.
type witness struct {
	*kv.Memory
	blocks  []written
	records []string // the groups' names
}

type written struct {
	id    uint64
	block []byte
}

func (t *witness) Set(key kv.Key, value []byte) {
	t.Memory.Set(key, value)
	if rest, ok := bytes.CutPrefix(key, blockTable); ok {
		t.blocks = append(t.blocks, written{binary.BigEndian.Uint64(rest), t.Get(key)})
	}
	if rest, ok := bytes.CutPrefix(key, recordTable); ok {
		if name := string(rest[:len(rest)-1]); !slices.Contains(t.records, name) {
			t.records = append(t.records, name)
		}
	}
}

// review takes in what a command has written. Unless it has appended, any blocks are copies.
func (w *world) review(l *log, tx *witness, appended bool) {
	if !appended {
		tx.blocks = nil
	}
	for _, its := range tx.blocks {
		b := new(proto.GroupBlock)
		seeded.Must(proto.Unmarshal(its.block, b))
		if b.Kind == proto.GroupBlock_REFUSED {
			w.noteReturned(b)
			continue
		}
		if w.byID[its.id] == nil {
			w.beginLife(tx.records[0], recordOf(l.state, tx.records[0]))
		}
		w.noteBlock(w.byID[its.id], b)
	}
	for _, name := range tx.records {
		if g := recordOf(l.state, name); g != nil {
			w.checkTrimmed(l, w.lives[g.Incarnation], g)
		}
	}
}

func (w *world) beginLife(name string, g *proto.GroupRecord) *life {
	if w.lives[g.Incarnation] != nil {
		w.Fail("history", "the incarnation %d is given twice", g.Incarnation)
	}
	l := &life{name: name, incarnation: g.Incarnation, retention: g.Retention, follows: w.deleted[name], first: g.First}
	w.lives[g.Incarnation] = l
	w.byID[g.Id] = l
	w.latest[name] = l
	return l
}

func (w *world) noteBlock(l *life, b *proto.GroupBlock) {
	if b.First != l.last()+1 {
		w.Fail("history", "%s has %d entries, and the next is numbered %d", l.name, l.last(), b.First)
	}
	for i, text := range texts(group.InBlock(b)) {
		e := entry{kind: b.Kind, sender: b.Sender, time: b.Time, expires: group.InBlock(b).Label(uint64(i)).GetExpires()}
		if b.Kind == proto.GroupBlock_MESSAGE {
			e.message = w.messages[text]
			w.checkOrdered(l, e)
		}
		l.entries = append(l.entries, e)
	}
}

func (w *world) noteReturned(b *proto.GroupBlock) {
	for _, text := range texts(group.InBlock(b)) {
		w.Took("message came back to an inbox")
		w.Say("%s comes back: %s", text, b.Reason)
		m := w.messages[text]
		m.returned = append(m.returned, w.Now)
		w.checkRefusal(m, b.Reason)
		w.checkFate(m)
	}
}

// rollBack forgets what the hubs did after a backup, and begins the lives that their groups now have.
func (w *world) rollBack(taken time.Duration, backup kv.Reader, deleted map[string]time.Duration) {
	w.restored = w.Now
	for _, name := range names {
		if w.decider(name) != w.hubs {
			continue
		}
		w.latest[name].ended = true
		w.deleted[name] = deleted[name]
		if old := recordOf(backup, name); old != nil {
			before := w.lives[old.Incarnation]
			l := w.beginLife(name, recordOf(w.hubs.state, name))
			l.restored = w.Now
			l.entries = slices.Clone(before.entries[:old.Last])
		}
	}
	for _, r := range w.readers {
		if r.mark != nil && w.decider(r.group) == w.hubs {
			r.mark.made = false
		}
	}
	later := func(at time.Duration) bool { return at > taken }
	for _, m := range w.all {
		if slices.ContainsFunc(m.returned, later) {
			m.undone = true
			m.returned = slices.DeleteFunc(m.returned, later)
		}
		if w.decider(m.group) != w.hubs {
			continue
		}
		if later(m.ordered) {
			m.undone = true
			m.ordered = 0
		}
		if later(m.refused) {
			m.undone = true
			m.refused = 0
		}
	}
}

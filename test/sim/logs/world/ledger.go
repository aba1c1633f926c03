package main

import (
	"encoding/binary"
	"strconv"
	"strings"
	"time"

	"github.com/baton/baton/internal/base/kv"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/log/replica"
)

var (
	headKey    = kv.Table("sim/h")
	placeTable = kv.Table("sim/p")
)

const (
	// sweepID is the command of the ledger's chore, which is due once so many writes have come since the last.
	sweepID    = 0
	sweepEvery = 16
)

// ledger is the one service of the simulated log. It gives each write the next place, and a repeat the place that it had.
type ledger struct {
	*running
	// uncommitted has the head after each command of the open transaction. A sole member may yet lose those.
	uncommitted []head
}

// head sums up all that a ledger has applied.
type head struct {
	commands uint64 // including repeats
	command  uint64 // the id of the last of them
	stamp    uint64 // and its time
	digest   uint64 // of them all

	places uint64
	last   uint64 // the id of the write in the last place
	swept  uint64 // how many places there were at the last sweep
}

func (h *head) fields() [7]*uint64 {
	return [...]*uint64{&h.commands, &h.command, &h.stamp, &h.digest, &h.places, &h.last, &h.swept}
}

func loadHead(r kv.Reader) (h head) {
	if record := r.Get(headKey); record != nil {
		for i, field := range h.fields() {
			*field = binary.BigEndian.Uint64(record[8*i:])
		}
	}
	return h
}

func (h head) save(tx kv.Txn) {
	record := make([]byte, 0, 64)
	for _, field := range h.fields() {
		record = binary.BigEndian.AppendUint64(record, *field)
	}
	tx.Set(headKey, record)
}

func (h head) sweepIsDue() bool { return h.places >= h.swept+sweepEvery }

func placeOf(r kv.Reader, id uint64) uint64 { return kv.Number(r, placeTable.Number(id)) }

// command encodes a write in the fields of an announcement. after, unless 0, is a write that must have come before it.
func command(id, after uint64, padding int) *proto.Command {
	return &proto.Command{Body: &proto.Command_Announce{Announce: &proto.Node{
		Name:    strconv.FormatUint(id, 10),
		Site:    strconv.FormatUint(after, 10),
		Version: strings.Repeat("x", padding),
	}}}
}

func (l *ledger) Apply(entry *replica.Entry, c *proto.Command) (result any, err error) {
	w := l.node.w
	id, _ := strconv.ParseUint(c.GetAnnounce().Name, 10, 64)
	after, _ := strconv.ParseUint(c.GetAnnounce().Site, 10, 64)
	h := loadHead(entry.Tx)
	stamp := uint64(entry.Stamp)
	if h.commands > 0 && entry.Stamp < int64(h.stamp) {
		w.fail("time", "at %s, the log's time went back by %v", l.node.Name, time.Duration(h.stamp-stamp))
	}
	const prime = 0x100000001b3
	h.commands++
	h.command = id
	h.stamp = stamp
	h.digest = ((h.digest^id)*prime ^ stamp) * prime

	place := placeOf(entry.Tx, id)
	switch {
	case id == sweepID:
		h.swept = h.places
	case place == 0:
		if after != 0 && placeOf(entry.Tx, after) == 0 {
			w.fail("order", "%s applied write %d before write %d, which was submitted first", l.node.Name, id, after)
		}
		h.places++
		h.last = id
		place = h.places
		kv.SetNumber(entry.Tx, placeTable.Number(id), place)
	}
	h.save(entry.Tx)
	l.uncommitted = append(l.uncommitted, h)
	return place, nil
}

func (l *ledger) Committed() {
	for _, h := range l.uncommitted {
		l.node.w.checkCommand(l.node, h)
	}
	l.uncommitted = nil
}

func (l *ledger) Restored() {
	if len(l.status.Members) > 0 {
		l.node.w.took("snapshots that replaced a state")
	}
}

func (l *ledger) Chores() []replica.Chore {
	sweep := l.ProposeWhenDue(time.Second, func(state kv.Reader) *proto.Command {
		if !loadHead(state).sweepIsDue() {
			return nil
		}
		return command(sweepID, 0, 0)
	})
	return []replica.Chore{sweep}
}

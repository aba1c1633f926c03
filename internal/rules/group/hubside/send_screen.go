package hubside

// The messages of a batch need not share one fate: one may have expired, have a topic that its sender has no right to,
// or be a retained topic too many.
// This file divides a batch into runs that do.

import (
	"time"

	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/rules/group"
	"github.com/baton/baton/internal/rules/ruleset"
)

// run is neighbouring messages of a batch, with what speaks against all of them, if anything does.
type run struct {
	group.Messages
	count     uint64
	keys      []string // none, or one for each message
	objection error
}

// errExpired names no time, so that neighbours share one outcome.
var errExpired = fault.Expired.Errorf("the message expired before it could be ordered; if it is still wanted, send it again")

// nextRun takes the first run from the messages that are left of a batch. It has at most count.
func (w *Writer) nextRun(g destination, send *proto.GroupSend, left group.Messages, count uint64) (r run, rest group.Messages) {
	if len(left.Labels) == 0 {
		r = run{Messages: left, count: count, objection: w.objection(g, send, left)}
		if len(send.MoreKeys) > 0 { // otherwise that is all of them
			r.Messages, rest = left.Split(count)
		}
		return r, rest
	}
	room := g.retainedRoom()
	for rest = left; r.count < count; r.count++ {
		message, after := rest.Split(1)
		objection := w.objection(g, send, message)
		if objection == nil {
			// The room is only an estimate once the run has a message, so the next run then looks again.
			objection = room.take(w.tx, g.storedGroup, message)
		}
		if r.count == 0 {
			r.objection = objection
		} else if !sameObjection(r.objection, objection) {
			break
		}
		rest = after
	}
	r.Messages, _ = left.Split(r.count)
	return r, rest
}

func sameObjection(a, b error) bool {
	if a == nil || b == nil {
		return a == nil && b == nil
	}
	return a.Error() == b.Error()
}

// objection returns why the first of some messages of a batch cannot be taken, by its label, or nil.
func (w *Writer) objection(g destination, send *proto.GroupSend, m group.Messages) error {
	label := m.Label(0)
	switch {
	case !g.sendable.Has(label.GetTopic()):
		return group.Unsendable(send.Origin.Sender, g.ref, label.GetTopic())
	case label.GetBarred():
		return group.Unsendable("this key of "+send.Origin.Sender, g.ref, label.Topic)
	}
	if err := g.checkPacket(w.tx, send.Origin.Sender, label); err != nil {
		return err
	}
	life := label.GetLife()
	if life != 0 && w.sent(send, m, 0)+life <= w.stamp {
		return errExpired
	}
	return nil
}

// sent returns when the message of m that has i before it was handed in, by the log's time.
func (w *Writer) sent(send *proto.GroupSend, m group.Messages, i uint64) int64 {
	if send.Written == 0 {
		return w.stamp
	}
	sent := min(max(send.Written, 0), w.stamp)
	if i < uint64(len(m.Times)) {
		later := min(m.Times[i], uint64(time.Duration(w.stamp-sent).Milliseconds()))
		sent += int64(later) * int64(time.Millisecond)
	}
	return sent
}

// blockOf returns a run as a block that has yet to be numbered.
func (w *Writer) blockOf(send *proto.GroupSend, r run) *proto.GroupBlock {
	block := &proto.GroupBlock{Sender: send.Origin.Sender, Packed: r.Packed, Labels: make([]*proto.GroupLabel, len(r.Labels))}
	for i, l := range r.Labels {
		block.Labels[i] = &proto.GroupLabel{Topic: l.Topic, Retain: l.Retain, Properties: l.Properties, Quality: l.Quality, Session: l.Session}
		if l.Life != 0 {
			block.Labels[i].Expires = w.sent(send, r.Messages, uint64(i)) + l.Life
		}
	}
	waited := send.Report || w.stamp-w.sent(send, r.Messages, 0) >= promptly
	if waited && ruleset.Has(w.tx, 2) {
		for i := range r.count {
			block.Waited = append(block.Waited, uint64(time.Duration(w.stamp-w.sent(send, r.Messages, i)).Milliseconds()))
		}
	}
	return block
}

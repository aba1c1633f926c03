package hubside

// This file is the quiet after a restore, in which nothing is granted (rule 15). It lasts for a delay, and for as long
// as the hubs wait for any site. A wall clock may be set forward meanwhile, so the hubs count the delay down by timers.

import (
	"time"

	"github.com/baton/baton/internal/base/kv"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/rules/place"
)

// countEvery is how often the log is told what is left of a delay.
const countEvery = time.Second

var (
	// quietKey is there while the quiet lasts. It has a time before which that cannot end.
	// Version 1 of the rules has no delay, and goes by this time alone.
	quietKey = kv.Table("lock/q")
	delayKey = kv.Table("lock/d") // LockDelay, until none is left
)

// Quiet reports whether grants are held back after a restore.
func Quiet(r kv.Reader) bool { return kv.Number(r, quietKey) != 0 }

// DelayLeft returns for how much longer they must be, at the log's time now.
func DelayLeft(r kv.Reader, now int64) time.Duration {
	byTimers := kv.Load[proto.LockDelay](r, delayKey).GetLeft()
	byTheLog := int64(kv.Number(r, quietKey)) - now
	return time.Duration(max(byTimers, byTheLog, 0))
}

// Delay begins the quiet if need be, and has it last for at least so long from now.
func (e *Entry) Delay(d time.Duration) {
	if !Quiet(e.tx) {
		kv.SetNumber(e.tx, quietKey, uint64(e.stamp))
	}
	if d > 0 {
		left := max(d, DelayLeft(e.tx, e.stamp))
		kv.Save(e.tx, delayKey, &proto.LockDelay{Number: e.take(1), Left: int64(left)})
	}
}

// countDown takes a timer's word on what is left of the delay, unless that has been lengthened since.
func (e *Entry) countDown(timed *proto.LockDelay) {
	delay := kv.Load[proto.LockDelay](e.tx, delayKey)
	if delay == nil || delay.Number != timed.Number || delay.Left <= timed.Left {
		return
	}
	if timed.Left > 0 {
		kv.Save(e.tx, delayKey, timed)
		return
	}
	e.tx.Delete(delayKey)
	e.endQuiet()
}

// endQuiet serves every queue, once the quiet is over.
func (e *Entry) endQuiet() {
	if !Quiet(e.tx) || DelayLeft(e.tx, e.stamp) > 0 {
		return
	}
	if place.Certain(e.tx) != nil {
		return
	}
	e.tx.Delete(quietKey)
	for l := range kv.Records[proto.LockState](e.tx, locks, locks.End()) {
		if len(l.Queue) > 0 {
			e.lock(l.Name) // opening it is enough for settle to serve it
		}
	}
}

// delayTimer times a delay from when this hub first saw it.
type delayTimer struct {
	number uint64
	ends   time.Duration
}

// look returns the command that counts the delay down, if one is due. Now is a reading of the monotonic clock.
func (t *delayTimer) look(r kv.Reader, now time.Duration) []*proto.LockCommand {
	delay := kv.Load[proto.LockDelay](r, delayKey)
	if delay == nil {
		return nil
	}
	recorded := time.Duration(delay.Left)
	if t.number != delay.Number {
		*t = delayTimer{number: delay.Number, ends: now + recorded}
	}
	left := max(t.ends-now, 0)
	if left > 0 && recorded-left < countEvery {
		return nil
	}
	timed := &proto.LockDelay{Number: delay.Number, Left: int64(left)}
	return []*proto.LockCommand{{Body: &proto.LockCommand_CountDown{CountDown: timed}}}
}

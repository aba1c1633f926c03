package outbox

import (
	"context"
	"errors"
	"time"

	"github.com/baton/baton/internal/base/bell"
	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/link/wire"
	"github.com/baton/baton/internal/rules/group"
)

// resendPause keeps a client from spinning against a station that has no room.
const resendPause = 50 * time.Millisecond

// ErrKept is in the error of a message that had no answer when its client ended, and that is safe in the state directory.
var ErrKept = errors.New("the message is kept on disk, for the next client with this state directory to send")

// Abandoned is the error of every message that had no answer when its client ended, whether or not it is kept.
type Abandoned struct {
	error
	// Cause is why the client ended.
	Cause error
}

func (a Abandoned) Unwrap() error { return a.error }

// Use makes conn the link in use, and starts to send again from the oldest message.
// It does not block. Answers may still come from an older link: no batch's ticket is used on two, so they do no harm.
//
// Old says that the station is of the first release, and would pass messages on without their labels.
func (o *Outbox) Use(conn *wire.Conn, old bool) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.conn = conn
	o.cutOff = false
	o.outlook = outlook{}
	o.lookBy(time.Now())
	o.rules.NoLabels = old
	o.rules.Relink()
	o.nudge()
}

// Answer takes a station's answer to a batch.
func (o *Outbox) Answer(sent *proto.GroupSent) {
	o.mu.Lock()
	defer o.mu.Unlock()
	rewound := o.rules.Answer(sent)
	if rewound {
		o.rewound = true
	}
	fromHubs := len(sent.Outcomes) > 0
	if fromHubs || sent.Stored || sent.Error != nil {
		o.answered = time.Now()
	}
	switch {
	case sent.Stored:
		o.noteStored(sent.Linked)
	case fromHubs:
		o.cutOff = false
	}
	if o.left() > 0 {
		o.nudge()
	}
	o.room.Ring()
}

// nudge wakes Run, and does not block.
func (o *Outbox) nudge() {
	select {
	case o.wake <- struct{}{}:
	default:
	}
}

// Run sends whatever gathers in the outbox until the client ends. It then closes the file, and fails the messages that remain.
// If the file is required and cannot be written, or a shelf cannot be read, Run calls fail,
// which must end the client.
func (o *Outbox) Run(fail func(reason error)) {
	for o.awaitWork() {
		if err := o.sendBatches(); err != nil {
			fail(err)
		}
	}
	o.abandon(context.Cause(o.life))
}

// sendBatches sends until the rules have no more, or the link ends. In that case the next link wakes Run again.
func (o *Outbox) sendBatches() error {
	for {
		next, err := o.nextBatch()
		if err != nil {
			return err
		}
		var more bool
		switch {
		case next.pause:
			more = bell.Sleep(o.life, resendPause)
		case next.send != nil:
			o.compareClocks(next)
			more = o.transmit(next) == nil
		}
		if !more {
			return nil
		}
	}
}

// batch is what the sender is to do next.
type batch struct {
	pause bool             // the station did not take the last one, so wait before asking again
	send  *proto.GroupSend // nil if there is nothing to send
	conn  *wire.Conn
	alone bool // the outbox has only this one message
}

// nextBatch takes a batch from the rules, and returns once it may be sent.
//
// The file is synced before a batch leaves, so a client that starts after a crash knows every message that the hubs may have,
// and under which number. New messages are synced even when nothing can be sent, so that they outlast a crash while offline.
func (o *Outbox) nextBatch() (batch, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.look()
	o.fileSoleIfLate()
	// Once the link or the client has ended, a question has no answer, and every shelf would be read for nothing.
	if o.conn != nil && o.conn.Err() == nil && o.life.Err() == nil {
		if err := o.tendShelves(); err != nil {
			return batch{}, err
		}
	}
	next := batch{pause: o.rewound, conn: o.conn}
	o.rewound = false
	if next.conn != nil && !next.pause {
		next.send = o.rules.Next()
	}
	next.alone = o.rules.Len() == 1
	if next.send == nil && !o.file.hasNewMessage {
		return next, nil
	}
	return next, o.syncFile()
}

// transmit puts a batch on its link. It first waits for room there, which keeps lock traffic from queueing behind a whole window.
func (o *Outbox) transmit(b batch) error {
	if group.RefOf(b.send.Origin) == group.All {
		group.Sign(b.send, o.creds.Key(), o.creds.Pin)
	}
	// The station is told the batch's age and not its time, since their clocks may differ.
	now := o.clock.Now()
	b.send.Waited = now - b.send.Written
	b.send.Written = 0
	b.send.Departed = o.station.at(now, b.conn)
	if !b.alone {
		return b.conn.SendWait(o.life, b.send.Frame())
	}

	// No other message is about to follow, so this goroutine writes it, and saves waking the link's writer.
	if err := b.conn.WaitForRoom(o.life); err != nil {
		return err
	}
	b.conn.Stage(b.send.Frame())
	b.conn.Flush()
	return nil
}

// abandon closes the file, and tells each message's sender whether the next client will send it.
func (o *Outbox) abandon(cause error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	durable := o.closeFile()
	code := fault.CodeOf(cause)
	kept := Abandoned{code.Errorf("%w: %w", ErrKept, cause), cause}
	o.rules.Finish = func(p *Pending, _ uint64, unknown error) {
		if p.inFile && durable {
			p.finish(0, kept)
		} else {
			p.finish(0, unknown)
		}
	}
	o.unanswered = o.rules.Waiting()
	o.unordered = o.rules.Len()
	o.rules.Abandon(Abandoned{code.Errorf("the message may or may not have been ordered: %w", cause), cause})
	o.room.Ring()
}

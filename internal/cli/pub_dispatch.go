package cli

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/baton/baton"
	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/rules/group/clientside"
	"github.com/baton/baton/internal/session/outbox"
)

// stallCheck is how often a dispatch looks whether its messages are moving.
const stallCheck = 50 * time.Millisecond

// dispatch sends the input of one pub or send, and prints the answers in its order.
//
// While answers come, it reads only a window ahead of them. Once they have stalled it reads on as far as the outbox has
// room, so that all of the input is on disk by the time that it gives up.
type dispatch struct {
	*publisher
	client *baton.Client
	to     *baton.Group

	next     *inputLine // read, and waiting for room
	sawInput bool
	ended    bool  // nothing more will be read
	cutShort error // why, if that was before the end of the input
	leftOut  error // the exit code for a line that was passed over
	refusals []refusal
	lastSent int // the number of the last line that was queued

	flying      []sentLine
	flyingBytes int
	since       time.Time // when the present wait for answers began
	stalled     bool
	warned      bool  // of the present stall
	abandoned   error // why the client has ended with some line unanswered, or nil
}

// sentLine is in the client's outbox, and its answer has not been printed.
type sentLine struct {
	number, size int
	pending      *baton.Pending
}

// run returns nil once every line has its answer, or the answers have stalled and no more lines can be queued.
func (d *dispatch) run(ctx context.Context, input <-chan inputLine) error {
	check := time.NewTicker(stallCheck)
	defer check.Stop()
	d.since = time.Now()
	d.checkStall()
	for ctx.Err() == nil {
		if err := d.printAnswers(); err != nil {
			return err
		}
		if d.next != nil {
			d.offer(ctx)
		}
		if d.ended && (d.stalled || !d.waiting()) {
			return nil
		}
		var answered <-chan struct{}
		if len(d.flying) > 0 && d.abandoned == nil {
			answered = d.flying[0].signal()
		}
		more := input
		if d.ended || d.next != nil {
			more = nil
		}
		select {
		case line, open := <-more:
			d.receive(line, open)
		case <-answered:
		case <-check.C:
			d.warnOfStall()
			d.checkStall()
		case <-ctx.Done():
		}
	}
	return context.Cause(ctx)
}

func (d *dispatch) receive(line inputLine, open bool) {
	if len(d.flying) == 0 {
		d.since = time.Now()
		d.checkStall()
	}
	if open {
		d.next = &line
		d.sawInput = true
	} else {
		d.ended = true
	}
}

// waiting reports whether some answer is still to come.
func (d *dispatch) waiting() bool {
	return len(d.flying) > 0 || (d.onlyLeftovers() && d.client.Backlog().Messages > 0)
}

// onlyLeftovers reports whether the command's one task is to deliver what earlier ones have kept.
func (d *dispatch) onlyLeftovers() bool { return d.ended && !d.sawInput && !d.stored }

func (d *dispatch) checkStall() {
	quiet := min(time.Since(d.since), time.Since(d.client.Backlog().Answered))
	d.stalled = quiet >= groupPatience || d.neverLinked() || d.abandoned != nil
}

// warnOfStall is for input that goes on, as from `tail -f`, and so may never come to an exit code.
func (d *dispatch) warnOfStall() {
	if d.stalled && !d.warned && d.abandoned == nil && len(d.flying) > 0 && d.client.KeepsState() {
		d.warned = true
		d.notify("keeping the input on disk for now: %v", d.silence())
	}
}

func (d *dispatch) neverLinked() bool {
	station, _ := d.client.Station()
	return station == ""
}

// offer queues the next line, unless it must wait.
func (d *dispatch) offer(ctx context.Context) {
	line := *d.next
	chained := d.given("expect") // each line expects the number of the one before
	windowFull := len(d.flying) >= clientside.Window || d.flyingBytes >= clientside.WindowBytes
	switch {
	case chained && len(d.flying) > 0:
		if d.stalled {
			d.stop(d.notKept(line.number, errors.New("--expect needs the number of the line before")))
		}
		return
	case d.stalled && len(d.flying) > 0 && !d.client.KeepsState(): // whatever it went on to read would be lost
		d.stop(d.notKept(line.number, fmt.Errorf("the outbox cannot be written (%w)", d.client.Backlog().Unkept)))
		return
	case !d.stalled && windowFull:
		return
	}
	var pending *baton.Pending
	err := line.err
	if err == nil {
		pending, err = d.to.PublishAsync(ctx, line.data, d.options(line)...)
	}
	switch {
	case err == nil:
		d.flying = append(d.flying, sentLine{line.number, len(line.data), pending})
		d.flyingBytes += len(line.data)
		d.lastSent = line.number
	case errors.Is(err, fault.Full):
		if d.stalled {
			d.stop(d.notKept(line.number, fmt.Errorf("the outbox is full, with %d messages", d.client.Backlog().Messages)))
		}
		return
	default:
		d.refuse(line.number, err)
	}
	d.next = nil
}

// stop ends the input early. The lines before still get their answers.
func (d *dispatch) stop(reason error) {
	d.next = nil
	d.ended = true
	d.cutShort = reason
}

// printAnswers prints those that have come, as far as the first line with none. An error is that of the output.
func (d *dispatch) printAnswers() error {
	for len(d.flying) > 0 {
		line := d.flying[0]
		seq, err := line.answer()
		if errors.Is(err, errNotYet) {
			return nil
		}
		if ended, is := errors.AsType[outbox.Abandoned](err); is { // that is no refusal: the line is kept or lost, and finish says which
			d.abandoned = ended.Cause
			d.checkStall()
			return nil
		}
		d.flying = d.flying[1:]
		d.flyingBytes -= line.size

		// An answer ends any stall, and the wait for the next begins.
		d.since = time.Now()
		d.stalled = false
		d.warned = false

		if err != nil {
			d.refuse(line.number, err)
			continue
		}
		d.expect = seq
		if err := d.printSeq(seq); err != nil {
			return err
		}
	}
	return nil
}

var errNotYet = errors.New("no answer yet")

// instantly is a context that has ended, with which a wait returns at once.
var instantly = func() context.Context {
	ctx, cancel := context.WithCancelCause(context.Background())
	cancel(errNotYet)
	return ctx
}()

// answer returns errNotYet if there is none.
func (l sentLine) answer() (uint64, error) {
	seq, err := l.pending.Wait(instantly)
	if errors.Is(err, fault.Unavailable) { // a spool has refused it, but it stays in the outbox for the hubs
		return l.pending.Ordered(instantly)
	}
	return seq, err
}

// signal returns a channel that is closed when the answer comes, or nil if the next stall check must do.
func (l sentLine) signal() <-chan struct{} {
	if _, err := l.pending.Wait(instantly); errors.Is(err, fault.Unavailable) {
		return nil
	}
	return l.pending.Done()
}

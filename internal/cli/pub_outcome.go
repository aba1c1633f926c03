package cli

// This file decides how pub and send end. Scripts rely on one rule: after exit code 75, all of the input is ordered or kept.

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/baton/baton"
	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/session/outbox"
)

// exitNotKept is EX_IOERR of sysexits.h.
const exitNotKept = 74

// finish closes the client, which settles what is on disk, and returns the command's result. Failure is that of run.
func (d *dispatch) finish(failure error) error {
	silence := cmp.Or(d.abandoned, d.silence())
	_ = d.client.Close() // each line's answer says more
	if failure == nil {
		failure = d.printAnswers()
	}

	// If a line was lost, the input must be sent again from there, and not from where the reading stopped.
	unsent := d.cutShort
	if lost := slices.IndexFunc(d.flying, sentLine.isLost); lost >= 0 {
		unsent = d.lost(d.flying[lost].number, silence)
	}

	// The gravest is last. It gives the exit code, and the others are only printed.
	results := slices.Concat([]error{d.kept(silence), d.leftOut, unsent}, d.refused(), []error{failure})
	results = slices.DeleteFunc(results, func(err error) bool { return err == nil })
	if len(results) == 0 {
		return nil
	}
	for _, err := range results[:len(results)-1] {
		d.report(err)
	}
	return results[len(results)-1]
}

// silence says why answers are missing.
func (d *dispatch) silence() error {
	switch {
	case d.neverLinked():
		return d.client.Backlog().Unlinked
	case d.stalled:
		return d.client.Explain(errNoAnswerFor(d.to))
	}
	return errors.New("the command ended before the answer came")
}

func (l sentLine) isKept() bool {
	_, err := l.answer()
	return errors.Is(err, baton.ErrKept)
}

func (l sentLine) isLost() bool {
	_, err := l.answer()
	_, abandoned := errors.AsType[outbox.Abandoned](err)
	return abandoned && !errors.Is(err, baton.ErrKept)
}

// kept returns an error that names the messages which wait on disk, or nil if none does.
func (d *dispatch) kept(silence error) error {
	left := d.client.Backlog().Messages
	if d.onlyLeftovers() && left > 0 {
		return fault.Unavailable.Errorf("%d earlier messages are still kept, for the next pub or send to deliver: %w", left, silence)
	}
	kept := slices.DeleteFunc(slices.Clone(d.flying), func(l sentLine) bool { return !l.isKept() })
	if len(kept) == 0 {
		return nil
	}
	what, them := "the message is", "it"
	first, last := kept[0].number, kept[len(kept)-1].number
	switch {
	case first < last:
		what, them = fmt.Sprintf("lines %d to %d are", first, last), "them"
	case first > 0:
		what = fmt.Sprintf("line %d is", first)
	}
	return fault.Unavailable.Errorf("%s kept, and the next pub or send will deliver %s, so do not send %[2]s again: %[3]w", what, them, silence)
}

func fromLine(number int) string {
	if number == 0 {
		return "the message"
	}
	return fmt.Sprintf("the input from line %d on", number)
}

// notKept is for a line that never entered the outbox.
func (d *dispatch) notKept(number int, reason error) error {
	return withExitCode(exitNotKept, fmt.Errorf("%s was not kept or sent, since %w; send it again later: %w", fromLine(number), reason, d.silence()))
}

// lost is for a line that has no answer, and was in memory only.
func (d *dispatch) lost(number int, silence error) error {
	fate := "It was not sent, so send it again later"
	if !d.neverLinked() {
		fate = "It may have been sent, so read the group before you send it again"
	}
	cause := d.client.Backlog().Unkept
	return withExitCode(exitNotKept, fmt.Errorf("%s was not kept, since the outbox cannot be written (%w). %s: %w", fromLine(number), cause, fate, silence))
}

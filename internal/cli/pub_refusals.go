package cli

// A refusal that is not about one line's size, room or expiry ends the input of pub. Later lines may be on their way by
// then, and cannot be called back. So the command waits for their answers too, and says how far the input was sent.

import (
	"fmt"
	"slices"

	"github.com/baton/baton/internal/base/fault"
)

// refusal is of neighbouring lines, for one reason.
type refusal struct {
	first, last int
	reason      error
}

// refuse takes the error of a line that will never be ordered.
func (d *dispatch) refuse(number int, err error) {
	code := fault.CodeOf(err)
	ofThatLine := code == fault.TooLarge || code == fault.Full || code == fault.Expired
	if ofThatLine && number != 0 && !d.given("expect") {
		d.leftOut = exitCode(d.report(fmt.Errorf("line %d was left out: %w", number, err)))
		return
	}
	d.stop(d.cutShort)
	if n := len(d.refusals); n > 0 {
		if prior := &d.refusals[n-1]; prior.last+1 == number && prior.reason.Error() == err.Error() {
			prior.last = number
			return
		}
	}
	d.refusals = append(d.refusals, refusal{number, number, err})
}

// refused returns an error for each refusal that ended the input. The last is that of the earliest line.
func (d *dispatch) refused() (errs []error) {
	if len(d.refusals) == 0 {
		return nil
	}
	// A line that could not be queued is refused before the earlier ones have their answers.
	slices.SortFunc(d.refusals, func(a, b refusal) int { return a.first - b.first })
	if d.lastSent > d.refusals[0].first {
		errs = append(errs, fmt.Errorf("the input was sent as far as line %d, and no further", d.lastSent))
	}
	for _, r := range d.refusals[1:] {
		errs = append(errs, r.err())
	}
	return append(errs, d.refusals[0].err())
}

func (r refusal) err() error {
	err := r.reason
	switch {
	case r.first < r.last:
		err = fmt.Errorf("lines %d to %d: %w", r.first, r.last, err)
	case r.first > 0:
		err = fmt.Errorf("line %d: %w", r.first, err)
	}
	if fault.CodeOf(err) == fault.Unavailable { // its own exit code would say that the line is kept
		return withExitCode(exitNotKept, err)
	}
	return err
}

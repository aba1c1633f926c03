package place

// This file has what every caller that follows moving locks shares, whichever door it serves.

import (
	"errors"
	"strings"
	"time"

	"github.com/baton/baton/internal/base/fault"
)

const (
	// MovePause is the longest wait before a name that is moving is asked for again.
	MovePause = 100 * time.Millisecond
	// TryPatience is how long a request that will not queue follows a move. That is enough for one with no hold to wait for.
	TryPatience = 2 * time.Second
)

// StillMoving turns a log's refusal of a set, for which fault.IsElsewhere is true, into the answer for a user.
// A log may know of a move that the caller's table lacks so far. Its words are then meant for a program that has no table.
func StillMoving(set []string, refusal error) error {
	if errors.Is(refusal, fault.Busy) {
		return refusal
	}
	return fault.Elsewhere(fault.Busy, "%s is moving between sites; see `baton places`, and try again", strings.Join(set, ","))
}

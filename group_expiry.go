package baton

import (
	"time"

	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/base/steady"
)

// clockDrift is the part by which a reader's clock may run faster than its station's: 1 in so many.
const clockDrift = 2000

// expiryClock is a reader's idea of the log's time. A station sends no message that has expired, but one may do so
// on a link that stalls, or while it waits for a slow loop.
type expiryClock struct {
	own *steady.Clock
	// The station's clock had reached station when own read at. The log's time is ahead of it.
	station, at, ahead int64
}

// take notes what a page says of the time, if anything. Fresh says that it may be from another station than the last.
func (c *expiryClock) take(reading *proto.GroupClock, fresh bool) {
	if reading == nil {
		return
	}
	if c.own == nil {
		c.own = steady.New()
		fresh = true
	}
	now := c.own.Now()
	if fresh {
		c.station = reading.Station
	} else { // the page may have waited, so an earlier one may say more
		passed := now - c.at
		c.station = max(reading.Station, c.station+passed-passed/clockDrift)
	}
	c.at = now
	c.ahead = reading.Ahead
}

// passed reports whether the log's time is known to have reached an expiry. The zero time is never.
func (c *expiryClock) passed(expires time.Time) bool {
	return !expires.IsZero() && c.own != nil && expires.UnixNano() <= c.station+(c.own.Now()-c.at)+c.ahead
}

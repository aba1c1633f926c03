package wire

import (
	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/proto"
)

// checkPulse runs once in each pulse. It speaks on a quiet link, and ends one whose peer is silent or is not reading.
// It counts pulses rather than time, so a pause of this process is not blamed on the peer.
func (c *Conn) checkPulse() {
	c.countSilence()

	c.mu.Lock()
	quiet := !c.spoke
	c.mu.Unlock()
	if quiet {
		c.Send(&proto.Frame{})
	}

	c.mu.Lock()
	defer c.mu.Unlock()
	c.spoke = false
	c.resting = quiet
	if quiet && c.writing {
		c.wakeWriter() // so that it sees that it may retire
	}
	c.stuck++
	if c.stuck > stuckPulses && c.clogged(QuotaBytes) {
		c.endLocked(errNotReading)
	}
	if c.ctx.Err() == nil {
		c.timer.Reset(c.pulse)
	}
}

// countSilence counts a pulse in which the receiver waited in vain, and ends the link after too many.
// While the receiver is busy nothing is counted, since the peer's packets may be waiting for it.
func (c *Conn) countSilence() {
	waited := c.waiting.Load()
	switch {
	case waited > silentPulses:
		c.end(fault.Unavailable.Errorf("the link has been silent for %v", silentPulses*c.pulse))
	case waited > 0:
		c.waiting.CompareAndSwap(waited, waited+1) // it fails if something has just arrived
	}
}

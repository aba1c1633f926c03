package wire

import (
	"time"

	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/proto"
)

// checkPulse runs once in each pulse. It speaks on a quiet link, and ends one whose peer is silent or is not reading.
// It counts pulses rather than time, so a pause of this process is not blamed on the peer.
func (c *Conn) checkPulse() {
	c.mu.Lock()
	quiet := !c.spoke
	pulse, patience := c.pulse, silentPulses+c.leniency
	c.mu.Unlock()
	c.countSilence(pulse, patience)
	if quiet {
		// Written from here, it needs no writer, whose stacks would add up over a server's idle links.
		_ = c.queue(flushNow, &proto.Frame{}) // an empty frame can always be encoded
	}

	c.mu.Lock()
	defer c.mu.Unlock()
	c.spoke = false
	c.resting = quiet
	if quiet && c.writing {
		c.wakeWriter() // so that it sees that it may retire
	}
	c.stuck++
	if c.stuck > stuckPulses*max(c.haste, 1) && c.clogged(QuotaBytes) {
		c.endLocked(errNotReading)
	}
	if c.ctx.Err() == nil {
		c.timer.Reset(c.pulse)
	}
}

// countSilence counts a pulse in which the receiver waited in vain, and ends the link after too many.
// While the receiver is busy nothing is counted, since the peer's packets may be waiting for it.
func (c *Conn) countSilence(pulse time.Duration, patience int32) {
	waited := c.waiting.Load()
	switch {
	case waited > patience:
		c.end(fault.Unavailable.Errorf("the link has been silent for %v", time.Duration(patience)*pulse))
	case waited > 0:
		c.waiting.CompareAndSwap(waited, waited+1) // it fails if something has just arrived
	}
}

// quickPulse is that of a link whose death must be noticed at once.
const quickPulse = 200 * time.Millisecond

// SpeakOften has this end speak so often that the other may call ExpectOften. It stays as patient as it was.
func (c *Conn) SpeakOften() { c.quicken(true) }

// ExpectOften has this end give up after little more than a second of silence. The other must have called SpeakOften.
func (c *Conn) ExpectOften() { c.quicken(false) }

func (c *Conn) quicken(patient bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.pulse <= quickPulse || c.ctx.Err() != nil {
		return
	}
	c.haste = int(c.pulse / quickPulse)
	if patient {
		c.leniency = silentPulses * int32(c.haste-1)
	}
	c.pulse = quickPulse
	c.timer.Reset(c.pulse)
}

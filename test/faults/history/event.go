// Package history is what clients did and saw during a run. All of them append to one file, so every prefix of it is
// a history too: no event is there without those that caused it.
package history

import (
	"strings"
	"time"

	"github.com/baton/baton"
)

// Kind says what an event records, and so which of its fields count.
type Kind string

// The kinds of event. One that announces an action is written before it, and one that reports an outcome after it.
const (
	Started Kind = "started" // a new life of a client; Durable if it has a state directory
	Stepped Kind = "stepped" // its wall clock is set between now and Until
	Failed  Kind = "failed"  // a call failed in a way that no fault excuses: Text
	Moved   Kind = "moved"   // it has changed station
	Placed  Kind = "placed"  // the roaming prefix is at Name, as was ordered

	Leaving  Kind = "leaving"  // the station Name is about to lose its disk, or to be removed
	Replaced Kind = "replaced" // another has taken its place
	Removing Kind = "removing" // the hub Name, which may have become a station's heir, is about to be removed

	Held      Kind = "held"      // ID holds Names in Mode under Fence, asked for at Asked, and nobody else can before Until
	Releasing Kind = "releasing" // ID
	Lost      Kind = "lost"      // ID, as its release has reported

	Wrote   Kind = "wrote"   // the store took Number under Fence, for the lock Name
	Refused Kind = "refused" // the store refused Fence; Trusted if the hold was still good afterwards

	Sending Kind = "sending" // message Number of this life, ID, to the group Name
	Stored  Kind = "stored"  // ID
	Ordered Kind = "ordered" // ID has the place Number in Name
	Read    Kind = "read"    // the reader Reader found ID, or no message, at the place Number in Name

	Delivered Kind = "delivered" // the MQTT device Name has been given its message Number

	Bid      Kind = "bid"      // ID, an Amount for Lot of the auction Name, is step Number with the outcome Text, by Receipt
	Result   Kind = "result"   // Lot of the closed auction Name ended as Text, to the paddle Number for Amount
	Opened   Kind = "opened"   // the auction Name
	Exported Kind = "exported" // Record is that of the auction Name, in the cluster Text

	Submitted  Kind = "submitted"  // the agent ID, of the shape Name and begun at Asked, has the steps Names
	Cancelling Kind = "cancelling" // ID
	Ran        Kind = "ran"        // the step Name of the agent ID has begun
	Ended      Kind = "ended"      // ID ended in the state Name, with the output Text, the exit code Number and the error Why
)

// Mode is a kind of hold.
type Mode struct {
	Shared bool `json:"shared,omitempty"`
	Limit  int  `json:"limit,omitempty"`
	Kept   bool `json:"kept,omitempty"`
}

// Event is one line of a history. Its times are by the machine's true monotonic clock.
type Event struct {
	At     time.Duration `json:"at"`
	Client string        `json:"client"`
	Life   int           `json:"life,omitempty"`
	Kind   Kind          `json:"kind"`

	ID     string   `json:"id,omitempty"`
	Name   string   `json:"name,omitempty"`
	Names  []string `json:"names,omitempty"`
	Number uint64   `json:"number,omitempty"`
	Text   string   `json:"text,omitempty"`
	Why    string   `json:"why,omitempty"`

	Mode
	Fence   uint64        `json:"fence,omitempty"`
	Asked   time.Duration `json:"asked,omitempty"`
	Until   time.Duration `json:"until,omitempty"`
	Trusted bool          `json:"trusted,omitempty"`

	Durable bool   `json:"durable,omitempty"`
	Reader  string `json:"reader,omitempty"`

	Lot     string `json:"lot,omitempty"`
	Amount  int64  `json:"amount,omitempty"`
	Receipt []byte `json:"receipt,omitempty"`
	Record  string `json:"record,omitempty"`
}

// Ending records what a wait for an agent returned.
func Ending(result baton.Result, err error) Event {
	e := Event{Kind: Ended, ID: result.ID, Name: result.State, Text: string(result.Output), Number: uint64(result.ExitCode)}
	if err != nil {
		e.Why = err.Error()
	}
	return e
}

// Reading records an entry of a group. A message starts with its id and a space.
func Reading(group, reader string, entry baton.Entry) Event {
	id, _, _ := strings.Cut(string(entry.Data), " ")
	return Event{Kind: Read, Name: group, Reader: reader, Number: entry.Seq, ID: id}
}

// The readers.
const (
	// CursorReader resumes under a named cursor, in every life of its client. It may repeat entries, and skips none.
	CursorReader = "cursor"
	// ResumingReader resumes after its last entry, and skips none. It repeats some only when a life begins.
	ResumingReader = "resuming"
)

// The shapes of agent. Each step adds a line to the state: its name, its site and a random number.
const (
	Plain     = "plain"
	Failing   = "failing" // its step exits with 3
	Once      = "once"
	Locked    = "locked" // its step adds to the store under a lock
	Itinerary = "itinerary"
	Returning = "return"
	Cloned    = "clone"
)

// The prefixes that are placed.
const (
	Settled = "wh/"    // stays at one site
	Roaming = "fleet/" // keeps moving
)

// PrefixOf returns the placed prefix that a name starts with, or "".
func PrefixOf(name string) string { return name[:strings.IndexByte(name, '/')+1] }

// What the workloads share.
var (
	Prefixes = []string{Settled, Roaming}
	// All but the first of the Groups have stored messages, and readers by cursor.
	Groups = []string{"orders", "notes", Settled + "notes", Roaming + "notes"}
	Lots   = []string{"1", "2", "3"}
	Shapes = []string{Plain, Failing, Once, Locked, Itinerary, Returning, Cloned}
	// Devices are the MQTT clients.
	Devices = []string{"device1", "device2"}
	// Rebooters are the FleetLock clients. They are told no fences.
	Rebooters = []string{"machine1", "machine2"}
	// The lock of the first of the RebootGroups is at the hubs, and that of the second is placed with [Settled].
	RebootGroups = []string{"default", "depot"}
)

// Ramp is a second lock for kept holds, at the hubs and under each prefix. Only clients that roam take it. One that
// cannot leave its site may keep the first all through a long cut, and nobody else would then get any.
const Ramp = "ramp"

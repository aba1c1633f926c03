// Package groups simulates the way of a message: from senders' outboxes, through two stations' spools, to the hubs' log or
// a site's, and on through the hubs' copy to readers.
//
// The rules are the real ones. What surrounds them is modelled: links, relays, readers' loops, disks and the log's order.
// All of it runs in virtual time, one step at a time, so a seed replays exactly. See docs/internals/simulators.md.
package groups

// Package placed simulates the hubs' log and those of two sites, while prefixes are placed, moved and taken over.
//
// The rules are the real ones. What surrounds them in a server is modelled: stations' polls, shippers, chores and clients.
// All of it runs in virtual time, one step at a time, so a seed replays exactly. See docs/internals/placement.md.
package placed

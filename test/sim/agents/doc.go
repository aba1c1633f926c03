// Package agents simulates the custody of agents among three sites and the hubs, with batches, dependencies, retries
// and schedules.
//
// The rules are the real ones: the docks', the hubs', the workers' desks and the stores of blobs. What surrounds them is
// modelled: links, couriers, watchers, programs and users. All of it runs in virtual time, one step at a time, so a seed
// replays exactly. See docs/internals/simulators.md.
package agents

// Package agent holds what every side knows of agents: what a plan may say, who signed it, what travels between sites,
// and the order of a queue. It has no keys of its own, and only pins blobs in a transaction that it is given.
// The rules of each side are in its subpackages, and none of them does I/O.
//
// All sides use these words:
//   - A dock is the part of a station or a hub that keeps its site's agents. An agent's home is the dock that accepted it.
//   - A body is the part of an agent that never changes: its signed plan, and its owner's endorsement.
//   - An endorsement is an identity signed by the cluster's authority, so that its key can be checked with no hub in reach.
//   - A leg is the progress of an agent, or of one of its clones. It is what travels, and one dock at a time has
//     custody of it. At any dock but its home, it is a visitor.
//   - A batch is one signed plan that stands for many agents, its members: one for each line, or for each site.
//   - A schedule is one signed plan that stands for an agent or a batch at each of some times. Each is one of its runs.
//   - A parcel is one item of post between docks, through the hubs' log: a leg that moves, or a word about one.
//   - A parcel's luggage is the blobs that it refers to, which must arrive before it does.
package agent

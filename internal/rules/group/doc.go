// Package group holds what every side knows of closed, totally ordered groups: their names and rights, the form of a
// batch, and the windows of the links. It touches no state. The rules of each side are in its subpackages, and none
// of them does I/O.
//
// All sides use these words:
//   - An entry is a message, or a change of membership, at its place in a group's order. A block is one or more
//     neighbouring entries that are stored and sent together.
//   - A stream is one sender's messages to one group, each under a counter: 1, 2, 3 and so on. The hubs take each
//     counter once and in order, and that is what makes it safe to send a message again.
//   - An origin names a stream: its sender, its group, and an instance, which is a time of birth and a random number.
//     A sender that cannot go on with a stream starts another, with a new instance.
//   - A batch is messages of one stream with neighbouring counters. The outcome of each is the number of its entry,
//     or a refusal. A sender confirms the outcomes that it has heard, so that the hubs can forget them.
//   - A label is what a message has beside its data: a topic, an expiry, properties, and whether it is retained.
//   - A spool is where a station stores batches until the hubs can be reached.
//   - A spell is a time during which one spool always has some batch of one sender for one group. It has a name that
//     no other has. While it lasts, all that the spool took in it is still there, or went to the log ahead of the rest.
//   - An incarnation is one life of a group. It ends when the group is deleted, or restored from a backup.
package group

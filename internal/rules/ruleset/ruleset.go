// Package ruleset holds the version of the rules that the replicated state follows.
//
// Every hub must reach the same state from the same log, also while some hubs run an older program, and when a newer
// program replays entries that an older one wrote. So whatever changes the effect of a command asks Has, and all hubs
// change at one entry: the one that raises the version, once every hub has said that it knows it.
//
// It touches one key, through the transaction that it is given.
package ruleset

import (
	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/kv"
)

// Latest is the highest version that this program can apply.
const Latest = 2

// Placements is the version from which names can be placed at sites.
const Placements = 2

var inForce = kv.Table("cluster/r")

// InForce returns the version that the state follows.
func InForce(r kv.Reader) uint32 { return uint32(kv.Number(r, inForce)) }

// Has reports whether the state follows this version, or a later one.
func Has(r kv.Reader, version uint32) bool { return InForce(r) >= version }

// Require refuses what the hubs cannot all do yet. what starts the sentence, as in "reopening a lot".
func Require(r kv.Reader, version uint32, what string) error {
	if Has(r, version) {
		return nil
	}
	return fault.Conflict.Errorf("%s needs rules version %d, and the cluster is on %d; upgrade every hub, and try again",
		what, version, InForce(r))
}

// Check returns an error if this program is too old for a version.
func Check(version uint32) error {
	if version > Latest {
		return fault.Invalid.Errorf("the cluster is on rules version %d, and this baton knows up to %d; run a newer baton", version, Latest)
	}
	return nil
}

// Raise puts a version in force, unless a later one is. It fails if this program could not go on applying the log.
func Raise(tx kv.Txn, version uint32) error {
	if version > InForce(tx) {
		kv.SetNumber(tx, inForce, uint64(version))
	}
	return Check(version)
}

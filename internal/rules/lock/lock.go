// Package lock holds what the three sides of the lock service agree on: limits, checks of input, and time.
// Each side is a state machine in a package below this one. None does I/O or reads a clock: input and time go in
// as arguments, and effects come out as values.
//
// All three use these words:
//   - A run is one life of a station.
//   - A loan lets a run grant one exclusive lock by itself. The lock is then that station's baton, and a hold
//     on it is lent. Every other hold is recorded in the hubs' log.
//   - An attach binds a client's lease to one link, and lists all that the client holds and awaits.
//   - A kept request names an owner. Its hold belongs to that owner, and outlives the client's lease.
//   - The feed tells a run, in order, what the log has decided.
//
// Comments cite the numbered rules of docs/internals/lock-rules.md, which carry safety.
package lock

import (
	"slices"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/names"
	"github.com/baton/baton/internal/base/proto"
)

const (
	// MinTTL, MaxTTL and DefaultTTL bound a client's lease.
	MinTTL     = 2 * time.Second
	MaxTTL     = time.Hour
	DefaultTTL = 15 * time.Second
	// MaxLentTTL is the longest lease that may have a lent hold, and so the longest that a dead station can keep a baton.
	MaxLentTTL = time.Minute
	// StationLease is how long a run may vouch for its clients after it sent a renewal.
	StationLease = 5 * time.Second
	// FenceBlock is how many fences a loan carries.
	FenceBlock = 4096

	// MaxPriority is in seconds of age.
	MaxPriority = 600
	// MaxSet is the most locks in one request, and MaxNames the most in all of one client's.
	MaxSet   = 64
	MaxNames = 2048
	// MaxQueue bounds a lock's waiters at the hubs and at each station, and its holders.
	MaxQueue = 10_000
	// MaxNote is in bytes.
	MaxNote = 255
	// maxWaited keeps the age that a client reports from overflowing.
	maxWaited = 365 * 24 * time.Hour
)

// Trusted returns the part of a lease that its holder may rely on.
// The margin covers any two clocks that each run within 2% of the true rate.
func Trusted(lease time.Duration) time.Duration { return lease - lease/20 }

// CheckTTL returns an error unless ttl can be a lease's.
func CheckTTL(ttl time.Duration) error {
	if ttl < MinTTL || ttl > MaxTTL {
		return fault.Invalid.Errorf("a TTL of %v is out of range; use %v to %v", ttl, MinTTL, MaxTTL)
	}
	return nil
}

// CheckName returns an error unless name can be a lock's.
func CheckName(name string) error {
	if strings.Contains(name, ",") {
		return fault.Invalid.Errorf("the lock name %q has a comma, which separates the names in a set", name)
	}
	return names.Check("lock", name)
}

// Set returns names as a request lists them: in order, each once.
func Set(names []string) []string { return slices.Compact(slices.Sorted(slices.Values(names))) }

// CheckSet returns an error unless set is a result of Set with good names.
func CheckSet(set []string) error {
	if len(set) == 0 {
		return fault.Invalid.Errorf("name at least one lock")
	}
	if len(set) > MaxSet {
		return fault.TooLarge.Errorf("the set has %d locks; the limit is %d", len(set), MaxSet)
	}
	for i, name := range set {
		if err := CheckName(name); err != nil {
			return err
		}
		if i > 0 && set[i-1] >= name {
			return fault.Invalid.Errorf("the names of a set must be in order, each once")
		}
	}
	return nil
}

// CheckLimit returns an error if limit is too high.
func CheckLimit(limit uint32) error {
	if limit > MaxQueue {
		return fault.Invalid.Errorf("a lock's limit is from 1 to %d", MaxQueue)
	}
	return nil
}

// CheckText returns an error unless text is one short line. Kind says what it is for.
func CheckText(kind, text string) error {
	if len(text) > MaxNote {
		return fault.TooLarge.Errorf("the %s has %d bytes; the limit is %d", kind, len(text), MaxNote)
	}
	if !utf8.ValidString(text) || strings.ContainsFunc(text, unicode.IsControl) {
		return fault.Invalid.Errorf("the %s must be one line of UTF-8 text", kind)
	}
	return nil
}

// CheckRequest returns an error unless r is well formed.
func CheckRequest(r *proto.LockRequest) error {
	if err := checkNamed(r); err != nil {
		return err
	}
	if r.Owner != "" {
		if err := names.Check("owner", r.Owner); err != nil {
			return err
		}
	}
	switch {
	case r.Shared && r.Limit != 0:
		return fault.Invalid.Errorf("a shared hold has no limit; ask for one or the other")
	case r.Priority > MaxPriority:
		return fault.Invalid.Errorf("a priority is from 0 to %d", MaxPriority)
	}
	if err := CheckLimit(r.Limit); err != nil {
		return err
	}
	return CheckText("note", r.Note)
}

// CheckForce returns an error unless f is well formed.
func CheckForce(f *proto.LockForce) error {
	if f.Fence == 0 || strings.TrimSpace(f.Why) == "" {
		return fault.Invalid.Errorf("forcing needs the hold's fence, and a reason for the record")
	}
	if err := CheckName(f.Name); err != nil {
		return err
	}
	return CheckText("reason", f.Why)
}

// Lendable reports whether a station may grant r by itself, to a client with this TTL.
func Lendable(r *proto.LockRequest, ttl time.Duration) bool {
	oneExclusiveLock := len(r.Names) == 1 && !r.Shared && r.Limit <= 1
	// A kept hold outlives any station, and a note is for others to read at the hubs.
	needsRecord := r.Owner != "" || r.Note != ""
	return oneExclusiveLock && !needsRecord && ttl <= MaxLentTTL
}

// Stamp turns how long r has waited into when it began, given the log's time now.
func Stamp(r *proto.LockRequest, now int64) {
	waited := min(max(r.Waited, 0), int64(maxWaited))
	r.Asked = now - waited
	r.Waited = 0
}

// Since returns the time by which a stamped request queues: when it was asked for, made earlier by its priority.
// Lower is older. It is never 0, which stands for "nobody waits".
func Since(r *proto.LockRequest) int64 {
	headStart := int64(r.Priority) * int64(time.Second)
	return max(1, r.Asked-headStart)
}

// Busy is the answer to a try that fails.
func Busy(name string) error { return fault.Busy.Errorf("the lock %s is held or has waiters", name) }

// Crowded is the answer to a request that would overfill a queue.
func Crowded(name string) error {
	return fault.Full.Errorf("the lock %s has %d holders and waiters, which is the limit; try again later", name, MaxQueue)
}

// TooMany is the answer to a client that asks for more than MaxNames.
func TooMany() error {
	return fault.Full.Errorf("one client can hold and await %d locks at once; release some, or use another client", MaxNames)
}

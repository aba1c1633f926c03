// Package disk stands in for package store and Pebble. It keeps what they promise, and no more:
//
//   - A write can be read at once, even while its sync is still under way.
//   - A crash keeps the writes up to the last that was synced, and any prefix of the later ones.
//   - Replacements take effect together, as one synced write.
//
// The tests of package store and of test/hardship hold the real ones to that.
package disk

import (
	"errors"
	"math"
	"math/rand/v2"
	"time"

	"github.com/baton/baton/internal/base/kv"
	"github.com/baton/baton/test/sim/logs/sched"
)

// Weather is what the simulator decides about a disk, and wants to know of it.
type Weather interface {
	// Delay is called before each write, and before each sync. It returns how long that takes.
	Delay(sync bool) time.Duration
	// Fails is called once for each operation.
	Fails() bool
	// Wrote is called with each new version of the replicated state.
	Wrote(state kv.Reader)
	// Installing is called as replacements are about to take effect.
	Installing()
}

// ErrFailed is the error of an operation that fails.
var ErrFailed = errors.New("input/output error")

const (
	logSpace = iota
	stateSpace
	spaces
)

// version is all that a disk holds after some write. Its tables are never changed.
type version [spaces]table

// Disk has one shard, and outlasts the processes that use it.
type Disk struct {
	weather Weather
	// versions[0] is durable, and each of the others has one more write.
	versions []version
	synced   int // how many writes versions[0] has
	files    [spaces]*Replacement
}

// New returns an empty disk.
func New(weather Weather) *Disk {
	return &Disk{weather: weather, versions: []version{{newTable(), newTable()}}}
}

func (d *Disk) latest() version { return d.versions[len(d.versions)-1] }

// Peek reads the replicated state from outside any task.
func (d *Disk) Peek() kv.Reader { return &txn{table: d.latest()[stateSpace]} }

// Crash forgets some or all of the writes that were not synced, and returns how many.
func (d *Disk) Crash(rng *rand.Rand) (lost int) {
	unsynced := len(d.versions) - 1
	kept := 0
	if rng.IntN(3) == 0 {
		kept = rng.IntN(unsynced + 1)
	}
	d.versions = d.versions[kept : kept+1]
	d.synced += kept
	return unsynced - kept
}

// begin comes before each operation.
func (d *Disk) begin(writes bool) error {
	sched.Preempt()
	if writes {
		d.delay(false)
	}
	if d.weather.Fails() {
		return ErrFailed
	}
	return nil
}

func (d *Disk) delay(sync bool) {
	if delay := d.weather.Delay(sync); delay > 0 {
		sched.Sleep(delay)
	}
}

func (d *Disk) write(next version, durability Durability) error {
	stateChanged := next[stateSpace] != d.latest()[stateSpace]
	d.versions = append(d.versions, next)
	if stateChanged {
		d.weather.Wrote(d.Peek())
	}
	if durability == NoSync {
		return nil
	}
	writes := d.synced + len(d.versions) - 1
	d.delay(true)
	if d.weather.Fails() {
		return ErrFailed
	}
	if writes > d.synced { // or a later sync has overtaken this one
		d.versions = d.versions[writes-d.synced:]
		d.synced = writes
	}
	return nil
}

// The names below stand for those of package store, and IsCorruptionError for Pebble's. No disk here is full or damaged.

const (
	Plenty             = math.MaxUint64
	AllowanceAtReserve = 1 << 20
)

func Repair(_ string, err error) error { return err }
func IsCorruptionError(error) bool     { return false }

type Shard struct {
	*Disk
	Path string
}

func (Shard) OfHubs() bool      { return true }
func (Shard) Stalled() bool     { return false }
func (Shard) Allowance() uint64 { return Plenty }
func (s Shard) Log() Space      { return Space{s.Disk, logSpace} }
func (s Shard) State() Space    { return Space{s.Disk, stateSpace} }

type Durability bool

const (
	Sync   Durability = true
	NoSync Durability = false
)

type Space struct {
	disk  *Disk
	which int
}

func (s Space) View(read func(kv.Reader) error) error {
	if err := s.disk.begin(false); err != nil {
		return err
	}
	r := &txn{table: s.disk.latest()[s.which]}
	return r.outcome(read(r))
}

func (s Space) Update(durability Durability, write func(kv.Txn) error) error {
	base := s.disk.latest()[s.which]
	tx := &txn{table: base.Clone()}
	if err := tx.outcome(write(tx)); err != nil {
		return err
	}
	if err := s.disk.begin(true); err != nil {
		return err
	}
	next := s.disk.latest()
	if next[s.which] != base {
		panic("two writes to one space did not take turns")
	}
	next[s.which] = tx.table
	return s.disk.write(next, durability)
}

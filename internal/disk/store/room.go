package store

import (
	"math"
	"time"

	"github.com/baton/baton/internal/base/fault"
)

// Reserve is the free space that is kept for locks, deletions, small groups and Pebble's own work.
// On a disk of under four times as much, it is a quarter of the disk.
const Reserve = 256 << 20

// An allowance is the size below which a group may still grow. It falls as the disk fills, so the largest groups stop first.
const (
	// Plenty is the allowance while twice the reserve is free.
	Plenty = math.MaxUint64
	// AllowanceAtReserve is the allowance when just the reserve is free.
	AllowanceAtReserve = 1 << 20
)

// Room returns fault.Full while less than the reserve is free. It is cheap to call.
func (db *DB) Room() error {
	s := db.disk.look()
	switch {
	case db.Stalled():
		return db.disk.full()
	case s.low():
		return s.refusal()
	}
	return nil
}

// Allowance returns the size below which a group may still grow. It is cheap to call.
func (db *DB) Allowance() uint64 {
	if db.Stalled() {
		return 0
	}
	return db.disk.look().allowance()
}

// space is how full a disk is. The zero value has plenty of room.
type space struct{ free, reserve uint64 }

func (s space) low() bool { return s.free < s.reserve }

// allowance halves with each eighth of the reserve that is used: from 128 MiB, just under twice the reserve,
// to 64 KiB, just over half of it. That half is for locks and deletions alone.
func (s space) allowance() uint64 {
	switch {
	case s.free >= 2*s.reserve:
		return Plenty
	case s.free <= s.reserve/2:
		return 0
	}
	eighths := 8 * s.free / s.reserve
	return (AllowanceAtReserve >> 8) << eighths // eight eighths give AllowanceAtReserve
}

func (s space) refusal() error {
	return fault.Full.Errorf("the disk is nearly full, with %d MiB free and %d MiB kept in reserve; free some space, or delete groups",
		s.free>>20, s.reserve>>20)
}

// look returns how full the disk is, or was a moment ago.
func (d *patient) look() space {
	d.mu.Lock()
	defer d.mu.Unlock()
	if time.Since(d.looked) < roomEvery {
		return d.space
	}
	before := d.space
	d.looked = time.Now()
	d.space = space{}
	if usage, err := d.GetDiskUsage(d.dir); err == nil { // a file system that cannot tell is taken to have room
		d.space = space{free: usage.AvailBytes, reserve: min(Reserve, usage.TotalBytes/4)}
	}
	now := d.space
	switch {
	case now.low() && !before.low():
		d.log.Warn("refusing uploads, agents and most messages for want of room", "dir", d.dir, "cause", now.refusal())
	case now.allowance() != Plenty && before.allowance() == Plenty:
		d.log.Warn("the disk is filling, so the largest groups will be refused", "dir", d.dir, "free", now.free)
	case !now.low() && before.low():
		d.log.Info("the disk has room again", "dir", d.dir)
	}
	return d.space
}

package disk

import (
	"errors"

	"github.com/baton/baton/internal/base/kv"
)

// The names in this file stand for those of package store.

type Replacement struct {
	space  Space
	tx     txn
	closed bool
}

func (d *Disk) Replace(s Space) (*Replacement, error) {
	if err := d.begin(true); err != nil {
		return nil, err
	}
	d.files[s.which] = &Replacement{space: s, tx: txn{table: newTable()}}
	return d.files[s.which], nil
}

func (r *Replacement) Set(key kv.Key, value []byte) error {
	if last, _, found := r.tx.table.Max(); found && last >= string(key) {
		return errors.New("the keys of a replacement are out of order")
	}
	r.tx.Set(key, value)
	return nil
}

func (r *Replacement) Close() error {
	d := r.space.disk
	if err := d.begin(true); err != nil {
		return err
	}
	d.delay(true)
	r.closed = true
	return nil
}

func (d *Disk) Install(replacements ...*Replacement) error {
	d.weather.Installing()
	if err := d.begin(true); err != nil {
		return err
	}
	next := d.latest()
	for _, r := range replacements {
		if !r.closed || d.files[r.space.which] != r {
			return errors.New("the file of a replacement is unfinished, or has been removed")
		}
		next[r.space.which] = r.tx.table
	}
	return d.write(next, Sync)
}

func (d *Disk) ClearReplacements() error {
	if err := d.begin(true); err != nil {
		return err
	}
	d.files = [spaces]*Replacement{}
	return nil
}

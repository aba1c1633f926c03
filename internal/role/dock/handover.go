package dock

import (
	"github.com/baton/baton/internal/base/kv"
)

// HandOver takes the dock one step towards leaving its agents to an heir, and reports whether the hubs have them all.
func (d *Dock) HandOver(heir string) (done bool, err error) {
	return do(d, func(tx kv.Txn, now int64) (bool, error) { return d.rules.HandOver(tx, now, heir), nil })
}

// CanInherit reports whether the dock can take another's agents.
func (d *Dock) CanInherit() (bool, error) {
	return do(d, func(kv.Txn, int64) (bool, error) { return !d.rules.Closing() && d.room() == nil, nil })
}

// whileOpen is do for a request that a dock cannot answer once it has begun to give its agents away.
func whileOpen[T any](d *Dock, apply func(tx kv.Txn, now int64) (T, error)) (T, error) {
	return do(d, func(tx kv.Txn, now int64) (none T, _ error) {
		if err := d.rules.CheckOpen(); err != nil {
			return none, err
		}
		return apply(tx, now)
	})
}

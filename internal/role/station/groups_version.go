package station

// The version of the hubs' rules says whether messages with keys may share a batch. A station that starts while it is
// cut off has nobody to ask, so it keeps the last that it heard on its disk.

import (
	"github.com/baton/baton/internal/base/kv"
	"github.com/baton/baton/internal/disk/store"
)

var versionKey = kv.Table("station/rules")

// loadVersion takes up the version that the last run had heard.
func (p *spool) loadVersion(r kv.Reader) error {
	p.savedVersion = uint32(kv.Number(r, versionKey))
	p.station.hubs.relay.clock.rules.Store(p.savedVersion)
	return nil
}

// saveVersion writes the version, if it has changed. It is the spool's work, so that no link waits for the disk.
func (p *spool) saveVersion() error {
	version := p.station.hubs.relay.clock.rules.Load()
	hasRoom := func() bool { return p.station.room() == nil }
	if version == p.savedVersion || !hasRoom() { // with no room, a later round saves it
		return nil
	}
	p.savedVersion = version
	return p.station.DB.Local().Update(store.Sync, func(tx kv.Txn) error {
		kv.SetNumber(tx, versionKey, uint64(version))
		return nil
	})
}

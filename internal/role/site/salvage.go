package site

import (
	"errors"
	"log/slog"

	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/kv"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/disk/store"
	"github.com/baton/baton/internal/link/credentials"
	"github.com/baton/baton/internal/role/node"
	grouphub "github.com/baton/baton/internal/rules/group/hubside"
	"github.com/baton/baton/internal/rules/place"
)

// Salvage gives each the blocks in a stopped station's data directory that the hubs are not known to have.
// The first of a group may begin before the entry from, which they do have. It changes nothing.
func Salvage(data string, log *slog.Logger, each func(group string, from uint64, block *proto.GroupBlock) error) (err error) {
	dir, err := store.OpenExisting(data, "station", "hub")
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, dir.Close()) }()
	creds, err := credentials.Load(dir.Path(node.CredsFile))
	if err != nil {
		return err
	}
	db, err := dir.OpenDB(log)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, db.Close()) }()
	exists, err := Exists(db)
	if err != nil {
		return err
	}
	if !exists {
		return fault.NotFound.Errorf("no names were ever placed at %s, so %s has nothing to salvage", creds.Name, data)
	}

	s, services := build(Config{Self: &node.Self{Creds: creds}, DB: db, Log: log}, 0)
	return s.replica.Salvage(services, func(r kv.Reader) error {
		for stake := range place.Stakes(r) {
			if stake.State == proto.Stake_COPY {
				continue
			}
			if err := salvageStake(r, stake, each); err != nil {
				return err
			}
		}
		return nil
	})
}

func salvageStake(r kv.Reader, stake *proto.Stake, each func(string, uint64, *proto.GroupBlock) error) error {
	for reach := range grouphub.Uncopied(r, stake) {
		for encoded := range grouphub.Blocks(r, reach) {
			block := new(proto.GroupBlock)
			if err := proto.Unmarshal(encoded, block); err != nil {
				return fault.Damaged.Errorf("an entry of the group %q is damaged: %w", reach.Group, err)
			}
			if err := each(reach.Group, reach.First, block); err != nil {
				return err
			}
		}
	}
	return nil
}

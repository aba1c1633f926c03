package baton

import (
	"context"
	"time"

	"github.com/baton/baton/internal/base/bell"
	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/proto"
)

// shrinkCheck is how often a client looks whether a long trim has ended.
const shrinkCheck = 100 * time.Millisecond

// Retention is a change to the bounds of a [GroupConfig]. One that is nil stays as it is, and 0 is no bound.
type Retention struct {
	MaxAge             *time.Duration
	MaxCount, MaxBytes *uint64
}

// SetRetention changes what the group keeps, and trims what is now too much, as [Group.Trim] does.
func (g *Group) SetRetention(ctx context.Context, change Retention) error {
	return g.shrink(ctx, &proto.GroupShrink{Age: (*int64)(change.MaxAge), Count: change.MaxCount, Bytes: change.MaxBytes})
}

// Trim drops the entries before one. Retained messages stay. Only the owner or an admin may.
// It waits until they are gone. If ctx ends once the hubs have begun, it returns nil, and they finish by themselves.
func (g *Group) Trim(ctx context.Context, before uint64) error {
	if before == 0 {
		return fault.Invalid.Errorf("entries are numbered from 1; name the first one to keep")
	}
	return g.shrink(ctx, &proto.GroupShrink{Before: before})
}

func (g *Group) shrink(ctx context.Context, shrink *proto.GroupShrink) error {
	change := &proto.GroupChange{Body: &proto.GroupChange_Shrink{Shrink: shrink}}
	if err := g.changeOrOrder(ctx, change, &proto.GroupOrder{Body: &proto.GroupOrder_Shrink{Shrink: shrink}}); err != nil {
		return err
	}
	for {
		listed, _ := g.describe(ctx) // the change stands, whatever keeps this client from watching it
		if !listed.GetRecord().GetShrinking() || !bell.Sleep(ctx, shrinkCheck) {
			return nil
		}
	}
}

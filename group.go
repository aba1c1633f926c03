package baton

import (
	"context"

	"github.com/baton/baton/internal/wire"
)

// groups is the client's side of that service.
type groups struct{ client *Client }

func newGroups(c *Client, _ Config) (*groups, error) { return &groups{client: c}, nil }

// linked is called for each new link, before its first frame, and must not block.
// The link before it may still be open, and may still be delivering frames to its own handler.
func (g *groups) linked(conn *wire.Conn) wire.Handler { return wire.Refuser(conn) }

// drain is called by Close, while the client is still connected.
func (g *groups) drain(context.Context) error { return nil }

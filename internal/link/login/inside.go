package login

import (
	"context"

	"github.com/baton/baton/internal/rules/identity"
)

// Inside is how a client that runs within a station reaches it, with no credentials file and no socket.
type Inside struct {
	Creds *identity.Creds
	// Open returns a new link. If it fails with fault.Unidentified, the client ends without releasing anything.
	Open func() (*Link, error)
}

type insideKey struct{}

// Context returns a context with which baton.Dial makes such a client. This keeps the choice out of the public Config.
func (in *Inside) Context(ctx context.Context) context.Context {
	return context.WithValue(ctx, insideKey{}, in)
}

// InsideOf reverses Context. It returns nil for any other context.
func InsideOf(ctx context.Context) *Inside {
	in, _ := ctx.Value(insideKey{}).(*Inside)
	return in
}

package groups

import (
	"bytes"
	"context"
	"crypto/sha256"
	"sync"
	"time"

	"github.com/baton/baton/internal/base/proto"
)

// sightingLife is for how long those who follow a group's members are given the same answer on where they are.
const sightingLife = 500 * time.Millisecond

// follow is locate for a reader that asks again and again. However many do, the stations are asked once in each
// sightingLife. A page with the known digest comes back without its members.
func (s *Service) follow(ctx context.Context, page *proto.GroupListing, known []byte) *proto.GroupListing {
	key := string(digestOf(page))
	look, _ := s.sightings.LoadOrStore(key, sync.OnceValue(func() *proto.GroupListing {
		s.locate(context.WithoutCancel(ctx), page) // if this reader left, the others would be told that nobody is there
		page.Digest = digestOf(page)
		time.AfterFunc(sightingLife, func() { s.sightings.Delete(key) })
		return page
	}))
	located := look.(func() *proto.GroupListing)()
	if bytes.Equal(located.Digest, known) {
		return &proto.GroupListing{More: located.More, Digest: known}
	}
	return located
}

func digestOf(page *proto.GroupListing) []byte {
	data, _ := proto.Marshal(page) // its names have been checked, or have come over a link, so they are UTF-8
	sum := sha256.Sum256(data)
	return sum[:]
}

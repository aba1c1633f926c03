package session

import (
	"context"

	"github.com/baton/baton/internal/base/bell"
)

// uploadKey names a blob on its way to a site.
type uploadKey struct{ site, hash string }

// UploadOnce calls upload, unless another caller is already sending that blob to that site. In that case it only waits
// for the other to finish, and does not learn how that went: the site will say if it still lacks the blob.
func (s *Session) UploadOnce(ctx context.Context, site string, hash []byte, upload func() error) error {
	key := uploadKey{site, string(hash)}
	done := make(chan struct{})
	other, busy := s.uploads.LoadOrStore(key, done)
	if busy {
		bell.Wait(ctx, other.(chan struct{}))
		return context.Cause(ctx)
	}
	defer close(done)
	defer s.uploads.Delete(key)
	return upload()
}

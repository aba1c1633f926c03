package consensus

import (
	"sync"

	"github.com/cockroachdb/pebble/v2/vfs"
)

// unnested keeps a disk from being copied during the calls in which vfs.MemFS takes its read lock twice.
// A copy that began between the two would wait for the first, and the second would wait for the copy.
type unnested struct {
	vfs.FS
	copying *sync.Mutex
}

func (d unnested) Link(old, path string) error {
	d.copying.Lock()
	defer d.copying.Unlock()
	return d.FS.Link(old, path)
}

func (d unnested) ReuseForWrite(old, path string, category vfs.DiskWriteCategory) (vfs.File, error) {
	d.copying.Lock()
	defer d.copying.Unlock()
	return d.FS.ReuseForWrite(old, path, category)
}

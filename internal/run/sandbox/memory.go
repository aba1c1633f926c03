package sandbox

import (
	"strconv"

	"github.com/tetratelabs/wazero/experimental"

	"github.com/baton/baton/internal/base/fault"
)

// memory is a guest's linear memory. Its limit belongs to the run and not to the runtime, so compiled code serves every limit.
type memory struct {
	limit   uint64
	space   []byte
	refused bool
}

// Allocate implements experimental.MemoryAllocator.
func (m *memory) Allocate(_, _ uint64) experimental.LinearMemory { return m }

// Reallocate implements experimental.LinearMemory.
func (m *memory) Reallocate(size uint64) []byte {
	if size > m.limit || !m.grow(size) {
		m.refused = true
		return nil
	}
	return m.space[:size:size]
}

func outOfMemory(limit uint64) error {
	size := strconv.FormatFloat(float64(limit)/(1<<20), 'g', 4, 64)
	return fault.Crashed.Errorf("the agent ran out of memory at its limit of %s MiB; raise it with --memory", size)
}

//go:build !unix

package sandbox

func (m *memory) grow(size uint64) bool {
	if m.space == nil || size > uint64(len(m.space)) {
		space := make([]byte, min(2*size, m.limit))
		copy(space, m.space)
		m.space = space
	}
	return true
}

// Free implements experimental.LinearMemory. It may be called twice.
func (m *memory) Free() { m.space = nil }

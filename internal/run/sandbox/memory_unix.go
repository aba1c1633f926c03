//go:build unix

package sandbox

import "golang.org/x/sys/unix"

// grow maps the whole limit at once. Pages cost nothing until they are touched, and growing copies nothing.
func (m *memory) grow(uint64) bool {
	if m.space == nil {
		m.space, _ = unix.Mmap(-1, 0, int(m.limit), unix.PROT_READ|unix.PROT_WRITE, unix.MAP_ANON|unix.MAP_PRIVATE) // nil if it fails
	}
	return m.space != nil
}

// Free implements experimental.LinearMemory. It may be called twice.
func (m *memory) Free() {
	if m.space != nil {
		_ = unix.Munmap(m.space) // it fails only for what is not a mapping
		m.space = nil
	}
}

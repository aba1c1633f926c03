//go:build !unix

package node

import "math"

// fileHandles returns how many files this process may have open.
func fileHandles() uint64 { return math.MaxUint64 }

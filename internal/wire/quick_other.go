//go:build !linux || race

package wire

import "net"

// Quick returns conn. Only Linux has a quicker kind, and the race detector must see each read and write.
func Quick(conn net.Conn) net.Conn { return conn }

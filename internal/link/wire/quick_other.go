//go:build !linux || race

package wire

import "net"

// quicken returns conn. Only Linux has a quicker kind, and the race detector must see each read and write.
func quicken(conn net.Conn) net.Conn { return conn }

// writeNow leaves everything to the next write.
func writeNow(net.Conn, []byte) int { return 0 }

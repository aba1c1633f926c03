//go:build !linux

package wire

import "net"

// quicken returns conn. Only Linux has a quicker kind.
func quicken(conn net.Conn) net.Conn { return conn }

// writeNow leaves everything to the next write.
func writeNow(net.Conn, []byte) int { return 0 }

// awaitBytes leaves the wait to the next read.
func awaitBytes(net.Conn) {}

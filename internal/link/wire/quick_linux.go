//go:build !race

package wire

import (
	"io"
	"net"
	"os"
	"syscall"
	"unsafe"
)

// quicken returns a TCP connection whose reads and writes do not tell Go's scheduler that they are system calls.
//
// They never block, since the socket does not. The usual way wakes the runtime's monitor thread whenever the process
// has been idle, which is before each turn of a lock, and that costs more than the call itself.
func quicken(conn net.Conn) net.Conn {
	if tcp, ok := conn.(*net.TCPConn); ok {
		if raw, err := tcp.SyscallConn(); err == nil {
			return quick{tcp, raw}
		}
	}
	return conn
}

type quick struct {
	net.Conn
	raw syscall.RawConn
}

// quickBytes is the most that one call moves, since the scheduler cannot interrupt it.
const quickBytes = 64 << 10

// move reads or writes once, when the socket is ready for that.
func (q quick) move(op string, call uintptr, ready func(func(fd uintptr) bool) error, b []byte) (int, error) {
	var (
		n     uintptr
		errno syscall.Errno
	)
	err := ready(func(fd uintptr) bool {
		for errno = syscall.EINTR; errno == syscall.EINTR; {
			n, _, errno = syscall.RawSyscall(call, fd, uintptr(unsafe.Pointer(&b[0])), uintptr(min(len(b), quickBytes)))
		}
		return errno != syscall.EAGAIN
	})
	if failure, ok := err.(*net.OpError); ok { //nolint:errorlint // a RawConn returns it bare
		err = failure.Err
	} else if err == nil && errno != 0 {
		err = os.NewSyscallError(op, errno)
	}
	if err != nil {
		return 0, &net.OpError{Op: op, Net: "tcp", Source: q.LocalAddr(), Addr: q.RemoteAddr(), Err: err}
	}
	return int(n), nil
}

func (q quick) Read(b []byte) (int, error) {
	if len(b) == 0 {
		return 0, nil
	}
	n, err := q.move("read", syscall.SYS_READ, q.raw.Read, b)
	if n == 0 && err == nil {
		return 0, io.EOF
	}
	return n, err
}

func (q quick) Write(b []byte) (written int, err error) {
	for written < len(b) && err == nil {
		var n int
		n, err = q.move("write", syscall.SYS_WRITE, q.raw.Write, b[written:])
		written += n
	}
	return written, err
}

// writeNow writes as much of b as the socket has room for. A failure is left for the next write to find.
func writeNow(conn net.Conn, b []byte) (written int) {
	if q, ok := conn.(quick); ok {
		once := func(try func(uintptr) bool) error { return q.raw.Control(func(fd uintptr) { try(fd) }) }
		written, _ = q.move("write", syscall.SYS_WRITE, once, b)
	}
	return written
}

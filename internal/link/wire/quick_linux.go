package wire

import (
	"io"
	"net"
	"os"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"
)

// quicken returns a TCP connection whose reads and writes do not tell Go's scheduler that they are system calls.
// Any other kind of connection is returned as it is.
//
// That is safe because the calls never block: the socket is non-blocking, and the wait until it is ready is still
// left to the runtime. It is worth it because the usual way wakes the runtime's monitor thread whenever the process
// has been idle, which is before each turn of a lock, and that costs more than the call itself.
// BenchmarkRawBesidePlain measures the difference.
func quicken(conn net.Conn) net.Conn {
	tcp, ok := conn.(*net.TCPConn)
	if !ok {
		return conn
	}
	raw, err := tcp.SyscallConn()
	if err != nil {
		return conn
	}
	return quick{Conn: tcp, raw: raw}
}

// quick is a TCP connection that makes raw system calls. Its deadlines and its errors are those of package net.
type quick struct {
	net.Conn
	raw syscall.RawConn
}

// quickBytes is the most that one call moves, since the scheduler cannot interrupt it.
const quickBytes = 64 << 10

func (q quick) Read(b []byte) (int, error) {
	if len(b) == 0 {
		return 0, nil
	}
	var (
		n     int
		errno syscall.Errno
	)
	err := q.raw.Read(func(fd uintptr) (done bool) {
		n, errno = rawRead(fd, b)
		return errno != syscall.EAGAIN
	})
	if err != nil || errno != 0 {
		return 0, q.failure("read", err, errno)
	}
	if n == 0 {
		return 0, io.EOF
	}
	return n, nil
}

func (q quick) Write(b []byte) (written int, err error) {
	for written < len(b) {
		rest := b[written:]
		var (
			n     int
			errno syscall.Errno
		)
		err := q.raw.Write(func(fd uintptr) (done bool) {
			n, errno = rawWrite(fd, rest)
			return errno != syscall.EAGAIN
		})
		if err != nil || errno != 0 {
			return written, q.failure("write", err, errno)
		}
		written += n
	}
	return written, nil
}

// writeNow writes as much of b as the socket has room for. A failure is left for the next write to find.
func writeNow(conn net.Conn, b []byte) (written int) {
	q, ok := conn.(quick)
	if !ok {
		return 0
	}
	_ = q.raw.Control(func(fd uintptr) { written, _ = rawWrite(fd, b) })
	return written
}

// awaitBytes returns once a read would not wait. A failure is left for that read to find.
func awaitBytes(conn net.Conn) {
	q, ok := conn.(quick)
	if !ok {
		return
	}
	_ = q.raw.Read(func(fd uintptr) (done bool) {
		ready, err := unix.Poll([]unix.PollFd{{Fd: int32(fd), Events: unix.POLLIN}}, 0)
		return ready > 0 || err != nil
	})
}

// failure returns the error that package net would. Either the wait for the socket failed, or else the call did.
func (q quick) failure(op string, waitErr error, errno syscall.Errno) error {
	cause := waitErr
	if wrapped, ok := waitErr.(*net.OpError); ok { //nolint:errorlint // a RawConn returns it bare
		cause = wrapped.Err
	}
	if cause == nil {
		cause = os.NewSyscallError(op, errno)
	}
	return &net.OpError{Op: op, Net: "tcp", Source: q.LocalAddr(), Addr: q.RemoteAddr(), Err: cause}
}

func rawRead(fd uintptr, b []byte) (int, syscall.Errno) {
	n, errno := rawCall(syscall.SYS_READ, fd, b)
	if errno == 0 {
		raceAfterRead(fd, b[:n])
	}
	return n, errno
}

func rawWrite(fd uintptr, b []byte) (int, syscall.Errno) {
	raceBeforeWrite()
	n, errno := rawCall(syscall.SYS_WRITE, fd, b)
	raceAfterWrite(b[:n])
	return n, errno
}

// rawCall reads into b or writes it, once. It must not be empty. After a failure, no bytes have moved.
func rawCall(call, fd uintptr, b []byte) (moved int, errno syscall.Errno) {
	size := min(len(b), quickBytes)
	for {
		n, _, errno := syscall.RawSyscall(call, fd, uintptr(unsafe.Pointer(&b[0])), uintptr(size))
		if errno == 0 {
			return int(n), 0
		}
		if errno != syscall.EINTR {
			return 0, errno
		}
	}
}

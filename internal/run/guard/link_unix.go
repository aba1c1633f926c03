//go:build unix

package guard

import (
	"bytes"
	"encoding/gob"
	"net"
	"os"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// order is what an owner tells its guard.
type order struct {
	// Start comes with the program's Files, in the order of their fields.
	Start *Program
	// Watch is a process group that the owner started itself.
	Watch    int
	Deadline time.Duration
	Kill     bool
}

// report is what a guard tells its owner. The first answers Start, and the last has Gone. They may be the same.
type report struct {
	Group int
	Began time.Duration
	Errno syscall.Errno
	Late  bool

	Stop syscall.Signal
	Exit *Exit
	Gone bool
}

// maxFiles is the number of fields in Files.
const maxFiles = 4

// link carries messages and open files over a Unix socket. One goroutine may send while another receives.
type link struct {
	conn *net.UnixConn

	encoder *gob.Encoder
	unsent  bytes.Buffer

	decoder *gob.Decoder
	rights  []byte
	arrived []int
}

func newLink(socket *os.File) (*link, error) {
	conn, err := net.FileConn(socket)
	if err != nil {
		return nil, err
	}
	unixConn, ok := conn.(*net.UnixConn)
	if !ok {
		_ = conn.Close() // it has not been used
		return nil, syscall.EPROTOTYPE
	}
	l := &link{conn: unixConn, rights: make([]byte, unix.CmsgSpace(4*maxFiles))}
	l.encoder = gob.NewEncoder(&l.unsent)
	l.decoder = gob.NewDecoder(l)
	return l, nil
}

// socketPair returns two ends that no other child inherits.
func socketPair() (ours, theirs *os.File, err error) {
	syscall.ForkLock.RLock() // macOS cannot set close-on-exec in the same step
	defer syscall.ForkLock.RUnlock()
	ends, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM, 0)
	if err != nil {
		return nil, nil, err
	}
	unix.CloseOnExec(ends[0])
	unix.CloseOnExec(ends[1])
	return os.NewFile(uintptr(ends[0]), "guard"), os.NewFile(uintptr(ends[1]), "owner"), nil
}

func (l *link) send(message any, files ...int) error {
	defer l.unsent.Reset()
	if err := l.encoder.Encode(message); err != nil {
		return err
	}
	var rights []byte
	if len(files) > 0 {
		rights = unix.UnixRights(files...)
	}
	n, _, err := l.conn.WriteMsgUnix(l.unsent.Bytes(), rights, nil)
	if err == nil && n < l.unsent.Len() {
		_, err = l.conn.Write(l.unsent.Bytes()[n:])
	}
	return err
}

func (l *link) receive(message any) error { return l.decoder.Decode(message) }

// takeFiles returns the files that have arrived so far. They arrive no later than their message.
func (l *link) takeFiles() []int {
	files := l.arrived
	l.arrived = nil
	return files
}

// Read is for the decoder.
func (l *link) Read(b []byte) (int, error) {
	n, rights, _, _, err := l.conn.ReadMsgUnix(b, l.rights)
	if err != nil {
		return 0, err
	}
	messages, err := unix.ParseSocketControlMessage(l.rights[:rights])
	if err != nil || len(messages) == 0 {
		return n, err
	}
	l.arrived, err = unix.ParseUnixRights(&messages[0])
	return n, err
}

// Clock is what deadlines go by. All processes share it, and it runs on while the machine sleeps.
func Clock() time.Duration {
	var now unix.Timespec
	if err := unix.ClockGettime(sharedClock, &now); err != nil {
		panic(err) // it fails only for a clock that does not exist
	}
	return time.Duration(now.Nano())
}

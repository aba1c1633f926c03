package sandbox

import (
	"bufio"
	"encoding/binary"
	"errors"
	"io"
	"os"
	"os/exec"
	"runtime"
	"strings"

	"google.golang.org/protobuf/encoding/protodelim"

	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/rules/agent"
)

const (
	// pieceSize is the most output or log in one event.
	pieceSize  = 64 << 10
	maxMessage = agent.MaxState + 1<<20
)

// child is the parent's handle on a process that calls Serve.
type child struct {
	cmd    *exec.Cmd
	orders *os.File
	pipe   *os.File // under events
	events *bufio.Reader
	stderr head
	exited <-chan struct{}
	code   string // of its last guest, if that compiled
}

// ownCommand returns a command that runs this program again.
func ownCommand(command []string) *exec.Cmd {
	cmd := exec.Command(command[0], command[1:]...)
	cmd.Args[0] = os.Args[0] // the name is for ps
	cmd.Env = []string{}
	return cmd
}

func startChild(command []string) (*child, error) {
	c := &child{cmd: ownCommand(command)}
	stdin, orders, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer stdin.Close()
	events, stdout, err := os.Pipe()
	if err != nil {
		return nil, errors.Join(err, orders.Close())
	}
	defer stdout.Close()
	c.orders = orders
	c.pipe = events
	c.events = bufio.NewReaderSize(events, logBatch)
	c.cmd.Stdin, c.cmd.Stdout, c.cmd.Stderr = stdin, stdout, &c.stderr
	tether(c.cmd, 0)

	c.exited, err = startOnOwnThread(c.cmd)
	if err != nil {
		return nil, errors.Join(err, orders.Close(), events.Close())
	}
	return c, nil
}

// startOnOwnThread starts a command, and returns a channel that is closed once its ProcessState says how it ended.
func startOnOwnThread(cmd *exec.Cmd) (<-chan struct{}, error) {
	started, exited := make(chan error), make(chan struct{})
	go func() {
		defer close(exited)
		// Linux kills a tethered child when the thread that started it ends, so that thread must stay.
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		err := cmd.Start()
		started <- err
		if err == nil {
			_ = cmd.Wait()
		}
	}()
	return exited, <-started
}

func (c *child) alive() bool {
	select {
	case <-c.exited:
		return false
	default:
		return true
	}
}

func (c *child) kill() { _ = c.cmd.Process.Kill() } // it fails only if the child has ended

func (c *child) close() {
	c.kill()
	<-c.exited
	closeFiles(c.orders, c.pipe)
}

// lastWords says how a closed child ended.
func (c *child) lastWords() string {
	line, _, _ := strings.Cut(string(c.stderr), "\n")
	return strings.TrimSuffix(c.cmd.ProcessState.String()+": "+line, ": ")
}

// head keeps the first headBytes of what is written to it.
type head []byte

const headBytes = 512

func (h *head) Write(b []byte) (int, error) {
	room := headBytes - len(*h)
	*h = append(*h, b[:min(len(b), room)]...)
	return len(b), nil
}

// send writes a message behind its length, in one write.
func send(w io.Writer, m proto.Message) error {
	data, err := proto.Marshal(m)
	if err == nil {
		_, err = w.Write(append(binary.AppendUvarint(nil, uint64(len(data))), data...))
	}
	return err
}

func receive(r *bufio.Reader, m proto.Message) error {
	return protodelim.UnmarshalOptions{MaxSize: maxMessage}.UnmarshalFrom(r, m)
}

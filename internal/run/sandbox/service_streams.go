package sandbox

import (
	"cmp"
	"os"
	"sync"
	"sync/atomic"
	"time"

	guards "github.com/baton/baton/internal/run/guard"
)

// strayPatience is how long a process that is out of the guard's reach may keep a silent pipe open.
const strayPatience = time.Second

var pieces = sync.Pool{New: func() any { return new([pieceSize]byte) }}

// streams are the worker's ends of a service's standard files.
type streams struct {
	stdin, stdout, stderr *os.File
	// input identifies the service's standard input, if that is a pipe.
	input os.FileInfo
	// printed gets a value when there has been output. Ended is closed when both output and log have ended.
	printed, ended chan struct{}

	carried  bool
	carriers sync.WaitGroup
	open     atomic.Int32 // how many of output and log have yet to end
	over     atomic.Bool  // the service has gone, so a pipe that stays silent is given up
}

// openStreams returns both ends, which must be closed even after an error. A service that is not fed reads the null device.
func openStreams(fed bool) (*streams, guards.Files, error) {
	s := &streams{printed: make(chan struct{}, 1), ended: make(chan struct{})}
	var (
		theirs                guards.Files
		inErr, outErr, logErr error
	)
	if fed {
		theirs.Stdin, s.stdin, inErr = os.Pipe()
		if inErr == nil {
			s.input, inErr = s.stdin.Stat()
		}
	} else {
		theirs.Stdin, inErr = os.Open(os.DevNull)
	}
	s.stdout, theirs.Stdout, outErr = os.Pipe()
	s.stderr, theirs.Stderr, logErr = os.Pipe()
	return s, theirs, cmp.Or(inErr, outErr, logErr)
}

func (s *streams) close() { closeFiles(s.stdin, s.stdout, s.stderr) }

func closeFiles(files ...*os.File) {
	for _, f := range files {
		_ = f.Close() // nothing is buffered, and it may be nil or closed
	}
}

// carry feeds the service and reads it, until finish has been called.
func (s *streams) carry(w *watch) {
	if s.stdin != nil {
		s.carriers.Go(func() {
			_, _ = s.stdin.Write(w.Input) // a command need not read its input
			closeFiles(s.stdin)
		})
	}
	s.carried = true
	s.open.Store(2)
	s.carriers.Go(func() { s.drain(w, s.stderr, w.log) })
	s.carriers.Go(func() {
		s.drain(w, s.stdout, func(data []byte) error {
			select {
			case s.printed <- struct{}{}:
			default:
			}
			return w.print(data)
		})
	})
}

// drain reads on after take has failed, so that a service which logs while it tidies up does not die of SIGPIPE.
func (s *streams) drain(w *watch, pipe *os.File, take func([]byte) error) {
	piece := pieces.Get().(*[pieceSize]byte)
	defer pieces.Put(piece)
	var refusal error
	for {
		over := s.over.Load()
		if over {
			_ = pipe.SetReadDeadline(time.Now().Add(strayPatience)) // where pipes have none, the read waits
		}
		n, err := pipe.Read(piece[:])
		if err != nil {
			break
		}
		if refusal == nil {
			refusal = take(piece[:n])
		}
		if over && w.ctx.Err() != nil {
			break
		}
	}
	if s.open.Add(-1) == 0 {
		close(s.ended)
	}
}

// finish takes what is still in the pipes of a service that has gone, and closes them.
func (s *streams) finish(w *watch) {
	defer s.close()
	closeFiles(s.stdin)
	s.over.Store(true)
	if !s.carried {
		s.drain(w, s.stderr, w.log)
		s.drain(w, s.stdout, w.print)
		return
	}
	for _, pipe := range []*os.File{s.stdout, s.stderr} {
		_ = pipe.SetReadDeadline(time.Now().Add(strayPatience)) // for a read that is under way
	}
	s.carriers.Wait()
}

//go:build unix

package guard

import (
	"bytes"
	"errors"
	"io"
	"os"
	"os/signal"
	"runtime"
	"slices"
	"syscall"
	"time"
)

const (
	// lookEvery is how often to look for what is left of a program that has exited or is being killed.
	lookEvery = 10 * time.Millisecond
	// longestNap bounds a wait for the deadline, since timers stop while the machine sleeps.
	longestNap = 200 * time.Millisecond
)

// server is the state of a guard's process.
type server struct {
	link *link
	// charge is nil while there is nothing to guard.
	*charge
}

// charge is a job, or a group that the owner has started.
type charge struct {
	group    int
	began    time.Duration
	deadline time.Duration
	watched  bool // the owner started it, so the guard can only kill it, and hears nothing of its end

	// answerBy is when the owner must hear that its program has started, or 0 once it has.
	answerBy time.Duration

	exited  bool // the program's own process has been reaped
	killing bool // all of it is to be killed, again and again until it has gone
	late    bool // the killing began because of the deadline
}

// delivery is an order with the files that came with it.
type delivery struct {
	order
	files []int
}

// Serve is the main function of a guard's process. Socket is its standard input.
func Serve(socket *os.File) {
	runtime.GOMAXPROCS(1) // it does one thing at a time, and waking more threads costs every program
	l, err := newLink(socket)
	if err != nil {
		return // nobody owns it
	}
	adoptOrphans()
	// It ends with its link. These are caught, since programs would inherit their being ignored.
	for _, s := range []os.Signal{syscall.SIGHUP, syscall.SIGINT, syscall.SIGQUIT, syscall.SIGTERM} {
		if !signal.Ignored(s) { // as under nohup
			signal.Notify(make(chan os.Signal, 1), s)
		}
	}
	children := make(chan os.Signal, 1)
	signal.Notify(children, syscall.SIGCHLD)
	orders := make(chan delivery)
	go receiveOrders(l, orders) // it ends with the link

	s := &server{link: l}
	for {
		select {
		case d, open := <-orders:
			if !open {
				s.killAll()
				return
			}
			s.obey(d)
		case <-children:
		case <-s.nextLook():
		}
		s.look()
	}
}

func receiveOrders(l *link, orders chan<- delivery) {
	defer close(orders)
	for {
		var d delivery
		if l.receive(&d.order) != nil {
			return
		}
		if d.Start != nil {
			d.files = l.takeFiles()
		}
		orders <- d
	}
}

func (s *server) report(r report) { _ = s.link.send(r) } // if the owner has died, its orders end too

func (s *server) obey(d delivery) {
	switch {
	case d.Start != nil:
		if refusal := s.start(d.Start, d.files); refusal != nil {
			s.report(*refusal)
		}
	case d.Watch > 1:
		s.charge = &charge{group: d.Watch, deadline: d.Deadline, watched: true}
	case s.charge == nil: // the order crossed the report that the job was gone
	case d.Kill:
		s.killing = true
	case d.Deadline != 0:
		s.deadline = d.Deadline
	}
}

// start leaves the answer to look, unless it returns a refusal.
func (s *server) start(p *Program, files []int) (refusal *report) {
	defer func() {
		for _, file := range files {
			_ = syscall.Close(file) // the program has its own copy
		}
	}()
	if len(files) < 3 { // the kernel drops those that there is no room for
		return &report{Errno: syscall.EMFILE}
	}
	if Clock() >= p.Deadline {
		return &report{Late: true}
	}
	attr := &syscall.ProcAttr{
		Dir: p.Dir, Env: p.Env,
		Files: []uintptr{uintptr(files[0]), uintptr(files[1]), uintptr(files[2])},
		Sys:   &syscall.SysProcAttr{Setpgid: true},
	}
	if len(files) == maxFiles {
		attr.Sys.Foreground = true
		attr.Sys.Ctty = files[3]
	}
	dieWithParent(attr.Sys)
	pid, err := syscall.ForkExec(p.Path, p.Args, attr)
	if errors.Is(err, syscall.ENOEXEC) && isText(p.Path) { // a script with no #! line is the shell's, as execvp(3) has it
		pid, err = syscall.ForkExec("/bin/sh", slices.Concat([]string{"sh", "--", p.Path}, p.Args[1:]), attr)
	}
	if err != nil {
		errno := syscall.EINVAL
		errors.As(err, &errno)
		return &report{Errno: errno}
	}
	now := Clock()
	s.charge = &charge{group: pid, began: now, deadline: p.Deadline, answerBy: min(now+p.Linger, p.Deadline)}
	return nil
}

// isText tells a script from a program for another kind of machine as shells do, by its first line.
func isText(path string) bool {
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer file.Close()
	head, err := io.ReadAll(io.LimitReader(file, 128))
	line, _, _ := bytes.Cut(head, []byte("\n"))
	return err == nil && !bytes.Contains(line, []byte{0})
}

// nextLook returns when to look again if nothing happens first. A nil channel is never.
func (s *server) nextLook() <-chan time.Time {
	switch {
	case s.charge == nil:
		return nil
	case s.answerBy != 0:
		return time.After(s.answerBy - Clock())
	case s.exited || s.killing:
		return time.After(lookEvery)
	case s.deadline == Never:
		return nil
	}
	return time.After(min(s.deadline-Clock(), longestNap))
}

// look keeps the deadline, and tells the owner what has become of the job.
func (s *server) look() {
	if s.charge == nil {
		return
	}
	if !s.killing && Clock() >= s.deadline {
		s.killing = true
		s.late = true
	}
	if s.killing {
		s.kill()
	}
	if s.watched {
		if s.killing {
			s.charge = nil
		}
		return
	}
	news, childless := s.reap()
	news.Gone = s.exited && childless && !groupLingers(s.group)
	if s.answerBy != 0 && (news != (report{}) || Clock() >= s.answerBy) {
		news.Group = s.group
		news.Began = s.began
		s.answerBy = 0
	}
	if news != (report{}) {
		s.report(news)
	}
	if news.Gone {
		s.charge = nil
	}
}

// kill is repeated until nothing is left, since a process may fork just before it is killed.
func (s *server) kill() {
	// Once the program has been reaped and its group is empty, the number may become another's.
	if !s.exited || groupLingers(s.group) {
		_ = syscall.Kill(-s.group, syscall.SIGKILL) // it may have ended
	}
	for _, pid := range descendants(os.Getpid()) {
		_ = syscall.Kill(pid, syscall.SIGKILL)
	}
}

// reap collects every child that has ended, and returns any news of the program's own process.
func (s *server) reap() (news report, childless bool) {
	for {
		var status syscall.WaitStatus
		pid, err := syscall.Wait4(-1, &status, syscall.WNOHANG|syscall.WUNTRACED, nil)
		switch {
		case errors.Is(err, syscall.EINTR):
		case err != nil: // there is no child to wait for
			return news, true
		case pid == 0: // the rest are still running
			return news, false
		case pid != s.group || s.exited: // an adopted descendant, whose end is no news
		case status.Stopped():
			news.Stop = status.StopSignal()
		case status.Signaled():
			s.exited = true
			news = report{Exit: &Exit{Code: 128 + int(status.Signal()), Signal: status.Signal(), Late: s.late}}
		default:
			s.exited = true
			news = report{Exit: &Exit{Code: status.ExitStatus(), Late: s.late}}
		}
	}
}

// killAll is for when the owner has died.
func (s *server) killAll() {
	giveUp := Clock() + KillPatience
	for s.charge != nil && Clock() < giveUp {
		s.killing = true
		s.look()
		time.Sleep(lookEvery)
	}
}

package launch

import "bytes"

// maxLine is how much of a first line is kept. One that goes on for longer is taken to end there.
const maxLine = 4 << 10

// firstLine is a writer that keeps the first line, and drops the rest. One goroutine writes, and any may call get.
type firstLine struct {
	text  []byte
	whole chan struct{} // closed once text will change no more
}

func newFirstLine() *firstLine { return &firstLine{whole: make(chan struct{})} }

func (l *firstLine) Write(b []byte) (int, error) {
	if l.isWhole() {
		return len(b), nil
	}
	part, _, ended := bytes.Cut(b, []byte("\n"))
	room := maxLine - len(l.text)
	l.text = append(l.text, part[:min(len(part), room)]...)
	if ended || len(l.text) == maxLine {
		close(l.whole)
	}
	return len(b), nil
}

// get returns the line without its line break, if all of it has come.
func (l *firstLine) get() (line string, whole bool) {
	if !l.isWhole() {
		return "", false
	}
	return string(l.text), true
}

func (l *firstLine) isWhole() bool {
	select {
	case <-l.whole:
		return true
	default:
		return false
	}
}

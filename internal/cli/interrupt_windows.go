package cli

// die returns the exit code that stands for the signal, since no process dies by one here.
func (e signalExit) die() int { return 128 + int(e.signal) }

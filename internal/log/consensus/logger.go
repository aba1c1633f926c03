package consensus

import (
	"context"
	"fmt"
	"log/slog"
)

// brokenInvariant is what Raft panics with when the log contradicts what it has been told.
type brokenInvariant string

func (b brokenInvariant) Error() string { return string(b) }

// raftLogger passes all that Raft says to the debug level.
type raftLogger struct{ log *slog.Logger }

func (r raftLogger) Debugf(format string, v ...any) {
	if r.log.Enabled(context.Background(), slog.LevelDebug) {
		r.log.Debug("raft: " + fmt.Sprintf(format, v...))
	}
}

func (r raftLogger) Debug(v ...any)                   { r.Debugf("%s", fmt.Sprint(v...)) }
func (r raftLogger) Info(v ...any)                    { r.Debug(v...) }
func (r raftLogger) Infof(format string, v ...any)    { r.Debugf(format, v...) }
func (r raftLogger) Warning(v ...any)                 { r.Debug(v...) }
func (r raftLogger) Warningf(format string, v ...any) { r.Debugf(format, v...) }
func (r raftLogger) Error(v ...any)                   { r.Debug(v...) }
func (r raftLogger) Errorf(format string, v ...any)   { r.Debugf(format, v...) }
func (r raftLogger) Fatal(v ...any)                   { r.Panic(v...) }
func (r raftLogger) Fatalf(format string, v ...any)   { r.Panicf(format, v...) }
func (r raftLogger) Panic(v ...any)                   { panic(brokenInvariant(fmt.Sprint(v...))) }

func (r raftLogger) Panicf(format string, v ...any) {
	// Raft formats some storage errors into its message, and they keep their own meaning.
	for _, arg := range v {
		if err, ok := arg.(error); ok {
			panic(err)
		}
	}
	r.Panic(fmt.Sprintf(format, v...))
}

package worker

// This file passes a service's directories on to the next member of its batch. Making and removing them is much
// of what a brief command costs, above all on a disk that discards.
//
// Nothing of one run may reach the next. So the directories get new names, in case a path was given to a daemon, and
// must then be empty and unchanged. A daemon could also have been made to hold one open, as a container's mount is.
// That is why only a run that was over within moments leaves any, and only to the same signed plan.

import (
	"github.com/baton/baton/internal/rules/agent"
)

// leftover is the directories that a runner has kept. The zero value is none.
type leftover struct {
	dir   scratch
	batch string
}

// takeScratch returns an attempt's empty output directory and, for a service, its empty working directory.
func (a *attempt) takeScratch(left *leftover) (scratch, error) {
	batch, _ := agent.Member(a.Leg.Id)
	if dir := left.dir; dir != "" && left.batch == batch && a.step.Service != "" {
		*left = leftover{}
		return dir, nil
	}
	a.link.dropLeftover(left)
	return a.link.newScratch(a.step.Service != "")
}

// passOn keeps the directories of a service's brief run, if they are as good as new. Either way they may have a new name.
func (a *attempt) passOn(dir scratch, left *leftover) (renamed scratch, kept bool) {
	l := a.link
	batch, _ := agent.Member(a.Leg.Id)
	// Directories that have anything in them keep their names, to which a link may point.
	if batch == "" || l.asNew == (scratchState{}) || inspect(dir) != l.asNew {
		return dir, false
	}
	renamed = l.scratchName()
	if rename(dir.out(), renamed.out()) != nil {
		return dir, false
	}
	if rename(dir.work(), renamed.work()) != nil {
		l.clear(dir.work())
		return renamed, false
	}
	if inspect(renamed) != l.asNew || !touch(renamed) { // a daemon may have written just before the names changed
		return renamed, false
	}
	*left = leftover{dir: renamed, batch: batch}
	return renamed, true
}

func (w *worker) dropLeftover(left *leftover) {
	if left.dir != "" {
		w.clear(left.dir.out())
		w.clear(left.dir.work())
	}
	*left = leftover{}
}

// studyScratch notes what new directories are like here, which depends on the umask and on their parent.
func (w *worker) studyScratch() error {
	dir, err := w.newScratch(true)
	if err != nil {
		return err
	}
	w.asNew = inspect(dir)
	w.dropLeftover(&leftover{dir: dir})
	return nil
}

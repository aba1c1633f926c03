package worker

import "golang.org/x/sys/unix"

// scratchState is what a service could have changed about its two empty directories. It is zero if either is not one.
type scratchState [2]dirState

type dirState struct {
	mode, owner, group uint32
	attributeBytes     int
}

func inspect(dir scratch) (state scratchState) {
	for i, path := range []string{dir.out(), dir.work()} {
		var empty bool
		if state[i], empty = inspectDir(path); !empty {
			return scratchState{}
		}
	}
	return state
}

func inspectDir(path string) (state dirState, empty bool) {
	descriptor, err := unix.Open(path, unix.O_RDONLY|unix.O_DIRECTORY|unix.O_NOFOLLOW|unix.O_CLOEXEC, 0)
	if err != nil {
		return state, false
	}
	defer unix.Close(descriptor)
	var info unix.Stat_t
	if unix.Fstat(descriptor, &info) != nil {
		return state, false
	}
	state = dirState{mode: info.Mode, owner: info.Uid, group: info.Gid}
	state.attributeBytes, _ = unix.Flistxattr(descriptor, nil) // where there can be none, it fails in the same way each time
	var entries [512]byte                                      // room for the two dots and the longest name
	n, err := unix.ReadDirent(descriptor, entries[:])
	if err != nil {
		return state, false
	}
	_, count, _ := unix.ParseDirent(entries[:n], 1, nil) // it passes over the dots
	return state, count == 0
}

func rename(from, to string) error { return unix.Rename(from, to) }

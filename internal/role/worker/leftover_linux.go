package worker

import (
	"fmt"
	"strings"

	"golang.org/x/sys/unix"
)

// scratchState is what a service could have changed about its two empty directories. It is zero if either is not one.
type scratchState [2]dirState

type dirState struct {
	mode, owner, group uint32
	flags              uint32 // as chattr sets them
	attributes         string // the extended ones, such as ACLs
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
	state.flags, _ = unix.IoctlGetUint32(descriptor, unix.FS_IOC_GETFLAGS) // some file systems have none
	state.attributes = attributesOf(descriptor)
	var entries [512]byte // room for the two dots and the longest name
	n, err := unix.ReadDirent(descriptor, entries[:])
	if err != nil {
		return state, false
	}
	_, count, _ := unix.ParseDirent(entries[:n], 1, nil) // it passes over the dots
	return state, count == 0
}

// attributesOf returns the names and values of a file's extended attributes. What cannot be read stands as its error.
func attributesOf(descriptor int) (all string) {
	var names, value [1024]byte
	n, err := unix.Flistxattr(descriptor, names[:])
	if err != nil {
		return err.Error()
	}
	for name := range strings.FieldsFuncSeq(string(names[:n]), func(r rune) bool { return r == 0 }) {
		size, err := unix.Fgetxattr(descriptor, name, value[:])
		all += fmt.Sprintf("%q %q %v\n", name, value[:max(size, 0)], err)
	}
	return all
}

// touch gives both directories the present time, and reports whether it could.
func touch(dir scratch) bool {
	return unix.Utimes(dir.out(), nil) == nil && unix.Utimes(dir.work(), nil) == nil
}

func rename(from, to string) error { return unix.Rename(from, to) }

package wasi

import (
	"encoding/binary"
	"errors"
	"io/fs"
	"syscall"

	"github.com/tetratelabs/wazero/api"
	"github.com/tetratelabs/wazero/sys"
)

// errno is what a call returns to the guest. The numbers in this file are those of WASI preview 1.
type errno uint32

const (
	success        errno = 0
	errAcces       errno = 2
	errBadf        errno = 8
	errBusy        errno = 10
	errDquot       errno = 19
	errExist       errno = 20
	errFbig        errno = 22
	errIlseq       errno = 25
	errInval       errno = 28
	errIO          errno = 29
	errIsdir       errno = 31
	errLoop        errno = 32
	errMfile       errno = 33
	errMlink       errno = 34
	errNametoolong errno = 37
	errNfile       errno = 41
	errNoent       errno = 44
	errNospc       errno = 51
	errNotdir      errno = 54
	errNotempty    errno = 55
	errNotsock     errno = 57
	errNotsup      errno = 58
	errPerm        errno = 63
	errRofs        errno = 69
	errSpipe       errno = 70
	errXdev        errno = 75
)

var hostErrors = map[syscall.Errno]errno{
	syscall.EACCES: errAcces, syscall.EBADF: errBadf, syscall.EBUSY: errBusy, syscall.EDQUOT: errDquot,
	syscall.EEXIST: errExist, syscall.EFBIG: errFbig, syscall.EILSEQ: errIlseq, syscall.EINVAL: errInval,
	syscall.EISDIR: errIsdir, syscall.ELOOP: errLoop, syscall.EMFILE: errMfile, syscall.EMLINK: errMlink,
	syscall.ENAMETOOLONG: errNametoolong, syscall.ENFILE: errNfile, syscall.ENOENT: errNoent, syscall.ENOSPC: errNospc,
	syscall.ENOTDIR: errNotdir, syscall.ENOTEMPTY: errNotempty, syscall.ENOTSUP: errNotsup, syscall.EPERM: errPerm,
	syscall.EROFS: errRofs, syscall.EXDEV: errXdev,
}

// errnoOf translates an error of the host's.
func errnoOf(err error) errno {
	number, _ := errors.AsType[syscall.Errno](err)
	switch {
	case err == nil:
		return success
	case hostErrors[number] != success:
		return hostErrors[number]
	case errors.Is(err, fs.ErrNotExist): // Windows has numbers of its own
		return errNoent
	case errors.Is(err, fs.ErrExist):
		return errExist
	case errors.Is(err, fs.ErrPermission), escapes(err):
		return errAcces
	default:
		return errIO
	}
}

// escapes reports whether an os.Root refused a path as leading out of it. That is its one error with no number.
func escapes(err error) bool {
	_, numbered := errors.AsType[syscall.Errno](err)
	return err != nil && !numbered
}

// The types of file.
const (
	typeUnknown     = 0
	typeBlockDevice = 1
	typeCharDevice  = 2
	typeDirectory   = 3
	typeRegular     = 4
	typeLink        = 7
)

func typeOf(mode fs.FileMode) byte {
	switch {
	case mode.IsRegular():
		return typeRegular
	case mode.IsDir():
		return typeDirectory
	case mode&fs.ModeSymlink != 0:
		return typeLink
	case mode&fs.ModeCharDevice != 0:
		return typeCharDevice
	case mode&fs.ModeDevice != 0:
		return typeBlockDevice
	default:
		return typeUnknown
	}
}

// The flags of a descriptor.
const (
	flagAppend = 1 << iota
	flagDataSync
	flagNonblock
	flagReadSync
	flagSync

	syncFlags = flagDataSync | flagReadSync | flagSync
)

// The flags of path_open.
const (
	openCreate = 1 << iota
	openDirectory
	openExclusive
	openTruncate
)

// lookupFollow has a call follow a link at the end of its path.
const lookupFollow = 1

// The rights of a descriptor. Only those to read and to write are enforced; a mount's own rules stand for the rest.
const (
	rightDatasync = 1 << iota
	rightRead
	rightSeek
	rightSetFlags
	rightSync
	rightTell
	rightWrite
	rightAdvise
	rightAllocate
	rightPathCreateDirectory
	rightPathCreateFile
	rightPathLinkSource
	rightPathLinkTarget
	rightPathOpen
	rightReaddir
	rightPathReadlink
	rightPathRenameSource
	rightPathRenameTarget
	rightPathStat
	_ // to truncate by path, which no call does
	rightPathSetTimes
	rightStat
	rightSetSize
	rightSetTimes
	rightPathSymlink
	rightPathRemoveDirectory
	rightPathUnlink
	rightPoll

	commonRights = rightDatasync | rightSetFlags | rightSync | rightStat | rightSetTimes
	fileRights   = commonRights | rightRead | rightWrite | rightSeek | rightTell | rightAdvise | rightAllocate | rightSetSize | rightPoll
	dirRights    = commonRights | rightReaddir | rightPathOpen | rightPathCreateDirectory | rightPathCreateFile |
		rightPathLinkSource | rightPathLinkTarget | rightPathReadlink | rightPathSymlink | rightPathRenameSource |
		rightPathRenameTarget | rightPathStat | rightPathSetTimes | rightPathRemoveDirectory | rightPathUnlink
)

var little = binary.LittleEndian

var errAddress = errors.New("a WASI call was given an address outside the module's memory")

// view returns part of a guest's memory, for reading or writing. It traps the guest if that is out of bounds.
func view(m api.Module, address uint32, size uint64) []byte {
	if size == 0 {
		return nil
	}
	data, ok := m.Memory().Read(address, uint32(size))
	if !ok || uint64(len(data)) != size {
		panic(errAddress)
	}
	return data
}

func put32(m api.Module, address uint32, n int)   { little.PutUint32(view(m, address, 4), uint32(n)) }
func put64(m api.Module, address uint32, n int64) { little.PutUint64(view(m, address, 8), uint64(n)) }

// putStat writes a filestat.
func putStat(m api.Module, address uint32, s sys.Stat_t) {
	out := view(m, address, 64)
	for i, field := range []uint64{s.Dev, s.Ino, uint64(typeOf(s.Mode)), s.Nlink, uint64(s.Size), uint64(s.Atim), uint64(s.Mtim), uint64(s.Ctim)} {
		little.PutUint64(out[8*i:], field)
	}
}

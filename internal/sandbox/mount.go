package sandbox

import (
	"cmp"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"syscall"
	"time"

	"github.com/tetratelabs/wazero"
	wasm "github.com/tetratelabs/wazero/experimental/sys"
	"github.com/tetratelabs/wazero/experimental/sysfs"
	"github.com/tetratelabs/wazero/sys"

	"github.com/baton/baton/internal/agent"
	"github.com/baton/baton/internal/fault"
	"github.com/baton/baton/internal/proto"
)

// entryCost is what a new file or directory counts for in a quota.
const entryCost = 16 << 10

var errQuota = fault.TooLarge.Errorf("the agent was stopped: it wrote too much to %s; keep larger data in a worker's --dir", agent.OutDir)

// mount is a directory as a guest sees it. wazero's own follow links out of theirs, so every path here goes through
// an os.Root. A guest can make no links, and can open only regular files and directories.
type mount struct {
	wasm.UnimplementedFS
	*proto.SandboxMount
	opened *os.Root
	made   bool
	spent  uint64
}

// mounts are a guest's files.
type mounts []*mount

// mountAll must be followed by close, even if it fails. The worker's own directories, which have quotas, are opened only if they are used.
func mountAll(list []*proto.SandboxMount) (all mounts, err error) {
	for _, wanted := range list {
		m := &mount{SandboxMount: wanted}
		if all = append(all, m); m.Quota == 0 && err == nil {
			err = m.open()
		}
	}
	return all, err
}

func (all mounts) config() wazero.FSConfig {
	config := wazero.NewFSConfig()
	for _, m := range all {
		config = config.(sysfs.FSConfig).WithSysFSMount(m, m.Guest)
	}
	return config
}

// madeNothing reports whether the guest has made no file or directory.
func (all mounts) madeNothing() bool {
	return !slices.ContainsFunc(all, func(m *mount) bool { return m.made })
}

func (all mounts) close() {
	for _, m := range all {
		if m.opened != nil {
			_ = m.opened.Close() // it was only read
		}
	}
}

func (m *mount) open() (err error) {
	if m.opened, err = os.OpenRoot(string(m.Host)); err != nil {
		return fault.CannotRun.Errorf("the worker cannot open the directory for %s (%w); check its --dir", m.Guest, errors.Unwrap(err))
	}
	return nil
}

// root stops the guest if the directory cannot be opened, as spend does.
func (m *mount) root() *os.Root {
	if m.opened == nil {
		if err := m.open(); err != nil {
			panic(err)
		}
	}
	return m.opened
}

// errno is EACCES for an error that has no number, as when a path leads out of the root.
func errno(err error) wasm.Errno {
	if number, ok := errors.AsType[syscall.Errno](err); ok {
		return wasm.UnwrapOSError(number)
	}
	switch {
	case err == nil || errors.Is(err, io.EOF):
		return 0
	case errors.Is(err, fs.ErrClosed):
		return wasm.EBADF
	default:
		return wasm.EACCES
	}
}

// spend stops the guest if it passes the quota: the runtime turns the panic into the error of its run.
func (m *mount) spend(bytes uint64) {
	if m.spent += min(bytes, m.Quota+1); m.Quota > 0 && m.spent > m.Quota {
		panic(errQuota)
	}
}

// change makes a change, unless the mount is read-only.
func (m *mount) change(do func() error) wasm.Errno {
	if !m.Writable {
		return wasm.EROFS
	}
	return errno(do())
}

func stat(info fs.FileInfo, err error) (sys.Stat_t, wasm.Errno) {
	if err != nil {
		return sys.Stat_t{}, errno(err)
	}
	return sys.NewStat_t(info), 0
}

func (m *mount) OpenFile(name string, oflag wasm.Oflag, _ fs.FileMode) (wasm.File, wasm.Errno) {
	flags := 0
	for theirs, ours := range map[wasm.Oflag]int{
		wasm.O_RDWR: os.O_RDWR, wasm.O_WRONLY: os.O_WRONLY, wasm.O_CREAT: os.O_CREATE, wasm.O_EXCL: os.O_EXCL, wasm.O_TRUNC: os.O_TRUNC,
	} {
		if oflag&theirs != 0 {
			flags |= ours
		}
	}
	name, m.made = cmp.Or(name, "."), m.made || oflag&wasm.O_CREAT != 0
	info, err := m.root().Stat(name)
	switch {
	case flags != 0 && !m.Writable:
		return nil, wasm.EROFS
	case err != nil && oflag&wasm.O_CREAT != 0:
		m.spend(entryCost)
	case err != nil:
		return nil, errno(err)
	case !info.IsDir() && oflag&wasm.O_DIRECTORY != 0:
		return nil, wasm.ENOTDIR
	case !info.IsDir() && !info.Mode().IsRegular():
		return nil, wasm.EACCES
	}
	f, err := m.root().OpenFile(name, flags, 0o666)
	if err != nil {
		return nil, errno(err)
	}
	return &file{mount: m, name: name, file: f, appends: oflag&wasm.O_APPEND != 0}, 0
}

func (m *mount) Stat(name string) (sys.Stat_t, wasm.Errno) {
	return stat(m.root().Stat(cmp.Or(name, ".")))
}

func (m *mount) Lstat(name string) (sys.Stat_t, wasm.Errno) {
	return stat(m.root().Lstat(cmp.Or(name, ".")))
}

func (m *mount) Readlink(name string) (string, wasm.Errno) {
	target, err := m.root().Readlink(name)
	return filepath.ToSlash(target), errno(err)
}

func (m *mount) Mkdir(name string, _ fs.FileMode) wasm.Errno {
	m.made = true
	m.spend(entryCost)
	return m.change(func() error { return m.root().Mkdir(name, 0o777) })
}

func (m *mount) Rename(from, to string) wasm.Errno {
	return m.change(func() error { return m.root().Rename(from, to) })
}

func (m *mount) Rmdir(name string) wasm.Errno  { return m.remove(name, true, wasm.ENOTDIR) }
func (m *mount) Unlink(name string) wasm.Errno { return m.remove(name, false, wasm.EISDIR) }

func (m *mount) remove(name string, dir bool, otherwise wasm.Errno) wasm.Errno {
	if info, err := m.root().Lstat(name); err == nil && info.IsDir() != dir {
		return otherwise
	}
	return m.change(func() error { return m.root().Remove(name) })
}

func (m *mount) Utimens(name string, accessed, modified int64) wasm.Errno {
	moment := func(nanoseconds int64) time.Time {
		if nanoseconds == wasm.UTIME_OMIT {
			return time.Time{}
		}
		return time.Unix(0, nanoseconds)
	}
	return m.change(func() error { return m.root().Chtimes(name, moment(accessed), moment(modified)) })
}

// file is an open file or directory of a mount.
type file struct {
	mount   *mount
	name    string
	file    *os.File
	appends bool
}

func (f *file) Stat() (sys.Stat_t, wasm.Errno) { return stat(f.file.Stat()) }

func (f *file) Dev() (uint64, wasm.Errno) {
	s, failure := f.Stat()
	return s.Dev, failure
}

func (f *file) Ino() (sys.Inode, wasm.Errno) {
	s, failure := f.Stat()
	return s.Ino, failure
}

func (f *file) IsDir() (bool, wasm.Errno) {
	s, failure := f.Stat()
	return s.Mode.IsDir(), failure
}

func (f *file) IsAppend() bool { return f.appends }

func (f *file) SetAppend(on bool) wasm.Errno {
	f.appends = on
	return 0
}

func counted[N int | int64](n N, err error) (N, wasm.Errno) { return n, errno(err) }

func (f *file) Read(b []byte) (int, wasm.Errno)            { return counted(f.file.Read(b)) }
func (f *file) Pread(b []byte, at int64) (int, wasm.Errno) { return counted(f.file.ReadAt(b, at)) }

// seekOffset keeps go vet from taking Seek, whose signature wazero sets, for a mistyped io.Seeker.
type seekOffset = int64

func (f *file) Seek(offset seekOffset, whence int) (int64, wasm.Errno) {
	return counted(f.file.Seek(offset, whence))
}

func (f *file) Readdir(n int) ([]wasm.Dirent, wasm.Errno) {
	infos, err := f.file.Readdir(n)
	entries := make([]wasm.Dirent, len(infos))
	for i, info := range infos {
		entries[i] = wasm.Dirent{Name: info.Name(), Type: info.Mode().Type(), Ino: sys.NewStat_t(info).Ino}
	}
	return entries, errno(err)
}

func (f *file) Write(b []byte) (int, wasm.Errno) {
	if f.mount.spend(uint64(len(b))); f.appends {
		if _, err := f.file.Seek(0, io.SeekEnd); err != nil {
			return 0, errno(err)
		}
	}
	return counted(f.file.Write(b))
}

func (f *file) Pwrite(b []byte, at int64) (int, wasm.Errno) {
	f.mount.spend(uint64(len(b)))
	return counted(f.file.WriteAt(b, at))
}

func (f *file) Truncate(size int64) wasm.Errno {
	return f.mount.change(func() error { return f.file.Truncate(size) })
}

func (f *file) Utimens(accessed, modified int64) wasm.Errno {
	return f.mount.Utimens(f.name, accessed, modified)
}

func (f *file) Sync() wasm.Errno     { return errno(f.file.Sync()) }
func (f *file) Datasync() wasm.Errno { return f.Sync() }
func (f *file) Close() wasm.Errno    { return errno(f.file.Close()) }

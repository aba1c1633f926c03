// Package wasi gives a WebAssembly guest the descriptors, files and polling of WASI preview 1.
//
// wazero provides the rest: arguments, variables, clocks and randomness. Its own file layer does not serve, because it
// follows links out of a mount, knows an open directory only by the name that it once had, and keeps its descriptors
// where no host can reach them.
//
// Invariant: every path that a guest gives is resolved by an [os.Root] that lies within one of its mounts.
package wasi

import (
	"bytes"
	"context"
	"io"
	"slices"

	"github.com/tetratelabs/wazero"
	"github.com/tetratelabs/wazero/api"
	"github.com/tetratelabs/wazero/imports/wasi_snapshot_preview1"
)

// ModuleName is what a guest imports WASI from.
const ModuleName = wasi_snapshot_preview1.ModuleName

// Host serves the guests of one runtime, one at a time.
type Host struct {
	// open is indexed by descriptor. A closed one is nil.
	open []*descriptor
}

// Instantiate adds WASI to a runtime. Its guests must be configured with [Nanotime].
func Instantiate(ctx context.Context, runtime wazero.Runtime) (*Host, error) {
	h := new(Host)
	builder := runtime.NewHostModuleBuilder(ModuleName)
	wasi_snapshot_preview1.NewFunctionExporter().ExportFunctions(builder)
	for name, function := range h.functions() {
		bind(builder.NewFunctionBuilder(), function).Export(name)
	}
	_, err := builder.Instantiate(ctx)
	return h, err
}

// bind has wazero call a function by reflection, unless it has the signature of fd_read and fd_write.
// Those are called most, and reflection costs as much as a small write.
func bind(builder wazero.HostFunctionBuilder, function any) wazero.HostFunctionBuilder {
	frequent, ok := function.(func(context.Context, api.Module, uint32, uint32, uint32, uint32) errno)
	if !ok {
		return builder.WithFunc(function)
	}
	call := func(ctx context.Context, m api.Module, stack []uint64) {
		stack[0] = uint64(frequent(ctx, m, uint32(stack[0]), uint32(stack[1]), uint32(stack[2]), uint32(stack[3])))
	}
	const i32 = api.ValueTypeI32
	return builder.WithGoModuleFunction(api.GoModuleFunc(call), []api.ValueType{i32, i32, i32, i32}, []api.ValueType{i32})
}

// functions are all those of WASI that take a descriptor.
func (h *Host) functions() map[string]any {
	return map[string]any{
		"fd_advise":               h.fdAdvise,
		"fd_allocate":             h.fdAllocate,
		"fd_close":                h.fdClose,
		"fd_datasync":             h.fdSync,
		"fd_fdstat_get":           h.fdFdstatGet,
		"fd_fdstat_set_flags":     h.fdFdstatSetFlags,
		"fd_fdstat_set_rights":    h.fdFdstatSetRights,
		"fd_filestat_get":         h.fdFilestatGet,
		"fd_filestat_set_size":    h.fdFilestatSetSize,
		"fd_filestat_set_times":   h.fdFilestatSetTimes,
		"fd_pread":                h.fdPread,
		"fd_prestat_dir_name":     h.fdPrestatDirName,
		"fd_prestat_get":          h.fdPrestatGet,
		"fd_pwrite":               h.fdPwrite,
		"fd_read":                 h.fdRead,
		"fd_readdir":              h.fdReaddir,
		"fd_renumber":             h.fdRenumber,
		"fd_seek":                 h.fdSeek,
		"fd_sync":                 h.fdSync,
		"fd_tell":                 h.fdTell,
		"fd_write":                h.fdWrite,
		"path_create_directory":   h.pathCreateDirectory,
		"path_filestat_get":       h.pathFilestatGet,
		"path_filestat_set_times": h.pathFilestatSetTimes,
		"path_link":               h.pathLink,
		"path_open":               h.pathOpen,
		"path_readlink":           h.pathReadlink,
		"path_remove_directory":   h.pathRemoveDirectory,
		"path_rename":             h.pathRename,
		"path_symlink":            h.pathSymlink,
		"path_unlink_file":        h.pathUnlinkFile,
		"poll_oneoff":             h.pollOneoff,
		"sock_accept":             func(fd, _, _ uint32) errno { return h.noSocket(fd) },
		"sock_recv":               func(fd, _, _, _, _, _ uint32) errno { return h.noSocket(fd) },
		"sock_send":               func(fd, _, _, _, _ uint32) errno { return h.noSocket(fd) },
		"sock_shutdown":           func(fd, _ uint32) errno { return h.noSocket(fd) },
	}
}

// Begin opens the next guest's standard streams and mounts. It must be followed by End.
func (h *Host) Begin(input []byte, output, log io.Writer, mounts Mounts) {
	h.open = []*descriptor{{reader: bytes.NewReader(input)}, {writer: output}, {writer: log}}
	for _, m := range mounts {
		h.open = append(h.open, &descriptor{mount: m, path: ".", preopened: true})
	}
}

// End closes what the guest has left open.
func (h *Host) End() {
	for _, d := range h.open {
		if d != nil {
			_ = d.close() // as when a process exits, there is nobody to tell
		}
	}
	h.open = nil
}

// add gives d the lowest free number.
func (h *Host) add(d *descriptor) uint32 {
	fd := slices.Index(h.open, nil)
	if fd < 0 {
		fd = len(h.open)
		h.open = append(h.open, nil)
	}
	h.open[fd] = d
	return uint32(fd)
}

// find returns nil unless fd is open.
func (h *Host) find(fd uint32) *descriptor {
	if uint64(fd) >= uint64(len(h.open)) {
		return nil
	}
	return h.open[fd]
}

// stream returns a file or a standard stream. To whatever moves bytes, a directory is a bad descriptor.
func (h *Host) stream(fd uint32) (*descriptor, errno) {
	d := h.find(fd)
	if d == nil || d.isDir() {
		return nil, errBadf
	}
	return d, success
}

// file returns a regular file.
func (h *Host) file(fd uint32) (*descriptor, errno) {
	d, failure := h.stream(fd)
	if failure == success && d.file == nil {
		return nil, errSpipe
	}
	return d, failure
}

// noSocket answers every call on a socket, since a guest has none.
func (h *Host) noSocket(fd uint32) errno {
	if _, failure := h.stream(fd); failure != success {
		return failure
	}
	return errNotsock
}

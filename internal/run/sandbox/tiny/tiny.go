// Package tiny assembles WebAssembly modules of a few instructions, which tests can compile in no time.
package tiny

import (
	"encoding/binary"
	"slices"
)

// Module is one function, and a memory that starts with Text.
type Module struct {
	// Code is the function's instructions.
	Code [][]byte
	Text string
	// Pages is the first size of the memory; by default 2.
	Pages uint64
	// Export replaces _start as the function's name, and Import replaces WASI as the source of its imports.
	Export, Import string
}

// Instructions that take no operands.
var (
	Trap = []byte{0x00}
	// Grow adds a page to the memory, and traps if it is refused.
	Grow = slices.Concat(constant(1), []byte{0x40, 0}, constant(-1), []byte{0x46, 0x04, 0x40, 0x00, 0x0b})
	// Recurse calls the function itself.
	Recurse = []byte{0x10, 2}
)

// Forever repeats instructions.
func Forever(code ...[]byte) []byte {
	return slices.Concat([]byte{0x03, 0x40}, slices.Concat(code...), []byte{0x0c, 0, 0x0b})
}

// Write writes the first size bytes of the memory, up to 64 KiB, to a file descriptor.
func Write(fd, size int32) []byte {
	const vector = 1 << 16 // past the text. Its address field stays 0.
	return slices.Concat(constant(vector+4), constant(size), []byte{0x36, 2, 0},
		constant(fd), constant(vector), constant(1), constant(vector+8), []byte{0x10, 0, 0x1a})
}

// Exit ends the program.
func Exit(code int32) []byte { return append(constant(code), 0x10, 1) }

// Print returns a module that prints text.
func Print(text string) []byte {
	return Module{Text: text, Code: [][]byte{Write(1, int32(len(text)))}}.Bytes()
}

// Spin returns a module that logs "up" on a line, and then never yields.
func Spin() []byte { return Module{Text: "up\n", Code: [][]byte{Write(2, 3), Forever()}}.Bytes() }

// Bytes returns the module's encoding.
func (m Module) Bytes() []byte {
	const i32, function = 0x7f, 0x60
	if m.Export == "" {
		m.Export = "_start"
	}
	if m.Import == "" {
		m.Import = "wasi_snapshot_preview1"
	}
	return slices.Concat([]byte("\x00asm\x01\x00\x00\x00"),
		section(1, []byte{function, 4, i32, i32, i32, i32, 1, i32}, []byte{function, 1, i32, 0}, []byte{function, 0, 0}),
		section(2, slices.Concat(sized(m.Import), sized("fd_write"), []byte{0, 0}), slices.Concat(sized(m.Import), sized("proc_exit"), []byte{0, 1})),
		section(3, []byte{2}),
		section(5, binary.AppendUvarint([]byte{0}, max(m.Pages, 2))),
		section(7, append(sized(m.Export), 0, 2), append(sized("memory"), 2, 0)),
		section(10, sized(slices.Concat([]byte{0}, slices.Concat(m.Code...), []byte{0x0b}))),
		section(11, slices.Concat([]byte{0}, constant(0), []byte{0x0b}, sized(m.Text))))
}

func section(id byte, items ...[]byte) []byte {
	return append([]byte{id}, sized(append([]byte{byte(len(items))}, slices.Concat(items...)...))...)
}

func sized[T string | []byte](data T) []byte {
	return append(binary.AppendUvarint(nil, uint64(len(data))), data...)
}

// constant pushes n, which is written in the full five bytes of signed LEB128.
func constant(n int32) []byte {
	return []byte{0x41, byte(n) | 0x80, byte(n>>7) | 0x80, byte(n>>14) | 0x80, byte(n>>21) | 0x80, byte(n>>28) & 0x7f}
}

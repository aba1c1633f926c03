//go:build !unix

package wasi

import (
	"os"
	"syscall"
)

// hostAppends is whether setAppend works. Here each write seeks to the end instead.
const hostAppends = false

func setAppend(*os.File, bool) error { return nil }

func rename(from, to place) error {
	if !from.restartFromTop() || !to.restartFromTop() {
		return syscall.ENOENT
	}
	return from.root.Rename(from.name, to.name)
}

func link(from, to place) error {
	if !from.restartFromTop() || !to.restartFromTop() {
		return syscall.ENOENT
	}
	return from.root.Link(from.name, to.name)
}

func setLinkTimes(place, times) error { return syscall.ENOTSUP }

//go:build !linux

package worker

import "syscall"

// remover removes empty directories.
type remover struct{}

func newRemover() *remover { return new(remover) }

func (*remover) rmdir(dir string) error { return syscall.Rmdir(dir) }

func (*remover) close() {}

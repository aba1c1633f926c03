package wasi

import (
	"errors"
	"os"
	"slices"

	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/rules/agent"
)

// entryCost is what a new file, directory or link counts for in a quota.
const entryCost = 16 << 10

// ErrQuota is the error of a guest's run if it wrote more than a mount allows.
var ErrQuota = fault.TooLarge.Errorf("the agent was stopped: it wrote too much to %s; keep larger data in a worker's --dir", agent.OutDir)

// mount is a directory of the host's that a guest may use.
type mount struct {
	*proto.SandboxMount
	opened *os.Root
	made   bool
	spent  uint64
}

// Mounts are a guest's files.
type Mounts []*mount

// Mount opens directories for a guest. The worker's own directories, which have quotas, are opened only if they are used.
func Mount(list []*proto.SandboxMount) (Mounts, error) {
	var all Mounts
	for _, wanted := range list {
		m := &mount{SandboxMount: wanted}
		all = append(all, m)
		if m.Quota > 0 {
			continue
		}
		if err := m.open(); err != nil {
			all.Close()
			return nil, err
		}
	}
	return all, nil
}

// MadeNothing reports whether the guest has made no file, directory or link.
func (all Mounts) MadeNothing() bool {
	return !slices.ContainsFunc(all, func(m *mount) bool { return m.made })
}

// Close releases the directories.
func (all Mounts) Close() {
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

// spend stops the guest if it passes the quota: the runtime turns the panic into the error of its run.
func (m *mount) spend(bytes int) {
	m.spent += uint64(bytes)
	if m.Quota > 0 && m.spent > m.Quota {
		panic(ErrQuota)
	}
}

// addEntry comes before the making of a file, a directory or a link.
func (m *mount) addEntry() {
	m.made = true
	m.spend(entryCost)
}

package worker

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io/fs"
	"os"
	"runtime"
	"time"

	"github.com/baton/baton/internal/base/bell"
	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/kv"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/rules/agent"
	"github.com/baton/baton/internal/rules/agent/workerside"
	"github.com/baton/baton/internal/rules/identity"
)

const (
	nonceBytes = 16
	tuneEvery  = 250 * time.Millisecond
)

// offer changes what the worker offers, and tells the dock. The caller holds mu.
func (l *link) offer(change func(*proto.WorkerOffer)) error {
	offer := proto.Clone(l.Offer)
	change(offer)
	if err := agent.CheckOffer(offer); err != nil {
		return err
	}
	l.Offer = offer
	l.desk.Slots = int(offer.Slots)
	if offer.Draining {
		l.desk.Slots = 0
	}
	l.report(&proto.AgentFrame{Body: &proto.AgentFrame_Offer{Offer: offer}})
	return nil
}

// carryOut obeys an admin. An order quotes the nonce of the offer, which it changes, so a station cannot replay one.
func (l *link) carryOut(f *proto.AgentFrame_Order) error {
	order, err := agent.OpenOrder(f, l.pin)
	if err != nil {
		return err
	}
	l.change(func(kv.Txn) {
		if bytes.Equal(f.Order.Payload, l.lastOrder) { // a repeat, after a lost answer
			return
		}
		if order.Worker != l.Name || !bytes.Equal(order.Nonce, l.Offer.Nonce) {
			err = fault.Conflict.Errorf("the worker %s has restarted or had another order meanwhile; try again", l.Name)
			return
		}
		err = l.offer(func(o *proto.WorkerOffer) { amend(o, order) })
		if err == nil {
			l.lastOrder = f.Order.Payload
		}
	})
	return err
}

// amend changes an offer as an order says, and gives it a new nonce.
func amend(o *proto.WorkerOffer, order *proto.WorkerOrder) {
	o.Nonce = identity.Random(nonceBytes)
	slots := order.GetSlots()
	if slots == nil {
		o.Draining = order.GetDrain()
		return
	}
	o.MinSlots = slots.Min
	o.MaxSlots = slots.Max
	o.Slots = min(max(o.Slots, o.MinSlots), o.MaxSlots)
}

// tune adapts the slots between their bounds, until ctx ends.
func (l *link) tune(ctx context.Context) {
	for last := time.Now(); bell.Sleep(ctx, tuneEvery); last = time.Now() {
		l.change(func(kv.Txn) {
			if l.Offer.MinSlots == l.Offer.MaxSlots {
				l.tuner = workerside.Tuner{}
				return
			}
			overloaded := pressed(cmp.Or(l.proc, os.DirFS("/proc")), runtime.NumCPU())
			slots := l.tuner.Tick(time.Since(last), l.Offer, l.desk.Waiting() > 0, overloaded)
			if slots != l.Offer.Slots {
				_ = l.offer(func(o *proto.WorkerOffer) { o.Slots = slots }) // the tuner keeps within the bounds
			}
		})
	}
}

// pressed reports whether Linux's /proc shows over two runnable tasks for each processor, both now and on average,
// or under a tenth of the memory free. Without that file system it reports false.
func pressed(proc fs.FS, processors int) bool {
	var (
		load, ignored    float64
		runnable         int
		total, available uint64
	)
	// What cannot be read stays 0.
	text, _ := fs.ReadFile(proc, "loadavg")
	_, _ = fmt.Sscanf(string(text), "%f %f %f %d/", &load, &ignored, &ignored, &runnable)
	text, _ = fs.ReadFile(proc, "meminfo")
	_, _ = fmt.Sscanf(string(text), "MemTotal: %d kB\nMemFree: %f kB\nMemAvailable: %d kB", &total, &ignored, &available)
	others := float64(runnable - 1) // the task that reads the file is runnable too
	shortOfProcessors := min(load, others) > float64(2*processors)
	shortOfMemory := available > 0 && available < total/10
	return shortOfProcessors || shortOfMemory
}

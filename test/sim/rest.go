package sim

// This file models replica/locks/rest.go. One id stands for whichever hub a station is linked to.

import (
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/rules/lock/hubside"
)

const restingHub = 1

// pass takes a station's proposals to the log, unless its hub can answer them by itself.
func (u *uplink) pass(commands []*proto.LockCommand) {
	h := u.station.hub
	if len(commands) == 1 && commands[0].GetRenew() != nil {
		renewal := commands[0]
		if run := hubside.FindRun(u.view, renewal.Run); hubside.MayRest(u.view, run) {
			renewal.GetRenew().RestAt = restingHub
			h.heard[run.Id] = h.now
			if run.RestsAt == restingHub {
				h.after(h.wan, func() { u.answer(renewal) })
				return
			}
		}
	}
	h.propose(proposals(commands)...)
}

// answer reads the log's state, which takes a majority.
func (u *uplink) answer(renewal *proto.LockCommand) {
	h := u.station.hub
	if h.now < h.downUntil {
		h.after(h.downUntil-h.now, func() { u.answer(renewal) })
		return
	}
	answer := hubside.Rested(h.state, h.time(), restingHub, renewal)
	if answer == nil || !hubside.Idle(h.state, h.stamp, h.time()) {
		h.propose(proposal{command: encode(renewal)})
		return
	}
	u.send(func() { u.station.rested(u, answer) })
}

// isSilent reports whether a resting run has stopped renewing.
func (h *hub) isSilent(run *proto.LockRun) bool { return h.now-h.heard[run.Id] > hubside.RestSilence }

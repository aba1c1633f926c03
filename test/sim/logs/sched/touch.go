package sched

import "reflect"

// subjects is a set of the channels and other things that tasks wait for, as a hash of their addresses.
//
// Most tasks wait for something that seldom changes, and asking each of them after every step would take most of the
// time. So a task is asked only once one of its subjects has been touched. Subjects that share a bit cost a needless
// question, and change nothing else.
type subjects uint64

const everything = ^subjects(0)

func subject(pointer any) subjects {
	const scatter = 0x9e3779b97f4a7c15
	return 1 << (uint64(reflect.ValueOf(pointer).Pointer()) * scatter >> 58)
}

// Touch says that what a pointer leads to has changed, for the tasks that Wait on it.
func Touch(pointer any) { s.touched |= subject(pointer) }

// Wait returns when condition holds. It is tested outside the task, whenever on is touched or a context ends.
func Wait(on any, condition func() bool) {
	for !condition() {
		s.task.until = condition
		park(subject(on))
	}
}

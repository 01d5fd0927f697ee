package perfdata

import (
	"cmp"
	"math"
	"slices"
)

// A queue puts records in order of time. perf empties each processor's buffer in turn,
// and then marks the end of a round. Nothing that comes after one round is older than
// what came before the previous one.
type queue struct {
	entries       []queued
	bodies, spare []byte
	newest        uint64 // of all records
	settled       uint64 // the newest at the end of the last round
}

type queued struct {
	record
	time       uint64
	start, end int // in bodies
}

const (
	allTimes = math.MaxUint64
	// maxQueued bounds the memory for old recordings, which have no rounds.
	maxQueued = 64 << 20
)

func (q *queue) add(rec record, time uint64, apply func(record) error) error {
	if time == 0 {
		return apply(rec)
	}
	start := len(q.bodies)
	q.bodies = append(q.bodies, rec.body...)
	rec.body = nil
	q.entries = append(q.entries, queued{record: rec, time: time, start: start, end: len(q.bodies)})
	q.newest = max(q.newest, time)
	if len(q.bodies) < maxQueued {
		return nil
	}
	q.sort()
	return q.drain(q.entries[len(q.entries)/2].time, apply)
}

func (q *queue) endRound(apply func(record) error) error {
	until := q.settled
	q.settled = q.newest
	return q.drain(until, apply)
}

func (q *queue) sort() {
	slices.SortFunc(q.entries, func(a, b queued) int {
		return cmp.Or(cmp.Compare(a.time, b.time), cmp.Compare(a.start, b.start))
	})
}

// drain applies the records up to a time, and keeps the others.
func (q *queue) drain(until uint64, apply func(record) error) error {
	q.sort()
	kept := q.entries[:0]
	bodies := q.spare[:0]
	for _, e := range q.entries {
		body := q.bodies[e.start:e.end]
		if e.time <= until {
			e.body = body
			if err := apply(e.record); err != nil {
				return err
			}
			continue
		}
		e.start = len(bodies)
		bodies = append(bodies, body...)
		e.end = len(bodies)
		kept = append(kept, e)
	}
	q.entries = kept
	q.spare = q.bodies
	q.bodies = bodies
	return nil
}

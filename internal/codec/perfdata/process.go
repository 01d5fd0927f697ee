package perfdata

import (
	"github.com/pgokit/pgokit/internal/codec/recording"
	"github.com/pgokit/pgokit/internal/cursor"
	"github.com/pgokit/pgokit/internal/fault"
)

// The bits of a record's misc field. Their meaning depends on its type.
const (
	miscMode      = 7
	modeUser      = 2
	miscData      = 0x2000 // of a map: it is not executable
	miscExec      = 0x2000 // of a command: a new program has begun
	miscOwnMaps   = 0x2000 // of a fork: the child's maps are recorded too
	miscBuildID   = 0x4000 // of a map
	protectedExec = 4
)

// A process is forgotten when its last thread has ended.
type process struct {
	space   recording.Space
	threads map[uint32]bool
}

func (r *reader) process(pid uint32) *process {
	p := r.processes[pid]
	if p == nil {
		p = &process{threads: map[uint32]bool{pid: true}}
		r.processes[pid] = p
	}
	return p
}

func (r *reader) spaceOf(pid uint32) recording.Space {
	if p := r.processes[pid]; p != nil {
		return p.space
	}
	return nil
}

func (r *reader) applyToProcess(rec record) error {
	c := cursor.Inflated(rec.body, rec.offset)
	pid := c.Uint32()
	switch rec.kind {
	case recordMap, recordMap2:
		r.applyMap(rec, pid, c)
	case recordCommand:
		if rec.misc&miscExec != 0 {
			delete(r.processes, pid)
		}
		r.process(pid).threads[c.Uint32()] = true
	case recordFork:
		parent := c.Uint32()
		if pid != parent && rec.misc&miscOwnMaps == 0 {
			delete(r.processes, pid)
			r.process(pid).space = r.spaceOf(parent)
		}
		r.process(pid).threads[c.Uint32()] = true
	case recordExit:
		c.Uint32() // the parent
		threads := r.process(pid).threads
		delete(threads, c.Uint32())
		if len(threads) == 0 {
			delete(r.processes, pid)
		}
	}
	if c.Err() != nil {
		return rec.fail(fault.ErrMalformed, "a record of type %d is too short", rec.kind)
	}
	return nil
}

func (r *reader) applyMap(rec record, pid uint32, c *cursor.Cursor) {
	c.Uint32() // the thread
	var m recording.Mapping
	m.Start = c.Uint64()
	m.End = m.Start + c.Uint64()
	m.Offset = c.Uint64()
	executable := rec.misc&miscData == 0
	var identity []byte
	if rec.kind == recordMap2 {
		identity = c.Bytes(4 + maxBuildIDSize)
		executable = c.Uint32()&protectedExec != 0
		c.Uint32() // the flags
	}
	path := string(c.CString())
	if c.Err() != nil || !executable {
		return
	}
	id := r.buildIDs[path]
	if identity != nil && rec.misc&miscBuildID != 0 && identity[0] != 0 {
		id = identity[4:][:min(identity[0], maxBuildIDSize)]
	}
	m.File = r.files.Intern(path, id)
	p := r.process(pid)
	p.space = p.space.With(m)
}
